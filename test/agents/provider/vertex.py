"""Claude on Vertex AI."""

import re

from provider import anthropic, gemini
from provider.model import require
from provider.service import Opened, Request, Service

ACCESS_TOKEN = "ya29.made-up"
PROJECT = "made-up-project"
LOCATION = "us-east5"

_PATH = re.compile(
    rf"/v1/projects/{PROJECT}/locations/{LOCATION}/publishers/anthropic/models/"
    r"(?!count-tokens:)(?P<model>[^/:]+):(?P<action>rawPredict|streamRawPredict)"
)


def authenticate(request: Request) -> None:
    request.require_header("Authorization", f"Bearer {ACCESS_TOKEN}")


def _open(request: Request) -> Opened | None:
    path = _PATH.fullmatch(request.path)
    if not path:
        return None
    body = request.body
    streams = path["action"] == "streamRawPredict"
    require("model" not in body, "model belongs in the path")
    require(body.get("anthropic_version"), "anthropic_version is required")
    require(bool(body.get("stream")) == streams, "the body and the path differ on whether to stream")
    return Opened(anthropic, body | {"model": path["model"]}, streams)


SERVICE = Service(authenticate, _open, gemini.error)
