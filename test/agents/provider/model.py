"""What the wire formats have in common."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]

# What the scripted model thinks before each reply, in the formats that show it.
REASONING = "On to the next step."
# Anthropic's field, and OpenAI's.
CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")


class Refusal(Exception):
    """A request that the real provider would answer with 400."""


@dataclass(frozen=True)
class Call:
    """A tool call. Text for arguments makes it a custom tool call, as in Codex's code mode."""

    tool: str
    arguments: Json | str
    id: str = ""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    call: Call | None = None
    # Whether the model declines to go on. Only the Messages API shows this, with a token for a retry on another model.
    declines: bool = False


@dataclass
class Prompt:
    """A request that the provider has read. Cache marks are left out, since agents move them on every request."""

    body: Json
    # The system prompt and the tools.
    preamble: list[Any]
    turns: list[Json]
    # How many turns there are up to the model's last one.
    answered: int
    # The indexes of the turns that the model is not shown, and that cost no tokens.
    hidden: frozenset[int] = frozenset()
    # Whether the provider caches it only up to the marks in its body.
    needs_cache_marks: bool = False
    is_streamed: bool = False
    # The header Compactd-Purpose, which only the gateway's own requests have.
    purpose: str = ""

    @cached_property
    def text(self) -> str:
        shown = [turn for index, turn in enumerate(self.turns) if index not in self.hidden]
        return text_of([self.preamble, shown])

    @cached_property
    def newest(self) -> str:
        """What the agent has added since the model's last turn, with the ids of the calls that it answers."""
        return text_of(self.turns[self.answered :])

    @property
    def tokens(self) -> int:
        """This provider's own count, which compactd can learn only from the usage that it reports."""
        return len(self.text) // 4


def text_of(value: Any) -> str:
    return "\n".join(_strings(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for element in value:
            yield from _strings(element)


def objects_in(value: Any) -> Iterator[Json]:
    """Yields every JSON object in a value, at any depth."""
    if isinstance(value, dict):
        yield value
        yield from objects_in(list(value.values()))
    elif isinstance(value, list):
        for element in value:
            yield from objects_in(element)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def without_cache_marks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_cache_marks(inner) for key, inner in value.items() if key not in CACHE_MARKS}
    if isinstance(value, list):
        return [without_cache_marks(element) for element in value]
    return value


def with_parts(message: Json) -> Json:
    """A text and a list of one text part are the same prompt, and agents switch between them to place a cache mark."""
    if isinstance(message.get("content"), str):
        return {**message, "content": [{"type": "text", "text": message["content"]}]}
    return message


def count_through_last(flags: list[bool]) -> int:
    """How many elements there are up to and including the last true one."""
    return max((index + 1 for index, flag in enumerate(flags) if flag), default=0)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refusal(otherwise)


def event_stream(events: list[Json], named: bool = False) -> str:
    def name(event: Json) -> str:
        return f"event: {event['type']}\n" if named else ""

    return "".join(f"{name(event)}data: {json.dumps(event)}\n\n" for event in events)
