import unittest

from patience import pauses


class PausesTest(unittest.TestCase):
    def test_each_pause_doubles(self):
        self.assertEqual(list(pauses(4, 0.5)), [0.5, 1, 2])

    def test_pauses_stop_growing_at_the_longest(self):
        self.assertEqual(list(pauses(5, 2, longest=5)), [2, 4, 5, 5])
