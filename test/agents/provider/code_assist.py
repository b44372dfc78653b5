"""The backend of Gemini CLI with a Google login: Gemini's API, with an envelope around each request and answer."""

import sys

from provider import gemini, vertex
from provider.model import Json, Prompt, Reply, event_stream, require
from provider.service import Opened, Request, Service

check = gemini.check
error = gemini.error
too_long = gemini.too_long

_ENVELOPE = {"model", "project", "user_prompt_id", "request", "enabled_credit_types"}


def read(body: Json) -> Prompt:
    require(body.keys() <= _ENVELOPE, f"the envelope has the unknown members {sorted(body.keys() - _ENVELOPE)}")
    require(body.get("model") and body.get("project") == vertex.PROJECT, "the envelope lacks its model or its project")
    return gemini.read(body["request"])


def answer(prompt: Prompt, reply: Reply) -> Json:
    return {"response": gemini.answer(prompt, reply), "traceId": "made-up"}


def stream(prompt: Prompt, reply: Reply) -> str:
    return event_stream([answer(prompt, reply)])


def _open(request: Request) -> Opened | Json | None:
    if request.target == "/v1internal:loadCodeAssist":
        return {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": vertex.PROJECT}
    streams = request.target == "/v1internal:streamGenerateContent?alt=sse"
    if streams or request.target == "/v1internal:generateContent":
        return Opened(sys.modules[__name__], request.body, streams)
    return None


SERVICE = Service(vertex.authenticate, _open, error)
