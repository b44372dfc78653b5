"""What the four wire formats have in common."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]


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


@dataclass
class Prompt:
    """A request that the provider has read. Cache marks are left out, since agents move them on every request."""

    body: Json
    # The system prompt and the tools.
    preamble: list[Any]
    turns: list[Json]
    # How many turns there are up to the model's last one.
    answered: int

    @cached_property
    def text(self) -> str:
        return text_of([self.preamble, self.turns])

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


def without_cache_marks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_cache_marks(inner) for key, inner in value.items() if key != "cache_control"}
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
