"""What a cloud or a login puts around a wire format: its paths, its credentials and its envelope."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from functools import cached_property
from types import ModuleType
from urllib.parse import urlsplit

from provider.model import Json, Refusal, require


class Denial(Refusal):
    """A request whose credential the real provider would not accept."""


@dataclass(frozen=True)
class Request:
    method: str
    # The path and the query, still percent-encoded.
    target: str
    headers: Message
    content: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> str:
        return urlsplit(self.target).query

    @cached_property
    def body(self) -> Json:
        content = self.content
        if self.headers["Content-Encoding"] == "zstd":
            unpacked = subprocess.run(["zstd", "--decompress"], input=content, capture_output=True)
            require(unpacked.returncode == 0, "the body is not in the encoding that it names")
            content = unpacked.stdout
        body: Json = json.loads(content)
        return body

    def require_header(self, name: str, value: str) -> None:
        if self.headers.get_all(name) != [value]:
            raise Denial(f"the header {name} of {self.method} {self.path} is missing or wrong")


@dataclass(frozen=True)
class Opened:
    """A prompt out of its envelope, and the module that reads and answers it."""

    wire: ModuleType
    body: Json
    streams: bool


@dataclass(frozen=True)
class Service:
    # Raises a Denial.
    authenticate: Callable[[Request], None]
    # Takes a POST. Returns its prompt, the answer if it holds none, or None for an unknown path. May raise a Refusal.
    open: Callable[[Request], Opened | Json | None]
    error: Callable[[str], Json]
