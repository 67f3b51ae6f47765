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


class ChatCompletions:
    path = "/v1/chat/completions"

    def cue(self, request: Any) -> Cue:
        results = sum(message["role"] == "tool" for message in request["messages"])
        return Cue(str(request["model"]), results)

    def failure(self, failure: Failure) -> str:
        return json.dumps({"error": failure.error})

    def reply(self, request: Any, reply: Reply) -> tuple[str, str]:
        cue = self.cue(request)
        message: dict[str, Any] = {"role": "assistant", "content": reply.text}
        if reply.tool:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments or {})}
            call_id = f"call_{cue.tool_results}"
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
