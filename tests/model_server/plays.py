"""What each scripted model does on each turn. Nothing here knows a wire format."""

from __future__ import annotations

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

# Cached tokens are part of the prompt, and reasoning tokens part of the completion.
PROMPT_TOKENS = 1000
CACHED_TOKENS = 400
COMPLETION_TOKENS = 50
REASONING_TOKENS = 20

# Long enough for many agents to start on two cores, and shorter than their own request timeouts.
BARRIER_SECONDS = 240

# Each agent's shell tool, and the argument that takes the command.
SHELL_TOOLS = {
    "bash": "command",
    "Bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
}


@dataclass(frozen=True)
class Cue:
    """The model that was asked, and how far into its play the conversation is."""

    model: str
    tool_results: int
    # The tools on offer, each with the schema of its arguments.
    tools: dict[str, Any] = field(default_factory=dict)
    # What the user wrote, in any form.
    prompt: str = ""

    @property
    def play(self) -> str:
        """The model's name, unless the prompt names a play, as one to a subagent may."""
        named = re.search(r"\[play ([\w-]+)\]", self.prompt)
        return named[1] if named else self.model


class Turn:
    """One step of a play."""


@dataclass(frozen=True)
class Reply(Turn):
    """Text, a tool call, or both. A reply with no tool call is the final one."""

    text: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    # The group that the tool is in, on a wire that has groups.
    namespace: str | None = None


@dataclass(frozen=True)
class Shell(Turn):
    """A call to whichever shell tool is on offer."""

    shell: str
    text: str | None = None

    def reply(self, cue: Cue) -> Turn:
        for tool, argument in SHELL_TOOLS.items():
            if tool in cue.tools:
                arguments = {argument: self.shell}
                if "description" in cue.tools[tool].get("properties", {}):
                    arguments["description"] = "A scripted step"
                return Reply(self.text, tool, arguments)
        return refusal(400, f"no shell is among the tools {sorted(cue.tools)}")


@dataclass(frozen=True)
class Failure(Turn):
    """An HTTP error. It adds no tool result, so every retry meets it again."""

    status: int
    # Unset, it is the wire's usual error for the status, or for a prompt that is too long.
    error: dict[str, Any] | None = None
    retry_after: float | None = None
    overflow: bool = False
    # The turn that a retry gets instead.
    then: dict[str, Any] | None = None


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
        if "shell" in fields:
            return Shell(**fields)
        if "tool" in fields or "text" in fields:
            return Reply(**fields)
    except TypeError as error:
        raise ValueError(f"bad turn for {model}: {error}") from error
    raise ValueError(f"a turn for {model} has no tool, shell, text, status or hang")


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
        self._renewals = plays.pop("_renewals", {})
        self._turns = {
            model: [parse_turn(model, turn) for turn in turns] for model, turns in plays.items()
        }
        self._visits: Counter[tuple[str, int]] = Counter()

    def renew(self, refresh_token: str) -> tuple[int, str, str]:
        """Return the status, the content type and the body. A refresh token works once."""
        tokens = self._renewals.pop(refresh_token, None)
        refused = {"error": {"code": "refresh_token_reused"}}
        return 200 if tokens else 401, "application/json", json.dumps(tokens or refused)

    def turn(self, play: str, cue: Cue) -> Turn:
        """Return the turn for this cue. A first turn waits at the barrier."""
        turns = self._turns.get(play)
        if turns is None:
            return refusal(404, f"no play for the model {play}")
        if cue.tool_results >= len(turns):
            return refusal(400, f"the play for {play} has no turn {cue.tool_results + 1}")
        if cue.tool_results == 0 and not self._barrier.wait(play):
            return refusal(400, f"fewer than {self._barrier.size} models asked at once")
        turn = turns[cue.tool_results]
        self._visits[play, cue.tool_results] += 1
        if isinstance(turn, Failure) and turn.then and self._visits[play, cue.tool_results] > 1:
            turn = parse_turn(play, turn.then)
        return turn.reply(cue) if isinstance(turn, Shell) else turn
