"""What each scripted model does on each turn. Nothing here knows a wire format."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any

# Cached tokens are part of the prompt, and reasoning tokens part of the completion.
PROMPT_TOKENS = 1000
CACHED_TOKENS = 400
COMPLETION_TOKENS = 50
REASONING_TOKENS = 20

# Long enough for many agents to start on two cores, and shorter than their own request timeouts.
BARRIER_SECONDS = 240


@dataclass(frozen=True)
class Cue:
    """The model that was asked, and how far into its play the conversation is."""

    model: str
    tool_results: int


class Turn:
    """One step of a play."""


@dataclass(frozen=True)
class Reply(Turn):
    """Text, a tool call, or both. A reply with no tool call is the final one."""

    text: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None


@dataclass(frozen=True)
class Failure(Turn):
    """An HTTP error. It adds no tool result, so every retry meets it again."""

    status: int
    error: dict[str, Any]
    retry_after: float | None = None


@dataclass(frozen=True)
class Hang(Turn):
    """No answer, for as long as the client waits."""

    hang: bool = True


def refusal(status: int, message: str) -> Failure:
    return Failure(status, {"message": message, "type": "invalid_request_error"})


def parse_turn(model: str, fields: dict[str, Any]) -> Turn:
    try:
        if "status" in fields:
            return Failure(**fields)
        if "hang" in fields:
            return Hang(**fields)
        if "tool" in fields or "text" in fields:
            return Reply(**fields)
    except TypeError as error:
        raise ValueError(f"bad turn for {model}: {error}") from error
    raise ValueError(f"a turn for {model} has no tool, text, status or hang")


class Barrier:
    """Opens, for good, once enough different models have arrived."""

    def __init__(self, size: int, seconds: float) -> None:
        self.size = size
        self.arrived: set[str] = set()
        self._seconds = seconds
        self._changed = threading.Condition()

    def wait(self, model: str) -> bool:
        with self._changed:
            self.arrived.add(model)
            self._changed.notify_all()
            opened = self._changed.wait_for(lambda: len(self.arrived) >= self.size, self._seconds)
            if not opened:
                # Otherwise models that came one after another would add up and open it.
                self.arrived.discard(model)
            return opened


class Plays:
    """The contents of a plays file. The cue alone picks the turn, so agents can share it."""

    def __init__(self, document: Any) -> None:
        if not isinstance(document, dict):
            raise TypeError("expected an object that maps model names to lists of turns")
        plays = dict(document)
        self._barrier = Barrier(
            plays.pop("_barrier", 0), plays.pop("_barrier_seconds", BARRIER_SECONDS)
        )
        self._turns = {
            model: [parse_turn(model, turn) for turn in turns] for model, turns in plays.items()
        }

    def turn(self, cue: Cue) -> Turn:
        """Return the turn for this cue. A first turn waits at the barrier."""
        turns = self._turns.get(cue.model)
        if turns is None:
            return refusal(404, f"no play for the model {cue.model}")
        if cue.tool_results >= len(turns):
            return refusal(400, f"the play for {cue.model} has no turn {cue.tool_results + 1}")
        if cue.tool_results == 0 and not self._barrier.wait(cue.model):
            return refusal(400, f"fewer than {self._barrier.size} models asked at once")
        return turns[cue.tool_results]
