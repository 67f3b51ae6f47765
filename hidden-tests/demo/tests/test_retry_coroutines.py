import asyncio
import inspect
import unittest

from patience import retry


def failing(times, error=ConnectionError):
    """Return an async function that fails `times` times, and the list of its calls."""
    calls = []

    async def fetch(*args, **kwargs):
        calls.append((args, kwargs))
        if len(calls) <= times:
            raise error(f"attempt {len(calls)}")
        return "prices"

    return fetch, calls


class BugTest(unittest.IsolatedAsyncioTestCase):
    async def test_retries_until_the_coroutine_succeeds(self):
        fetch, calls = failing(2)
        self.assertEqual(await retry(attempts=5, delay=0)(fetch)(), "prices")
        self.assertEqual(len(calls), 3)

    async def test_raises_the_error_of_the_last_attempt(self):
        fetch, _ = failing(5)
        with self.assertRaisesRegex(ConnectionError, "attempt 3"):
            await retry(attempts=3, delay=0)(fetch)()

    async def test_every_attempt_gets_the_arguments(self):
        fetch, calls = failing(1)
        await retry(delay=0)(fetch)("tea", currency="EUR")
        self.assertEqual(calls, [(("tea",), {"currency": "EUR"})] * 2)

    async def test_stays_a_coroutine_function(self):
        fetch, _ = failing(0)
        self.assertTrue(inspect.iscoroutinefunction(retry()(fetch)))

    async def test_other_tasks_run_during_the_wait(self):
        fetch, calls = failing(1)
        seen = []
        asyncio.get_running_loop().call_soon(lambda: seen.append(len(calls)))
        await retry(delay=0.001)(fetch)()
        self.assertEqual(seen, [1])

    async def test_can_be_cancelled_during_the_wait(self):
        fetch, calls = failing(1)
        task = asyncio.ensure_future(retry(delay=0.01)(fetch)())
        await asyncio.sleep(0)
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        self.assertEqual(len(calls), 1)


class UnchangedTest(unittest.IsolatedAsyncioTestCase):
    async def test_other_errors_are_not_retried(self):
        fetch, calls = failing(1, KeyError)
        with self.assertRaises(KeyError):
            await retry(delay=0, on=ConnectionError)(fetch)()
        self.assertEqual(len(calls), 1)

    async def test_keeps_the_name_of_the_function(self):
        fetch, _ = failing(0)
        self.assertEqual(retry()(fetch).__name__, "fetch")

    async def test_a_plain_function_stays_plain(self):
        self.assertEqual(retry()(lambda: "prices")(), "prices")
