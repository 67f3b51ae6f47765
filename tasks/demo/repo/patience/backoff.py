"""How long to wait between attempts."""


def pauses(attempts, delay, longest=60.0):
    """Yield the seconds to wait after each attempt but the last."""
    for _ in range(attempts - 1):
        yield min(delay, longest)
        delay *= 2
