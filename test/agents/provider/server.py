"""The HTTP side of the provider."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from types import ModuleType
from urllib.parse import urlsplit

from provider import anthropic, chat, gemini, loopback, responses, responses_compact
from provider.model import Json, Prompt, Refusal, Reply

# The formats, by the end of their paths.
FORMATS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/responses/compact": responses_compact,
    "/messages": anthropic,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}
# ChatGPT's backend for Codex serves the Responses API under this path, and sends its streams with no Content-Type.
CODEX_BACKEND = "/backend-api/codex/"


class Provider(loopback.Server):
    """Serves inside a `with` block. The model is called for one accepted prompt at a time."""

    def __init__(self, model: Callable[[Prompt], Reply], window: int = 128_000) -> None:
        super().__init__(_Handler)
        self.window = window
        self.refused: list[tuple[str, Json]] = []
        self._model = model
        self._one_at_a_time = threading.Lock()

    def respond(self, wire: ModuleType, body: Json, streams: bool, purpose: str) -> tuple[HTTPStatus, Json | str]:
        try:
            prompt = replace(wire.read(body), is_streamed=streams, purpose=purpose)
            wire.check(prompt)
        except (Refusal, LookupError, TypeError) as cause:
            reason = str(cause) if isinstance(cause, Refusal) else f"the body is malformed: {cause!r}"
            self.refused.append((reason, body))
            return HTTPStatus.BAD_REQUEST, wire.error(reason)
        if prompt.tokens > self.window:
            self.refused.append((f"{prompt.tokens} tokens are above the window", body))
            return HTTPStatus.BAD_REQUEST, wire.too_long(prompt.tokens, self.window)
        with self._one_at_a_time:
            reply = self._model(prompt)
        return HTTPStatus.OK, wire.stream(prompt, reply) if streams else wire.answer(prompt, reply)


class _Handler(loopback.Handler):
    server: Provider

    def do_POST(self) -> None:
        content = self.read_body()
        path = urlsplit(self.path).path
        wire = next((wire for end, wire in FORMATS.items() if path.endswith(end)), None)
        if wire is None:
            self.do_GET()
            return
        body = json.loads(content)
        streams = bool(body.get("stream")) or path.endswith(":streamGenerateContent")
        self._send(*self.server.respond(wire, body, streams, self.headers.get("Compactd-Purpose", "")))

    def do_GET(self) -> None:
        self._send(HTTPStatus.NOT_FOUND, chat.error("this provider only writes answers"))

    def _send(self, status: HTTPStatus, answer: Json | str) -> None:
        if isinstance(answer, str):
            content_type = None if self.path.startswith(CODEX_BACKEND) else "text/event-stream"
            self.send_body(status, content_type, answer.encode())
        else:
            self.send_body(status, "application/json", json.dumps(answer).encode())
