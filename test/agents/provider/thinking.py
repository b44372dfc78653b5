"""Which thinking blocks must come back in the Messages API, and what their signatures bind them to.

A signature of this provider's is two digests: one of the prompt before the block, with all thinking left out, and one
of the previous block's signature. So removing the oldest blocks breaks no signature, but leaving a gap does.
"""

import re

from provider import deepseek
from provider.model import REASONING, Json, Prompt, count_through_last, digest, require

BLOCK_TYPES = ("thinking", "redacted_thinking")

# Binding came with Claude Fable 5.1. Opus 5, Sonnet 5 and everything before them do without it.
_FIRST_BINDING_VERSION = (5, 1)
# Matches claude-3-7-sonnet, claude-opus-5 and claude-fable-5-1. A date, as in claude-opus-4-20250514, is no version.
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(?P<major>\d+)(?:[-.](?P<minor>\d{1,2})\b)?")
_SIGNATURE = re.compile(r"(?P<prefix>[0-9a-f]{64})(?P<previous>[0-9a-f]{64})")


def is_on(body: Json) -> bool:
    return deepseek.is_thinking(body) or (body.get("thinking") or {}).get("type") in ("enabled", "adaptive")


def is_bound(body: Json) -> bool:
    """Whether the model refuses a thinking block once anything before it has changed."""
    version = _claude_version(body)
    return version is not None and version >= _FIRST_BINDING_VERSION


def new_block(prompt: Prompt) -> Json:
    signatures = [block["signature"] for turn in prompt.turns for block in _thinking_of(turn)]
    previous = signatures[-1] if signatures else ""
    signature = _digest_of_prefix(prompt, len(prompt.turns)) + digest(previous)
    return {"type": "thinking", "thinking": REASONING, "signature": signature}


def check(prompt: Prompt) -> None:
    _check_signatures(prompt)
    if deepseek.is_thinking(prompt.body):
        _check_every_call_has_thinking(prompt.turns)
    version = _claude_version(prompt.body)
    if is_on(prompt.body) and version is not None and version < (5, 0):
        _check_open_turn_has_thinking(prompt.turns)


def _check_signatures(prompt: Prompt) -> None:
    previous = ""
    for index, turn in enumerate(prompt.turns):
        for block in _thinking_of(turn):
            signed = _SIGNATURE.fullmatch(block["signature"])
            require(signed, f"messages.{index}: Invalid `signature` in `thinking` block")
            if is_bound(prompt.body):
                refusal = f"messages.{index}: the thinking is bound to a different conversation"
                require(signed["prefix"] == _digest_of_prefix(prompt, index), f"{refusal}: its prefix has changed")
                require(not previous or signed["previous"] == digest(previous), f"{refusal}: it follows a gap")
            previous = block["signature"]


def _check_every_call_has_thinking(turns: list[Json]) -> None:
    for turn in turns:
        if any(block["type"] == "tool_use" for block in turn["content"]):
            reasoning = "".join(block["thinking"] for block in _thinking_of(turn))
            deepseek.require_reasoning(reasoning, "content[].thinking")


def _check_open_turn_has_thinking(turns: list[Json]) -> None:
    open_turn = turns[count_through_last([_is_request(turn) for turn in turns]) :]
    answers = [turn for turn in open_turn if turn["role"] == "assistant"]
    if answers:
        require(answers[0]["content"][0]["type"] in BLOCK_TYPES, "the open turn does not start with its thinking")


def _is_request(turn: Json) -> bool:
    return bool(turn["role"] == "user" and turn["content"][0]["type"] != "tool_result")


def _claude_version(body: Json) -> tuple[int, int] | None:
    found = _CLAUDE_VERSION.search(body["model"])
    return (int(found["major"]), int(found["minor"] or 0)) if found else None


def _thinking_of(turn: Json) -> list[Json]:
    return [block for block in turn["content"] if block["type"] == "thinking"]


def _digest_of_prefix(prompt: Prompt, turns: int) -> str:
    prefix = []
    for turn in prompt.turns[:turns]:
        if blocks := [block for block in turn["content"] if block["type"] not in BLOCK_TYPES]:
            prefix.append({**turn, "content": blocks})
    return digest([prompt.preamble, prefix])
