"""Google's Gemini wire format."""

from __future__ import annotations

import json
from typing import Any

import plays
from plays import Cue, Failure, Reply

# This wire counts reasoning apart from the rest of the output.
USAGE = {
    "promptTokenCount": plays.PROMPT_TOKENS,
    "cachedContentTokenCount": plays.CACHED_TOKENS,
    "candidatesTokenCount": plays.COMPLETION_TOKENS - plays.REASONING_TOKENS,
    "thoughtsTokenCount": plays.REASONING_TOKENS,
    "totalTokenCount": plays.PROMPT_TOKENS + plays.COMPLETION_TOKENS,
}
ERRORS = {
    401: ("UNAUTHENTICATED", "The request has invalid credentials."),
    429: ("RESOURCE_EXHAUSTED", "Resource has been exhausted."),
}
OVERFLOW = (
    "INVALID_ARGUMENT",
    "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).",
)


class GenerateContent:
    path = r"/models/[^/]+:streamGenerateContent$"

    def cue(self, path: str, request: Any) -> Cue:
        from_user = [content for content in request["contents"] if content["role"] == "user"]
        parts = [part for content in from_user for part in content["parts"]]
        groups = [group.get("functionDeclarations", []) for group in request.get("tools", [])]
        return Cue(
            path.rpartition("/")[2].partition(":")[0],
            sum("functionResponse" in part for part in parts),
            {tool["name"]: tool.get("parametersJsonSchema", {}) for g in groups for tool in g},
            str([part for part in parts if "text" in part]),
        )

    def failure(self, failure: Failure) -> str:
        usual = ERRORS.get(failure.status, ("INTERNAL", "An internal error has occurred."))
        status, message = OVERFLOW if failure.overflow else usual
        error = failure.error or {"status": status, "message": message}
        return json.dumps({"error": {"code": failure.status, **error}})

    def reply(self, cue: Cue, request: Any, reply: Reply) -> tuple[str, str]:
        # Text comes in two pieces, so that an agent's events must be joined.
        text = reply.text or ""
        halves = [text[: len(text) // 2], text[len(text) // 2 :]]
        parts: list[dict[str, Any]] = [{"text": half} for half in halves if half]
        if reply.tool:
            parts.append({"functionCall": {"name": reply.tool, "args": reply.arguments or {}}})
        chunks: list[dict[str, Any]] = [
            {"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts
        ]
        chunks[-1]["candidates"][0]["finishReason"] = "STOP"
        chunks[-1]["usageMetadata"] = USAGE
        return "text/event-stream", "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
