"""The backend of Codex with a ChatGPT login."""

import base64
import json

from provider import responses
from provider.model import Json, require
from provider.service import Opened, Request, Service

# It serves the Responses API under this path, and sends its streams with no Content-Type.
PATH = "/backend-api/codex/"
ACCOUNT = "made-up-account"


def _unsigned_jwt(claims: Json) -> str:
    parts = [json.dumps({"alg": "none"}), json.dumps(claims), "unsigned"]
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


_PLAN = {"chatgpt_plan_type": "plus", "chatgpt_account_id": ACCOUNT, "chatgpt_user_id": "made-up-user"}
TOKEN = _unsigned_jwt({"email": "nobody@example.com", "exp": 2**32, "https://api.openai.com/auth": _PLAN})


def _authenticate(request: Request) -> None:
    request.require_header("Authorization", f"Bearer {TOKEN}")
    request.require_header("Chatgpt-Account-Id", ACCOUNT)


def _open(request: Request) -> Opened | None:
    if request.path != PATH + "responses":
        return None
    body = request.body
    require(body.get("store") is False and body.get("stream") is True, "store must be false, and stream true")
    require("max_output_tokens" not in body, "max_output_tokens is not supported")
    return Opened(responses, body, streams=True)


SERVICE = Service(_authenticate, _open, responses.error)
