"""OpenAI's responses wire format, streamed."""

from __future__ import annotations

import json
import uuid
from typing import Any

import plays
from chat_completions import error_body
from messages import named_events
from plays import Cue, Failure, Reply

USAGE = {
    "input_tokens": plays.PROMPT_TOKENS,
    "input_tokens_details": {"cached_tokens": plays.CACHED_TOKENS},
    "output_tokens": plays.COMPLETION_TOKENS,
    "output_tokens_details": {"reasoning_tokens": plays.REASONING_TOKENS},
    "total_tokens": plays.PROMPT_TOKENS + plays.COMPLETION_TOKENS,
}


class Responses:
    path = r"/v1/responses$"

    def cue(self, path: str, request: Any) -> Cue:
        items = request["input"]
        tools = [tool for tool in request.get("tools", []) if "name" in tool]
        return Cue(
            str(request["model"]),
            sum(item.get("type", "").endswith("_call_output") for item in items),
            {tool["name"]: tool.get("parameters", {}) for tool in tools},
            str([item for item in items if item.get("role") == "user"]),
        )

    def failure(self, failure: Failure) -> str:
        return error_body(failure)

    def reply(self, cue: Cue, request: Any, reply: Reply) -> tuple[str, str]:
        serial = uuid.uuid4().hex
        items: list[dict[str, Any]] = []
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{serial}", "role": "assistant"}
            items.append({**message, "content": content})
        if reply.tool:
            call = {"type": "function_call", "id": f"fc_{serial}", "call_id": f"call_{serial}"}
            group = {"namespace": reply.namespace} if reply.namespace else {}
            arguments = json.dumps(reply.arguments or {})
            items.append({**call, **group, "name": reply.tool, "arguments": arguments})

        head = {"id": f"resp_{serial}", "object": "response", "created_at": 0, "model": cue.model}
        events: list[dict[str, Any]] = [{"type": "response.created", "response": head}]
        for index, item in enumerate(items):
            place = {"output_index": index}
            events.append({"type": "response.output_item.added", **place, "item": item})
            if item["type"] == "message":
                growth = {"item_id": item["id"], "content_index": 0, "delta": reply.text}
                events.append({"type": "response.output_text.delta", **place, **growth})
            done = {**item, "status": "completed"}
            events.append({"type": "response.output_item.done", **place, "item": done})
        whole = {**head, "status": "completed", "output": items, "usage": USAGE}
        return named_events([*events, {"type": "response.completed", "response": whole}])
