#!/usr/bin/env python3
"""A scripted model server on loopback, for testing real agents without a real model.

Alone, it prints its port and serves until stopped. Given a COMMAND, it runs that with
MODEL_SERVER_URL set, and exits with its code.

PLAYS.json maps each model name to its turns. A request with N tool results gets turn N, from 0:

  {"tool": NAME, "arguments": {...}, "text": "optional"}   call a tool
  {"shell": COMMAND, "text": "optional"}                   call the agent's shell tool
  {"text": "..."}                                          the final message
  {"status": 429, "error": {...}, "retry_after": 2}        fail; only the status is needed
  {"status": 400, "overflow": true}                        say that the prompt is too long
  {"status": 500, "then": TURN}                            fail once
  {"hang": true}                                           never answer

A path that starts with /play/NAME, or "[play NAME]" in a prompt, picks the play NAME instead.

A top-level "_renewals" maps refresh tokens to what /oauth/token gives for each, once.

A top-level "_barrier": N holds every first reply until N different models are waiting. A request
that has waited for "_barrier_seconds" (default 240) gets HTTP 400.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Protocol
from urllib.parse import urlsplit

from chat_completions import ChatCompletions
from generate_content import GenerateContent
from messages import Messages
from plays import Cue, Failure, Plays, Reply, refusal
from responses import Responses


class Wire(Protocol):
    """One provider's API. To add one, write its module and list it in WIRES."""

    # A pattern for the paths that it serves.
    path: str

    def cue(self, path: str, request: Any) -> Cue:
        """Read a request. Raises KeyError or TypeError if it is malformed."""

    def failure(self, failure: Failure) -> str:
        """Return the JSON body of an error."""

    def reply(self, cue: Cue, request: Any, reply: Reply) -> tuple[str, str]:
        """Return the content type and the body of an answer."""


WIRES: list[Wire] = [ChatCompletions(), Responses(), Messages(), GenerateContent()]
KEY_HEADERS = ["Authorization", "X-Api-Key", "X-Goog-Api-Key"]


# Not HTTPServer, which looks up its own name in DNS and can stall where there is no network.
class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, plays: Plays, log: Path | None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.plays = plays
        self._log = log
        self._log_lock = threading.Lock()
        if log:
            log.write_text("")

    def record(self, entry: dict[str, Any]) -> None:
        if self._log:
            with self._log_lock, self._log.open("a") as log:
                log.write(json.dumps(entry) + "\n")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def handle(self) -> None:
        # Tests kill agents in the middle of a request.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Leave stderr to the command under test."""

    def do_POST(self) -> None:
        body = self.read_body()
        path = urlsplit(self.path).path
        wire = next((wire for wire in WIRES if re.search(wire.path, path)), None)
        cue = None
        if wire:
            with contextlib.suppress(KeyError, TypeError):
                cue = wire.cue(path, body)
        routed = re.match(r"/play/([^/]+)/", path)
        play = cue and (routed[1] if routed and cue.play == cue.model else cue.play)
        key = next((self.headers[name] for name in KEY_HEADERS if name in self.headers), None)
        self.server.record({"model": play, "path": path, "authorization": key, "body": body})
        if path == "/oauth/token":
            self.send(*self.server.plays.renew(body["refresh_token"]))
            return
        if wire is None:
            self.send_failure(WIRES[0], refusal(404, f"nothing is served at {self.path}"))
            return
        if not cue or not play:
            self.send_failure(wire, refusal(400, "malformed request"))
            return

        turn = self.server.plays.turn(play, cue)
        if isinstance(turn, Reply):
            self.send(200, *wire.reply(cue, body, turn))
        elif isinstance(turn, Failure):
            self.send_failure(wire, turn)
        else:
            self.rfile.read()  # Returns when the client hangs up.
            self.close_connection = True

    def read_body(self) -> Any:
        """Return the request's JSON, or its text if it is not JSON."""
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            return json.loads(raw)
        except ValueError:
            return raw.decode(errors="replace")

    def send_failure(self, wire: Wire, failure: Failure) -> None:
        self.send(failure.status, "application/json", wire.failure(failure), failure.retry_after)

    def send(
        self, status: int, content_type: str, body: str, retry_after: float | None = None
    ) -> None:
        payload = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(payload)


def run_command(command: list[str], url: str) -> int:
    """Run the command and return its exit code as a shell would give it."""
    try:
        child = subprocess.Popen(command, env={**os.environ, "MODEL_SERVER_URL": url})
    except OSError as error:
        print(f"server.py: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    # Keep serving until the command has shut down. Ctrl-C reaches it through the terminal.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    code = child.wait()
    return code if code >= 0 else 128 - code


def main(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    command = argv[split + 1 :]
    parser = argparse.ArgumentParser(
        usage="%(prog)s PLAYS.json [--port N] [--log FILE] [-- COMMAND...]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("plays", type=Path, metavar="PLAYS.json")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free port")
    parser.add_argument("--log", type=Path, metavar="FILE", help="gets one JSON line a request")
    options = parser.parse_args(argv[:split])

    try:
        plays = Plays(json.loads(options.plays.read_bytes()))
        server = Server(options.port, plays, options.log)
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"cannot serve {options.plays}: {error}")

    port = server.server_address[1]
    if command:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return run_command(command, f"http://127.0.0.1:{port}/v1")
    print(port, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
