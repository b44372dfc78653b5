"""Amazon Bedrock, with an API key or with signatures."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

from provider import converse, invoke, sigv4
from provider.model import require
from provider.service import Opened, Request, Service

API_KEY = "ABSK-made-up"

# The slash in an ARN must still be encoded.
_PATH = re.compile(r"/model/(?P<model>[^/]+)/(?P<action>invoke|invoke-with-response-stream|converse|converse-stream)")


def _open(request: Request) -> Opened | None:
    path = _PATH.fullmatch(request.path)
    if not path:
        return None
    body = request.body
    require(not body.keys() & {"model", "stream"}, "model and stream belong in the path")
    is_converse = path["action"].startswith("converse")
    require(is_converse or body.get("anthropic_version"), "anthropic_version is required")
    wire = converse if is_converse else invoke
    return Opened(wire, body | {"model": unquote(path["model"])}, path["action"].endswith("-stream"))


WITH_KEY = Service(lambda request: request.require_header("Authorization", f"Bearer {API_KEY}"), _open, invoke.error)
WITH_SIGNATURES = Service(lambda request: sigv4.check(request, datetime.now(UTC)), _open, invoke.error)
