"""Azure OpenAI and Claude on Foundry, which have their vendors' own bodies under other paths."""

from provider import anthropic, responses
from provider.model import require
from provider.service import Opened, Request, Service

API_KEY = "made-up-azure-key"
API_VERSION = "2025-04-01-preview"


def _open_openai(request: Request) -> Opened | None:
    if request.path != "/openai/responses":
        return None
    require(request.query == f"api-version={API_VERSION}", "api-version is missing or unknown")
    return Opened(responses, request.body, bool(request.body.get("stream")))


def _open_claude(request: Request) -> Opened | None:
    if request.path != "/anthropic/v1/messages":
        return None
    require(request.headers["Anthropic-Version"], "anthropic-version is required")
    return Opened(anthropic, request.body, bool(request.body.get("stream")))


OPENAI = Service(
    lambda request: request.require_header("Authorization", f"Bearer {API_KEY}"), _open_openai, responses.error
)
FOUNDRY = Service(lambda request: request.require_header("X-Api-Key", API_KEY), _open_claude, anthropic.error)
