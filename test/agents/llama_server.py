"""Runs llama.cpp's server, and a relay in front of it that records what it answers."""

import contextlib
import json
import os
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass

from provider import loopback
from provider.model import Json
from sandbox import Sandbox, wait_until_ready

_PORT = 18080
URL = f"http://127.0.0.1:{_PORT}"


@contextlib.contextmanager
def running_server(sandbox: Sandbox, *flags: str) -> Iterator[None]:
    program = f"{os.environ['AGENTS_LLAMA']}/bin/llama-server"
    model = f"{os.environ['AGENTS_MODEL']}/model.gguf"
    # With no randomness, runs are alike. More threads than free cores would make it many times slower.
    command = [program, "--model", model, "--port", str(_PORT), "--temp", "0", "--threads", "1", *flags]
    with sandbox.running(command) as server:
        wait_until_ready(f"{URL}/health", server)
        yield


def is_busy() -> bool:
    with urllib.request.urlopen(f"{URL}/slots") as response:
        return any(slot["is_processing"] for slot in json.load(response))


@dataclass(frozen=True)
class Exchange:
    request: Json
    status: int
    answer: Json

    @property
    def question(self) -> str:
        return str(self.request["messages"][-1]["content"])

    @property
    def text(self) -> str:
        return str(self.answer["choices"][0]["message"]["content"])

    @property
    def ending(self) -> str:
        """The stop reason, or the error's type."""
        return str(self.answer["choices"][0]["finish_reason"] if self.status == 200 else self.answer["error"]["type"])

    def used(self, count: str) -> int:
        return int(self.answer.get("usage", {}).get(count, 0))


class Relay(loopback.Server):
    """Passes requests to the server and its answers back, both unchanged, inside a `with` block."""

    def __init__(self) -> None:
        super().__init__(_Handler)
        self.exchanges: list[Exchange] = []


class _Handler(loopback.Handler):
    server: Relay

    def do_POST(self) -> None:
        body = self.read_body()
        # Once a job has failed, the worker hangs up on its other requests, and the server is stopped.
        with contextlib.suppress(OSError):
            status, answer = _post(self.path, body)
            self.server.exchanges.append(Exchange(json.loads(body), status, json.loads(answer)))
            self.send_body(status, "application/json", answer)


def _post(path: str, body: bytes) -> tuple[int, bytes]:
    request = urllib.request.Request(URL + path, body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()
