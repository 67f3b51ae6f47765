"""The retry decorator."""

import functools
import time

from .backoff import pauses


def retry(attempts=3, delay=0.1, on=Exception):
    """Call the decorated function up to `attempts` times, for as long as it raises `on`."""
    if attempts < 1:
        raise ValueError("attempts must be at least 1")

    def decorate(func):
        @functools.wraps(func)
        def wrapper(*args, **kwargs):
            for pause in pauses(attempts, delay):
                try:
                    return func(*args, **kwargs)
                except on:
                    time.sleep(pause)
            return func(*args, **kwargs)

        return wrapper

    return decorate
