"""Gemini's own API, with a model that signs its calls."""

from provider.model import Json, Prompt, Reply, count_through_last, event_stream, require


def read(body: Json) -> Prompt:
    turns = body["contents"]
    answered = count_through_last([turn["role"] == "model" for turn in turns])
    return Prompt(body, [body.get("systemInstruction"), body.get("tools")], turns, answered)


def check(prompt: Prompt) -> None:
    require(prompt.turns[0]["role"] == "user", "the first turn is not the user's")
    open_turn = count_through_last([_is_request(turn) for turn in prompt.turns])
    unanswered: list[str] = []
    last_role = ""
    for index, turn in enumerate(prompt.turns):
        parts = turn["parts"]
        require(turn["role"] in ("user", "model"), f"a {turn['role']} row is misplaced")
        require(parts and all(part.get("text", True) for part in parts), "a message or a text is empty")
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        require(unanswered or not results, "a result has no call")
        require([result["name"] for result in results] == unanswered, f"calls {unanswered} have no result")
        require(all(isinstance(result["response"], dict) for result in results), "a response is not an object")
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            require(last_role == "user", "a call follows no user turn or result")
            require(index < open_turn or calls[0].get("thoughtSignature"), "a call of the open turn has no signature")
        unanswered = [part["functionCall"]["name"] for part in calls]
        last_role = turn["role"]
    require(not unanswered, f"calls {unanswered} have no result")


def _is_request(turn: Json) -> bool:
    return turn["role"] == "user" and not any("functionResponse" in part for part in turn["parts"])


def error(message: str) -> Json:
    return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}


def too_long(tokens: int, window: int) -> Json:
    return error(f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


def answer(prompt: Prompt, reply: Reply) -> Json:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    if call := reply.call:
        function = {"id": call.id, "name": call.tool, "args": call.arguments}
        parts.append({"functionCall": function, "thoughtSignature": "c2lnbmVk"})
    usage = {"promptTokenCount": prompt.tokens, "candidatesTokenCount": 20, "totalTokenCount": prompt.tokens + 20}
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


def stream(prompt: Prompt, reply: Reply) -> str:
    return event_stream([answer(prompt, reply)])
