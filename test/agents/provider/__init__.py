"""A scripted model provider on loopback, which refuses what the real ones are documented to refuse."""

from provider.model import Call, Prompt, Refusal, Reply
from provider.server import Provider

__all__ = ["Call", "Prompt", "Provider", "Refusal", "Reply"]
