"""Anthropic's Messages API. The rules for thinking blocks are in thinking.py."""

import json
import uuid
from itertools import pairwise, takewhile

from provider import thinking
from provider.model import (
    Json,
    Prompt,
    Reply,
    count_through_last,
    digest,
    event_stream,
    objects_in,
    require,
    with_parts,
    without_cache_marks,
)

MAX_CACHE_MARKS = 4
# The limit for models whose window is 200,000 tokens or less.
MAX_IMAGES = 100

_BLOCKS_WITHOUT_MARKS = ("fallback", "mcp_tool_listing", *thinking.BLOCK_TYPES)


def read(body: Json) -> Prompt:
    turns = [with_parts(message) for message in without_cache_marks(body["messages"])]
    answered = count_through_last([turn["role"] == "assistant" for turn in turns])
    # Any later user row hides a temporary row, even one that holds only results.
    through_last_user = count_through_last([turn["role"] == "user" for turn in turns])
    hidden = frozenset(index for index in range(through_last_user) if _is_temporary(turns[index]))
    preamble = without_cache_marks([body.get("system"), body.get("tools")])
    return Prompt(body, preamble, turns, answered, hidden, needs_cache_marks=True)


def check(prompt: Prompt) -> None:
    require(prompt.turns[0]["role"] == "user", "the first turn is not the user's")
    for turn in prompt.turns:
        blocks = turn["content"]
        require(blocks and all(block.get("text", "-").strip() for block in blocks), "a message or a text is empty")
    _check_cache_marks(prompt.body)
    _check_system_rows(prompt.turns)
    _check_temporary_rows(prompt.body)
    _check_calls(prompt.turns)
    _check_programmatic_calls(prompt.turns)
    _check_images(prompt.turns)
    _check_fallback_retry(prompt.body)
    thinking.check(prompt)


def _check_cache_marks(body: Json) -> None:
    marked = [value for value in objects_in(body) if "cache_control" in value]
    require(len(marked) <= MAX_CACHE_MARKS, "there is a fifth cache mark")
    for block in marked:
        require(block.get("type") not in _BLOCKS_WITHOUT_MARKS, f"a {block.get('type')} block takes no cache mark")


def _check_system_rows(turns: list[Json]) -> None:
    """System rows that follow each other are judged as one."""
    before = turns[0]
    for turn, after in pairwise([*turns, None]):
        if turn["role"] != "system":
            before = turn
            continue
        follows_input = before["role"] == "user" or _is_server_result(before["content"][-1])
        precedes_answer = after is None or after["role"] in ("assistant", "system")
        require(follows_input and precedes_answer, "a system row is misplaced")


def _is_server_result(block: Json) -> bool:
    """Each server tool has a type of its own for its results, such as web_search_tool_result."""
    return bool(block["type"].endswith("_tool_result"))


def _is_temporary(row: Json) -> bool:
    return row.get("clear_at") == "next_user_message"


def _check_temporary_rows(body: Json) -> None:
    """Reads the body, since the prompt's turns have lost their cache marks."""
    for row in map(with_parts, body["messages"]):
        require(row["role"] == "system" or "clear_at" not in row, "only a system row takes clear_at")
        if not _is_temporary(row):
            continue
        require(all(block["type"] == "text" for block in row["content"]), "a clear_at row takes only text")
        require(not any("cache_control" in value for value in objects_in(row)), "a clear_at row takes no cache mark")
        require("output_config" not in row, "a clear_at row takes no settings")


def _check_calls(turns: list[Json]) -> None:
    unanswered: list[str] = []
    for turn in turns:
        _check_results(turn["content"], unanswered)
        unanswered = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]
    require(not unanswered, f"calls {unanswered} have no result")


def _check_results(blocks: list[Json], calls: list[str]) -> None:
    for block in blocks:
        if block["type"] == "tool_result":
            require(block["tool_use_id"] in calls, f"result {block['tool_use_id']} has no call")
            require("status" not in block or "is_error" not in block, "a result has both status and is_error")
    leading = takewhile(lambda block: block["type"] == "tool_result", blocks)
    require(sorted(block["tool_use_id"] for block in leading) == sorted(calls), f"calls {calls} have no result")


def _check_programmatic_calls(turns: list[Json]) -> None:
    """A call that the model's code made is answered to that code, which can take nothing but results while it runs."""
    finished = {block["tool_use_id"] for turn in turns for block in turn["content"] if _is_server_result(block)}
    is_code_waiting = False
    for turn in turns:
        if turn["role"] == "assistant":
            is_code_waiting = any(_is_from_running_code(block, finished) for block in turn["content"])
        elif turn["role"] == "user" and is_code_waiting:
            has_only_results = all(block["type"] == "tool_result" for block in turn["content"])
            require(has_only_results, "the reply to a pending programmatic call holds more than results")


def _is_from_running_code(block: Json, finished: set[str]) -> bool:
    caller = block.get("caller") or {}
    is_programmatic = block["type"] == "tool_use" and caller.get("type", "").startswith("code_execution_")
    return is_programmatic and caller["tool_id"] not in finished


def _check_images(turns: list[Json]) -> None:
    images = sum(value.get("type") == "image" for value in objects_in(turns))
    require(images <= MAX_IMAGES, f"Too much media: 0 document pages + {images} images > {MAX_IMAGES}")


def _check_fallback_retry(body: Json) -> None:
    """The retry may name another model, and may end with what the first model wrote before it declined."""
    token = body.get("fallback_credit_token")
    if token is None:
        return
    messages = body["messages"]
    accepted = [_fallback_token(body, messages)]
    if messages[-1]["role"] == "assistant":
        accepted.append(_fallback_token(body, messages[:-1]))
    require(token in accepted, "a retry with fallback_credit_token does not repeat the refused body")


def _fallback_token(body: Json, messages: list[Json]) -> str:
    """The token is a digest of the refused prompt, so the provider has nothing to remember."""
    settings = [body.get(name) for name in ("system", "tools", "tool_choice", "thinking")]
    return digest([settings, messages])


def error(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def too_long(tokens: int, window: int) -> Json:
    return error(f"prompt is too long: {tokens} tokens > {window} maximum")


def answer(prompt: Prompt, reply: Reply) -> Json:
    content: list[Json] = []
    if thinking.is_on(prompt.body):
        content.append(thinking.new_block(prompt))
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
        **_stop(prompt, reply),
        "usage": {"input_tokens": prompt.tokens, "output_tokens": 20},
    }


def _stop(prompt: Prompt, reply: Reply) -> Json:
    if reply.declines:
        details = {"type": "refusal", "fallback_credit_token": _fallback_token(prompt.body, prompt.body["messages"])}
        return {"stop_reason": "refusal", "stop_sequence": None, "stop_details": details}
    return {"stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None}


def stream(prompt: Prompt, reply: Reply) -> str:
    return event_stream(events(prompt, reply), named=True)


def events(prompt: Prompt, reply: Reply) -> list[Json]:
    whole = answer(prompt, reply)
    events: list[Json] = [{"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}]
    for index, block in enumerate(whole["content"]):
        empty, deltas = _in_deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": _stop(prompt, reply), "usage": {"output_tokens": 20}})
    events.append({"type": "message_stop"})
    return events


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
