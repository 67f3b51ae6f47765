import unittest
from unittest.mock import Mock

from patience import retry


class RetryTest(unittest.TestCase):
    def test_retries_until_the_call_succeeds(self):
        fetch = Mock(side_effect=[ConnectionError, ConnectionError, "prices"])
        self.assertEqual(retry(attempts=3, delay=0)(fetch)(), "prices")
        self.assertEqual(fetch.call_count, 3)

    def test_raises_the_last_error(self):
        fetch = Mock(side_effect=[OSError("first"), OSError("last")])
        with self.assertRaisesRegex(OSError, "last"):
            retry(attempts=2, delay=0)(fetch)()

    def test_other_errors_are_not_retried(self):
        fetch = Mock(side_effect=KeyError)
        with self.assertRaises(KeyError):
            retry(delay=0, on=ConnectionError)(fetch)()
        fetch.assert_called_once()

    def test_rejects_zero_attempts(self):
        with self.assertRaisesRegex(ValueError, "at least 1"):
            retry(attempts=0)
