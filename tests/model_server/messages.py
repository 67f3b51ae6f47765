"""Anthropic's messages wire format."""

from __future__ import annotations

import json
import uuid
from typing import Any

import plays
from plays import Cue, Failure, Reply

WRITTEN_TO_CACHE = 100
# This wire counts the three kinds of input apart.
INPUT_USAGE = {
    "input_tokens": plays.PROMPT_TOKENS - plays.CACHED_TOKENS - WRITTEN_TO_CACHE,
    "cache_read_input_tokens": plays.CACHED_TOKENS,
    "cache_creation_input_tokens": WRITTEN_TO_CACHE,
}
ERRORS = {
    401: ("authentication_error", "invalid x-api-key"),
    429: ("rate_limit_error", "This request would exceed your rate limit."),
}
OVERFLOW = ("invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum")


def named_events(events: list[dict[str, Any]]) -> tuple[str, str]:
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "text/event-stream", "".join(lines)


def blocks_of(message: Any) -> list[Any]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


class Messages:
    path = r"/v1/messages$"

    def cue(self, path: str, request: Any) -> Cue:
        from_user = [message for message in request["messages"] if message["role"] == "user"]
        blocks = [block for message in from_user for block in blocks_of(message)]
        return Cue(
            str(request["model"]),
            sum(block["type"] == "tool_result" for block in blocks),
            {tool["name"]: tool.get("input_schema", {}) for tool in request.get("tools", [])},
            str([block for block in blocks if block["type"] == "text"]),
        )

    def failure(self, failure: Failure) -> str:
        usual = ERRORS.get(failure.status, ("api_error", "Internal server error"))
        kind, message = OVERFLOW if failure.overflow else usual
        error = failure.error or {"type": kind, "message": message}
        return json.dumps({"type": "error", "error": error})

    def reply(self, cue: Cue, request: Any, reply: Reply) -> tuple[str, str]:
        serial = uuid.uuid4().hex
        # Each block as it starts, as it grows, and as it ends.
        blocks: list[tuple[dict[str, Any], dict[str, Any], dict[str, Any]]] = []
        if reply.text:
            text = {"type": "text", "text": ""}
            blocks.append((text, {"type": "text_delta", "text": reply.text}, {"text": reply.text}))
        if reply.tool:
            call = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.tool, "input": {}}
            arguments = reply.arguments or {}
            growth = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            blocks.append((call, growth, {"input": arguments}))
        head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": cue.model}
        stop = {"stop_reason": "tool_use" if reply.tool else "end_turn", "stop_sequence": None}
        output_usage = {"output_tokens": plays.COMPLETION_TOKENS}

        if not request.get("stream"):
            content = [start | end for start, _, end in blocks]
            whole = {**head, **stop, "content": content, "usage": INPUT_USAGE | output_usage}
            return "application/json", json.dumps(whole)

        opening = {**head, "content": [], "usage": INPUT_USAGE | {"output_tokens": 1}}
        events: list[dict[str, Any]] = [{"type": "message_start", "message": opening}]
        for index, (start, growth, _) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events.append({"type": "content_block_delta", "index": index, "delta": growth})
            events.append({"type": "content_block_stop", "index": index})
        events.append({"type": "message_delta", "delta": stop, "usage": output_usage})
        return named_events([*events, {"type": "message_stop"}])
