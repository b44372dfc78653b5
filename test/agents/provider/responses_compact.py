"""OpenAI's /responses/compact. It takes what /responses takes, and refuses input beyond the window just the same."""

from provider import responses
from provider.model import Json, Prompt, Reply, digest

read = responses.read
check = responses.check
error = responses.error
too_long = responses.too_long


def answer(prompt: Prompt, reply: Reply) -> Json:
    """The user's messages stay, and one opaque item stands for everything else."""
    whole = responses.answer(prompt, reply)
    requests = [item for item in prompt.turns if item.get("role") == "user"]
    summary = {"type": "compaction", "id": f"cmp_{prompt.tokens}", "encrypted_content": digest(reply.text)}
    return {
        "id": whole["id"],
        "object": "response.compaction",
        "created_at": 0,
        "output": [*requests, summary],
        "usage": whole["usage"],
    }


# This endpoint has no stream, so it answers whole whatever the body asks for.
stream = answer
