"""Runs aider or mini-swe-agent, and records each call that it makes through LiteLLM.

Usage: record.py aider|mini ARGUMENTS... < brief

Neither program says exactly what it used, or why a request failed. The events go to standard
output, in the form that calls.rs describes, and the program's own output to standard error.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

STARTED = time.monotonic()
MINI_ENDINGS = {"Submitted": "finished", "LimitsExceeded": "budget", "TimeExceeded": "timeout"}


class Recorder:
    def __init__(self) -> None:
        self.events = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self.lock = threading.Lock()
        self.is_retry = False

    def emit(self, event: str, **fields: Any) -> None:
        entry = {"event": event, "at": round(time.monotonic() - STARTED, 3), **fields}
        if is_aside():
            entry["aside"] = True
        with self.lock:
            print(json.dumps(entry, default=str), file=self.events, flush=True)

    def watch_litellm(self) -> None:
        # Collecting garbage takes a third of this long import, and finds none.
        gc.disable()
        litellm: Any = import_module("litellm")
        gc.freeze()
        gc.enable()
        litellm.disable_hf_tokenizer_download = True
        for name in ("completion", "responses"):
            if hasattr(litellm, name):
                setattr(litellm, name, self.recorded(getattr(litellm, name), litellm))

    def recorded(self, call: Callable[..., Any], litellm: Any) -> Callable[..., Any]:
        def recorded_call(*arguments: Any, **options: Any) -> Any:
            # LiteLLM serves some completions by calling its own `responses`.
            if options.get("litellm_logging_obj") is not None:
                return call(*arguments, **options)
            messages = [] if self.is_retry else new_messages(options.get("messages") or [])
            self.emit("request", messages=messages)
            try:
                response = call(*arguments, **options)
            except Exception as error:
                self.is_retry = self.is_retry or not is_aside()
                self.emit("failure", **describe_failure(error))
                raise
            self.is_retry = self.is_retry and is_aside()
            cost = price(litellm, response, options.get("model"))
            self.emit("reply", cost=cost, **describe_reply(response))
            return response

        return recorded_call


def is_aside() -> bool:
    """Aider sums up a long chat in a thread of its own."""
    return threading.current_thread() is not threading.main_thread()


def new_messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    new: list[dict[str, Any]] = []
    for message in reversed(messages):
        if message.get("role") == "assistant":
            break
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        call = message.get("tool_call_id")
        new.insert(0, {"role": message.get("role"), "content": content, "tool_call_id": call})
    return new


def describe_reply(response: Any) -> dict[str, Any]:
    """A stream, or a response of another shape, loses its detail and no more."""
    try:
        whole = response.model_dump()
        choice = whole["choices"][0]
        message = choice["message"]
        return {
            "text": message.get("content"),
            "reasoning": message.get("reasoning_content"),
            "tool_calls": [
                {"id": call["id"], **call["function"]} for call in message.get("tool_calls") or []
            ],
            "is_cut_off": choice.get("finish_reason") == "length",
            "usage": whole.get("usage"),
        }
    except (AttributeError, LookupError, TypeError):
        return {}


def describe_failure(error: Exception) -> dict[str, Any]:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", None
    )
    return {
        "status": getattr(error, "status_code", None),
        "message": str(error),
        "retry_after": headers.get("retry-after") if headers else None,
    }


def price(litellm: Any, response: Any, model: str | None) -> float | None:
    try:
        # It gives 0 for some models that it does not know, and raises for the others.
        return float(litellm.completion_cost(response, model=model)) or None
    except Exception:
        return None


def run_aider(recorder: Recorder, brief: str, arguments: list[str]) -> None:
    recorder.emit("start", version=import_module("aider").__version__)
    # This sets what LiteLLM reads as it is imported.
    import_module("aider.llm")
    recorder.watch_litellm()
    aider: Any = import_module("aider.main")
    # A repository's .env is for its own program, and would override the contestant's key.
    aider.load_dotenv_files = lambda *_: []
    # A brief may begin with a slash.
    import_module("aider.commands").Commands.is_command = lambda *_: False
    # No flag keeps this cache out of the tree, or this price list from being downloaded.
    import_module("aider.repomap").RepoMap.TAGS_CACHE_DIR = os.path.expanduser("~/.aider/tags")
    import_module("aider.models").ModelInfoManager._update_cache = lambda _: None
    code = aider.main([*arguments, f"--message={brief}"])
    if code:
        sys.exit(code)
    recorder.emit("end", ending="finished")


def run_mini(recorder: Recorder, brief: str, arguments: list[str]) -> None:
    recorder.emit("start", version=import_module("minisweagent").__version__)
    recorder.watch_litellm()
    app = import_module("minisweagent.run.mini").app
    agent = app([*arguments, f"--task={brief}"], standalone_mode=False)
    outcome = agent.messages[-1].get("extra", {})
    status = outcome.get("exit_status")
    if status == "Submitted":
        recorder.emit("end", ending="finished", message=outcome.get("submission") or None)
    else:
        ending = MINI_ENDINGS.get(status, "crashed")
        recorder.emit("end", ending=ending, reason=f"it stopped with {status}")


if __name__ == "__main__":
    run = {"aider": run_aider, "mini": run_mini}[sys.argv[1]]
    run(Recorder(), sys.stdin.buffer.read().decode(), sys.argv[2:])
