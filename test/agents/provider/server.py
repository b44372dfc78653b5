"""The HTTP side of the provider."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from types import ModuleType

from provider import anthropic, chat, chatgpt, frames, gemini, loopback, responses, responses_compact
from provider.model import Json, Prompt, Refusal, Reply
from provider.service import Denial, Opened, Request, Service

# The formats, by the end of their paths.
FORMATS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/responses/compact": responses_compact,
    "/messages": anthropic,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}
# An object, or a stream of text events or of binary ones.
Answer = Json | str | bytes


def _open(request: Request) -> Opened | None:
    wire = next((wire for end, wire in FORMATS.items() if request.path.endswith(end)), None)
    if wire is None:
        return None
    streams = bool(request.body.get("stream")) or request.path.endswith(":streamGenerateContent")
    return Opened(wire, request.body, streams)


# The vendors' own APIs, with any key.
VENDORS = Service(lambda _: None, _open, chat.error)
WINDOW = 128_000


class Provider(loopback.Server):
    """Serves inside a `with` block. The model is called for one accepted prompt at a time."""

    def __init__(self, model: Callable[[Prompt], Reply], window: int = WINDOW, service: Service = VENDORS) -> None:
        super().__init__(_Handler)
        self.window = window
        self.refused: list[tuple[str, Json]] = []
        # Every request, with no body.
        self.requests: list[Request] = []
        self._service = service
        self._model = model
        self._one_at_a_time = threading.Lock()

    def serve(self, request: Request) -> tuple[HTTPStatus, Answer]:
        self.requests.append(replace(request, content=b""))
        try:
            self._service.authenticate(request)
            opened = self._service.open(request) if request.method == "POST" else None
        except (Refusal, ValueError) as cause:
            self.refused.append((str(cause), {"target": request.target}))
            status = HTTPStatus.FORBIDDEN if isinstance(cause, Denial) else HTTPStatus.BAD_REQUEST
            return status, self._service.error(str(cause))
        if opened is None:
            return HTTPStatus.NOT_FOUND, self._service.error("this provider only writes answers")
        if not isinstance(opened, Opened):
            return HTTPStatus.OK, opened
        return self.respond(opened.wire, opened.body, opened.streams, request.headers.get("Compactd-Purpose", ""))

    def respond(self, wire: ModuleType, body: Json, streams: bool, purpose: str) -> tuple[HTTPStatus, Answer]:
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
        status, answer = self.server.serve(Request(self.command, self.path, self.headers, self.read_body()))
        if isinstance(answer, bytes):
            self.send_body(status, frames.CONTENT_TYPE, answer)
        elif isinstance(answer, str):
            content_type = None if self.path.startswith(chatgpt.PATH) else "text/event-stream"
            self.send_body(status, content_type, answer.encode())
        else:
            self.send_body(status, "application/json", json.dumps(answer).encode(), *self._aws_error_type(status))

    def do_GET(self) -> None:
        self.do_POST()

    def _aws_error_type(self, status: HTTPStatus) -> list[tuple[str, str]]:
        kind = {HTTPStatus.BAD_REQUEST: "ValidationException", HTTPStatus.FORBIDDEN: "AccessDeniedException"}.get(
            status
        )
        return [("X-Amzn-ErrorType", kind)] if kind and self.path.startswith("/model/") else []
