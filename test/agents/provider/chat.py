"""OpenAI's Chat Completions, as strict as the compatible servers whose chat templates fix the order of roles."""

import json

from provider import deepseek
from provider.model import REASONING, Json, Prompt, Reply, count_through_last, event_stream, require, with_parts

SYSTEM_ROLES = ("system", "developer")


def read(body: Json) -> Prompt:
    messages = [with_parts(message) for message in body["messages"]]
    start = next((index for index, message in enumerate(messages) if message["role"] not in SYSTEM_ROLES), None)
    require(start is not None, "there is only a system prompt")
    turns = messages[start:]
    answered = count_through_last([turn["role"] == "assistant" for turn in turns])
    return Prompt(body, [messages[:start], body.get("tools")], turns, answered)


def check(prompt: Prompt) -> None:
    require(prompt.turns[0]["role"] == "user", "the first turn is not the user's")
    unanswered: list[str] = []
    for turn in prompt.turns:
        if turn["role"] == "tool":
            require(turn["tool_call_id"] in unanswered, f"result {turn['tool_call_id']} has no call")
            unanswered.remove(turn["tool_call_id"])
            continue
        require(not unanswered, f"calls {unanswered} have no result")
        require(turn["role"] not in SYSTEM_ROLES, "a system row is misplaced")
        require(turn.get("tool_calls") != [], "a list of tool calls is empty")
        unanswered = [call["id"] for call in turn.get("tool_calls") or []]
        has_content = any(part.get("text", True) for part in turn.get("content") or [])
        require(unanswered or has_content, "a message is empty")
        if unanswered and deepseek.is_thinking(prompt.body):
            deepseek.require_reasoning(turn.get("reasoning_content"), "reasoning_content")
    require(not unanswered, f"calls {unanswered} have no result")


def error(message: str) -> Json:
    return {"error": {"message": message, "type": "invalid_request_error", "code": None}}


def too_long(tokens: int, window: int) -> Json:
    message = f"This model's maximum context length is {window} tokens. However, you sent {tokens} tokens."
    return {"error": {"message": message, "type": "invalid_request_error", "code": "context_length_exceeded"}}


def answer(prompt: Prompt, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if deepseek.is_thinking(prompt.body):
        message["reasoning_content"] = REASONING
    if call := reply.call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [{"index": 0, "id": call.id, "type": "function", "function": function}]
    return {
        "id": f"chatcmpl-{prompt.tokens}",
        "object": "chat.completion",
        "created": 0,
        "model": prompt.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
        "usage": {"prompt_tokens": prompt.tokens, "completion_tokens": 20, "total_tokens": prompt.tokens + 20},
    }


def stream(prompt: Prompt, reply: Reply) -> str:
    whole = answer(prompt, reply)
    usage = whole.pop("usage")
    choice = whole.pop("choices")[0]
    chunk = {**whole, "object": "chat.completion.chunk"}
    events = [
        {**chunk, "choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    if (prompt.body.get("stream_options") or {}).get("include_usage"):
        events.append({**chunk, "choices": [], "usage": usage})
    return event_stream(events) + "data: [DONE]\n\n"
