"""Claude through Bedrock's InvokeModel: the Messages API, with AWS's errors and its binary stream."""

import base64
import json

from provider import anthropic, frames
from provider.model import Json, Prompt, Reply

read = anthropic.read
check = anthropic.check
answer = anthropic.answer


def error(message: str) -> Json:
    return {"message": message}


def too_long(tokens: int, window: int) -> Json:
    return error("Input is too long for requested model.")


def stream(prompt: Prompt, reply: Reply) -> bytes:
    events = anthropic.events(prompt, reply)
    events[-1]["amazon-bedrock-invocationMetrics"] = {"inputTokenCount": prompt.tokens, "outputTokenCount": 20}
    chunks = [base64.b64encode(json.dumps(event).encode()).decode() for event in events]
    return b"".join(frames.event("chunk", {"bytes": chunk}) for chunk in chunks)
