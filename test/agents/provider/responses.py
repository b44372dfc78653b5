"""OpenAI's Responses API, with a reasoning model and no stored state."""

import json
import uuid

from provider import chat
from provider.model import Json, Prompt, Reply, count_through_last, event_stream, require

error = chat.error
too_long = chat.too_long


def read(body: Json) -> Prompt:
    require(not body.get("previous_response_id"), "this provider stores no responses")
    items = body["input"]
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
    unanswered: list[str] = []
    for before, item, after in zip([{}, *prompt.turns], prompt.turns, [*prompt.turns[1:], {}], strict=False):
        kind = item.get("type", "message")
        if kind.endswith("_call"):
            unanswered.append(item["call_id"])
        elif kind.endswith("_call_output"):
            require(item["call_id"] in unanswered, f"result {item['call_id']} has no call")
            unanswered.remove(item["call_id"])
        elif kind == "reasoning":
            require(_is_answer(after), "reasoning lacks the item that it led to")
            require(item.get("encrypted_content") and "summary" in item, "reasoning is incomplete")
        elif kind == "message":
            require(item["content"], "a message is empty")
            require(item["role"] == "assistant" or not unanswered, f"calls {unanswered} have no result")
        if _is_answer(item) and item.get("id"):
            require(before.get("type") == "reasoning" or _is_answer(before), f"item {item['id']} lacks its reasoning")
    require(not unanswered, f"calls {unanswered} have no result")


def answer(prompt: Prompt, reply: Reply) -> Json:
    unique = uuid.uuid4().hex
    output: list[Json] = [{"type": "reasoning", "id": f"rs_{unique}", "summary": [], "encrypted_content": unique * 4}]
    if reply.text:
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
