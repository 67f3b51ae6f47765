"""Try a flaky call again, waiting a little longer each time."""

from .backoff import pauses
from .decorator import retry

__all__ = ["pauses", "retry"]
