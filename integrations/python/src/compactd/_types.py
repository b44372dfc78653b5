from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = dict[str, Any]


class Todo(TypedDict):
    id: str
    content: str
    status: Literal["pending", "in_progress", "completed", "cancelled"]


class Options(TypedDict, total=False):
    """The policy of one job, as docs/protocol.md describes it."""

    rule: Literal["system", "handoff", "off"]
    snapshot: Literal["last", "handoff", "off"]
    thinking: Literal["drop", "keep"]
    fallback: Literal["none", "digest"]
    summarizer: Literal["fleet", "caller", "auto", "none"]
    skill_tool: str
    skill_argument: str
    focus: str
    keep_tools: list[str]
    archive: bool
    explain: bool


class Fields(TypedDict, total=False):
    """The optional fields of an event, as docs/protocol.md describes them."""

    target: int
    format: Literal["chat", "anthropic", "responses", "gemini", "converse"]
    todos: list[Todo]
    reported_tokens: int
    overhead_tokens: int
    deadline: str
    session_id: str
    agent_id: str
    summary: str
    options: Options


@dataclass(frozen=True)
class Result:
    job_id: str
    status: Literal["unchanged", "pruned", "summarized", "digested", "over_threshold"]
    # The output, in the shape of the input. Under `over_threshold` it is as far as the worker got.
    transcript: Any = field(repr=False)
    tokens_before: int
    tokens_after: int
    # Why it is `over_threshold`: a code, a colon and a sentence.
    reason: str
    # Every field of the protocol's result but the transcript.
    details: Json = field(repr=False)

    @property
    def fits(self) -> bool:
        return self.status != "over_threshold"
