"""OpenAI's Responses API, with a reasoning model and no stored state."""

import json
import uuid
from itertools import pairwise

from provider import chat, deepseek
from provider.model import (
    REASONING,
    Json,
    Prompt,
    Reply,
    count_through_last,
    event_stream,
    objects_in,
    require,
    without_cache_marks,
)

error = chat.error
too_long = chat.too_long


def read(body: Json) -> Prompt:
    require(not body.get("previous_response_id"), "this provider stores no responses")
    items = without_cache_marks(body["input"])
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    start = next((index for index, item in enumerate(items) if not _is_preamble(item)), None)
    require(start is not None, "there is only a system prompt")
    turns = items[start:]
    answered = count_through_last([_is_answer(item) for item in turns])
    return Prompt(body, [body.get("instructions"), body.get("tools"), items[:start]], turns, answered)


def _is_preamble(item: Json) -> bool:
    return item.get("type") == "additional_tools" or item.get("role") in chat.SYSTEM_ROLES


def _is_answer(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type", "").endswith("_call")


def check(prompt: Prompt) -> None:
    require(prompt.turns[0].get("role") == "user", "the first turn is not the user's")
    _check_cache_marks(prompt.body)
    _check_order(prompt.turns)
    if deepseek.is_thinking(prompt.body):
        _check_plain_reasoning(prompt.turns)
    else:
        _check_encrypted_reasoning(prompt.turns)


def _check_cache_marks(body: Json) -> None:
    definitions = [item for item in objects_in(body["input"]) if item.get("type") == "additional_tools"]
    is_marked = any("prompt_cache_breakpoint" in value for value in objects_in(definitions))
    require(not is_marked, "additional_tools takes no cache mark")


def _check_order(items: list[Json]) -> None:
    unanswered: list[str] = []
    for item, after in pairwise([*items, {}]):
        kind = item.get("type", "message")
        if kind.endswith("_call"):
            unanswered.append(item["call_id"])
        elif kind.endswith("_call_output"):
            require(item["call_id"] in unanswered, f"result {item['call_id']} has no call")
            unanswered.remove(item["call_id"])
        elif kind == "reasoning":
            require(_is_answer(after), "reasoning lacks the item that it led to")
        elif kind == "message":
            require(item["content"], "a message is empty")
            require(item["role"] == "assistant" or not unanswered, f"calls {unanswered} have no result")
    require(not unanswered, f"calls {unanswered} have no result")


def _check_encrypted_reasoning(items: list[Json]) -> None:
    for before, item in pairwise([{}, *items]):
        if item.get("type") == "reasoning":
            require(item.get("encrypted_content") and "summary" in item, "reasoning is incomplete")
        elif _is_answer(item) and item.get("id"):
            require(before.get("type") == "reasoning" or _is_answer(before), f"item {item['id']} lacks its reasoning")


def _check_plain_reasoning(items: list[Json]) -> None:
    """One reasoning item serves all the messages and calls that follow it without a break."""
    reasoning = ""
    for item in items:
        kind = item.get("type", "message")
        if kind == "reasoning":
            reasoning = "".join(part["text"] for part in item.get("content") or [] if part["type"] == "reasoning_text")
        elif kind.endswith("_call"):
            deepseek.require_reasoning(reasoning, "reasoning_text")
        elif not _is_answer(item):
            reasoning = ""


def _reasoning_item(prompt: Prompt, unique: str) -> Json:
    item = {"type": "reasoning", "id": f"rs_{unique}", "summary": []}
    if deepseek.is_thinking(prompt.body):
        return item | {"content": [{"type": "reasoning_text", "text": REASONING}]}
    return item | {"encrypted_content": unique * 4}


def answer(prompt: Prompt, reply: Reply) -> Json:
    unique = uuid.uuid4().hex
    output = [_reasoning_item(prompt, unique)]
    if prompt.turns[-1].get("type") == "compaction_trigger":
        output = [{"type": "compaction", "id": f"cmp_{unique}", "encrypted_content": unique * 4}]
    elif reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{unique}", "role": "assistant", "status": "completed", "content": content}
        )
    if call := reply.call:
        item = {"call_id": call.id, "name": call.tool, "status": "completed"}
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "id": f"ctc_{unique}", "input": call.arguments}
        else:
            item |= {"type": "function_call", "id": f"fc_{unique}", "arguments": json.dumps(call.arguments)}
        output.append(item)
    return {
        "id": f"resp_{unique}",
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "model": prompt.body.get("model"),
        "output": output,
        "usage": {
            "input_tokens": prompt.tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": prompt.tokens + 20,
        },
    }


def stream(prompt: Prompt, reply: Reply) -> str:
    whole = answer(prompt, reply)
    opened = {**whole, "status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": "response.created", "response": opened}]
    for index, item in enumerate(whole["output"]):
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return event_stream(events, named=True)
