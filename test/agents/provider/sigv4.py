"""Checks AWS's Signature Version 4. It shares no code with the SDKs that sign."""

import hashlib
import hmac
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, quote

from provider.service import Denial, Request

# The one account that the provider knows. It has temporary credentials, as a role does.
KEY_ID = "MADEUPGATEWAYKEY"
SECRET = "made-up-secret-of-the-gateway"
SESSION_TOKEN = "made-up-session-of-the-gateway"
REGION = "us-east-1"

_CLOCK_SKEW = timedelta(minutes=5)
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>\w+)/(?P<scope>\S+), ?"
    r"SignedHeaders=(?P<headers>\S+), ?Signature=(?P<signature>[0-9a-f]{64})"
)


def check(request: Request, now: datetime) -> None:
    claim = _AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
    if not claim or claim["key"] != KEY_ID:
        raise Denial("the request is not signed with a known key")
    request.require_header("X-Amz-Security-Token", SESSION_TOKEN)
    time = request.headers.get("X-Amz-Date", "")
    if abs(now - datetime.strptime(time, "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)) > _CLOCK_SKEW:
        raise Denial("the signature has expired")
    scope = f"{time[:8]}/{REGION}/bedrock/aws4_request"
    if claim["scope"] != scope:
        raise Denial("the signature is for another day, region or service")
    signed = claim["headers"].split(";")
    needed = {"host", *(name.lower() for name in request.headers if name.lower().startswith("x-amz-"))}
    if unsigned := needed.difference(signed):
        raise Denial(f"the headers {sorted(unsigned)} are not signed")

    key = f"AWS4{SECRET}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", time, scope, _sha256(_canonical(request, signed).encode())])
    if hmac.digest(key, text.encode(), "sha256").hex() != claim["signature"]:
        raise Denial("the signature does not match the request")


def _canonical(request: Request, signed: list[str]) -> str:
    pairs = parse_qsl(request.query, keep_blank_values=True)
    query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
    values = {name: ",".join(" ".join(value.split()) for value in request.headers.get_all(name, [])) for name in signed}
    return "\n".join(
        [
            request.method,
            quote(request.path),  # every service but S3 encodes the path a second time
            "&".join(f"{name}={value}" for name, value in query),
            "".join(f"{name}:{values[name]}\n" for name in sorted(signed)),
            ";".join(signed),
            _sha256(request.content),
        ]
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
