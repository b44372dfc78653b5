"""Anthropic's Messages API. Newer models sign their thinking over everything before it, and older ones do not."""

import hashlib
import json
import re
import uuid
from itertools import takewhile
from typing import Any

from provider.model import (
    Json,
    Prompt,
    Reply,
    count_through_last,
    event_stream,
    require,
    with_parts,
    without_cache_marks,
)

MAX_CACHE_MARKS = 4


def read(body: Json) -> Prompt:
    turns = [with_parts(message) for message in without_cache_marks(body["messages"])]
    answered = count_through_last([turn["role"] == "assistant" for turn in turns])
    return Prompt(body, without_cache_marks([body.get("system"), body.get("tools")]), turns, answered)


def check(prompt: Prompt) -> None:
    require(prompt.turns[0]["role"] == "user", "the first turn is not the user's")
    require(_count_cache_marks(prompt.body) <= MAX_CACHE_MARKS, "there is a fifth cache mark")
    roles = [turn["role"] for turn in prompt.turns]
    unanswered: list[str] = []
    for index, turn in enumerate(prompt.turns):
        blocks = turn["content"]
        require(blocks and all(block.get("text", "-").strip() for block in blocks), "a message or a text is empty")
        if turn["role"] == "system":
            is_before_answer = roles[index + 1 : index + 2] in ([], ["assistant"])
            require(roles[index - 1] == "user" and is_before_answer, "a system row is misplaced")
        _check_results(blocks, unanswered)
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in blocks:
            if block["type"] == "thinking":
                require(block["signature"] == _sign(prompt, index), f"thinking {index} is signed over another prefix")
    require(not unanswered, f"calls {unanswered} have no result")
    if _is_older_model(prompt) and _thinks(prompt):
        for first_answer in prompt.turns[count_through_last([_is_request(turn) for turn in prompt.turns]) :][:1]:
            require(first_answer["content"][0]["type"] == "thinking", "the open turn does not start with its thinking")


def _is_request(turn: Json) -> bool:
    return bool(turn["role"] == "user" and turn["content"][0]["type"] != "tool_result")


def _is_older_model(prompt: Prompt) -> bool:
    return bool(re.match(r"claude-(3|\w+-4)", prompt.body["model"]))


def _thinks(prompt: Prompt) -> bool:
    return (prompt.body.get("thinking") or {}).get("type") in ("enabled", "adaptive")


def _check_results(blocks: list[Json], calls: list[str]) -> None:
    for block in blocks:
        if block["type"] == "tool_result":
            require(block["tool_use_id"] in calls, f"result {block['tool_use_id']} has no call")
    leading = takewhile(lambda block: block["type"] == "tool_result", blocks)
    require(sorted(block["tool_use_id"] for block in leading) == sorted(calls), f"calls {calls} have no result")


def _count_cache_marks(value: Any) -> int:
    if isinstance(value, dict):
        return ("cache_control" in value) + _count_cache_marks(list(value.values()))
    return sum(map(_count_cache_marks, value)) if isinstance(value, list) else 0


def _sign(prompt: Prompt, turns: int) -> str:
    signed = [] if _is_older_model(prompt) else [prompt.preamble, prompt.turns[:turns]]
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def error(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def too_long(tokens: int, window: int) -> Json:
    return error(f"prompt is too long: {tokens} tokens > {window} maximum")


def answer(prompt: Prompt, reply: Reply) -> Json:
    content: list[Json] = []
    if _thinks(prompt):
        signature = _sign(prompt, len(prompt.turns))
        content.append({"type": "thinking", "thinking": "On to the next step.", "signature": signature})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    if call := reply.call:
        content.append({"type": "tool_use", "id": call.id, "name": call.tool, "input": call.arguments})
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": prompt.body.get("model"),
        "content": content,
        "stop_reason": "tool_use" if call else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": prompt.tokens, "output_tokens": 20},
    }


def stream(prompt: Prompt, reply: Reply) -> str:
    whole = answer(prompt, reply)
    events: list[Json] = [{"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}]
    for index, block in enumerate(whole["content"]):
        empty, deltas = _in_deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}})
    events.append({"type": "message_stop"})
    return event_stream(events, named=True)


def _in_deltas(block: Json) -> tuple[Json, list[Json]]:
    """Returns a block as it starts, and the deltas that fill it."""
    if block["type"] == "text":
        return {**block, "text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if block["type"] == "tool_use":
        return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    return {**block, "thinking": "", "signature": ""}, [
        {"type": "thinking_delta", "thinking": block["thinking"]},
        {"type": "signature_delta", "signature": block["signature"]},
    ]
