"""OpenAI's chat-completions wire format."""

from __future__ import annotations

import json
from typing import Any

import plays
from plays import Cue, Failure, Reply

USAGE = {
    "prompt_tokens": plays.PROMPT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": plays.CACHED_TOKENS},
    "completion_tokens": plays.COMPLETION_TOKENS,
    "completion_tokens_details": {"reasoning_tokens": plays.REASONING_TOKENS},
    "total_tokens": plays.PROMPT_TOKENS + plays.COMPLETION_TOKENS,
}
ERRORS = {
    401: ("invalid_api_key", "Incorrect API key provided."),
    429: ("rate_limit_exceeded", "Rate limit reached."),
}
OVERFLOW = ("context_length_exceeded", "This model's maximum context length is 8192 tokens.")


def error_body(failure: Failure) -> str:
    usual = ERRORS.get(failure.status, ("server_error", "The server had an error."))
    code, message = OVERFLOW if failure.overflow else usual
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return json.dumps({"error": failure.error or {"message": message, "type": kind, "code": code}})


class ChatCompletions:
    path = r"/v1/chat/completions$"

    def cue(self, path: str, request: Any) -> Cue:
        messages = request["messages"]
        functions = [tool["function"] for tool in request.get("tools") or []]
        return Cue(
            str(request["model"]),
            sum(message["role"] == "tool" for message in messages),
            {function["name"]: function.get("parameters", {}) for function in functions},
            str([message for message in messages if message["role"] == "user"]),
        )

    def failure(self, failure: Failure) -> str:
        return error_body(failure)

    def reply(self, cue: Cue, request: Any, reply: Reply) -> tuple[str, str]:
        message: dict[str, Any] = {"role": "assistant", "content": reply.text}
        if reply.tool:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments or {})}
            call_id = f"call_{cue.play}_{cue.tool_results}"
            message["tool_calls"] = [
                {"index": 0, "id": call_id, "type": "function", "function": function}
            ]
        reason = "tool_calls" if reply.tool else "stop"

        def envelope(kind: str, **fields: Any) -> str:
            head = {"id": f"chatcmpl-{cue.tool_results}", "created": 0, "model": cue.model}
            return json.dumps({**head, "object": kind, **fields})

        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            return "application/json", envelope("chat.completion", choices=[choice], usage=USAGE)

        chunk = "chat.completion.chunk"
        events = [
            envelope(chunk, choices=[{"index": 0, "delta": message, "finish_reason": None}]),
            envelope(chunk, choices=[{"index": 0, "delta": {}, "finish_reason": reason}]),
            envelope(chunk, choices=[], usage=USAGE),
            "[DONE]",
        ]
        return "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
