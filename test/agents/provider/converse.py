"""Claude through Bedrock's Converse. A body is turned into one of the Messages API, whose rules then apply too."""

import json
from itertools import pairwise

from provider import anthropic, frames, invoke
from provider.model import Json, Prompt, Refusal, Reply, objects_in, require

check = anthropic.check
error = invoke.error
too_long = invoke.too_long

# Bedrock has more members and more kinds of block. This provider refuses those that it cannot check.
_MEMBERS = {"model", "messages", "system", "toolConfig", "inferenceConfig", "additionalModelRequestFields"}


def read(body: Json) -> Prompt:
    require(body.keys() <= _MEMBERS, f"the members {sorted(body.keys() - _MEMBERS)} are unknown")
    messages = body["messages"]
    require(all(message.keys() == {"role", "content"} for message in messages), "a message has unknown members")
    require(all(one["role"] != after["role"] for one, after in pairwise(messages)), "the roles do not alternate")
    uses_tools = any("toolUse" in value for value in objects_in(messages))
    require("toolConfig" in body or not uses_tools, "toolConfig must be defined when using toolUse blocks")
    tools = body.get("toolConfig", {})
    settings = dict(body.get("inferenceConfig", {}))
    return anthropic.read(
        {
            "model": body["model"],
            "system": _blocks(body.get("system", [])),
            "tools": _blocks(tools.get("tools", [])),
            "tool_choice": tools.get("toolChoice"),
            "messages": [{"role": message["role"], "content": _blocks(message["content"])} for message in messages],
            "max_tokens": settings.pop("maxTokens", None),
            **settings,
            **body.get("additionalModelRequestFields", {}),
        }
    )


def _blocks(blocks: list[Json]) -> list[Json]:
    """A cache point is a block of its own, and becomes a mark on the block before it."""
    converted: list[Json] = []
    for block in blocks:
        require(len(block) == 1, f"a block must have one member, and has {sorted(block)}")
        if "cachePoint" in block:
            require(block["cachePoint"]["type"] == "default", "a cache point has an unknown type")
            require(converted and "cache_control" not in converted[-1], "a cache point follows nothing to cache")
            converted[-1]["cache_control"] = {"type": "ephemeral"}
        else:
            converted.append(_block(block))
    return converted


def _block(block: Json) -> Json:
    match block:
        case {"text": str(text)}:
            return {"type": "text", "text": text}
        case {"toolSpec": {"name": name, "inputSchema": {"json": schema}} as tool}:
            return {"name": name, "description": tool.get("description"), "input_schema": schema}
        case {"toolUse": {"toolUseId": call, "name": name, "input": dict(arguments), **rest}} if not rest:
            return {"type": "tool_use", "id": call, "name": name, "input": arguments}
        case {"toolResult": {"toolUseId": call, "content": list(parts), **rest}} if rest.keys() <= {"status"}:
            require(rest.get("status", "success") in ("success", "error"), "a result has an unknown status")
            content = [{"text": json.dumps(part["json"])} if part.keys() == {"json"} else part for part in parts]
            require(all(part.keys() == {"text"} for part in content), "a result holds more than text and JSON")
            return {"type": "tool_result", "tool_use_id": call, "content": _blocks(content)}
        case {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}:
            return {"type": "thinking", "thinking": text, "signature": signature}
    raise Refusal(f"a {next(iter(block))} block is unknown or malformed")


def answer(prompt: Prompt, reply: Reply) -> Json:
    whole = anthropic.answer(prompt, reply)
    return {
        "output": {"message": {"role": "assistant", "content": [_from_claude(block) for block in whole["content"]]}},
        "stopReason": whole["stop_reason"],
        "usage": {"inputTokens": prompt.tokens, "outputTokens": 20, "totalTokens": prompt.tokens + 20},
        "metrics": {"latencyMs": 1},
    }


def _from_claude(block: Json) -> Json:
    if block["type"] == "text":
        return {"text": block["text"]}
    if block["type"] == "tool_use":
        return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
    return {"reasoningContent": {"reasoningText": {"text": block["thinking"], "signature": block["signature"]}}}


def stream(prompt: Prompt, reply: Reply) -> bytes:
    whole = answer(prompt, reply)
    events = [frames.event("messageStart", {"role": "assistant"})]
    for index, block in enumerate(whole["output"]["message"]["content"]):
        for name, payload in [*_in_events(block), ("contentBlockStop", {})]:
            events.append(frames.event(name, {"contentBlockIndex": index, **payload}))
    events.append(frames.event("messageStop", {"stopReason": whole["stopReason"]}))
    events.append(frames.event("metadata", {"usage": whole["usage"], "metrics": whole["metrics"]}))
    return b"".join(events)


def _in_events(block: Json) -> list[tuple[str, Json]]:
    """Only a call has an event for its start."""
    if call := block.get("toolUse"):
        return [
            ("contentBlockStart", {"start": {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}}),
            ("contentBlockDelta", {"delta": {"toolUse": {"input": json.dumps(call["input"])}}}),
        ]
    if reasoning := block.get("reasoningContent"):
        parts = reasoning["reasoningText"].items()
        return [("contentBlockDelta", {"delta": {"reasoningContent": {name: value}}}) for name, value in parts]
    return [("contentBlockDelta", {"delta": block})]
