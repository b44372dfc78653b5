"""Works out how large a conversation is, and how far a compaction should take it."""

import os
from dataclasses import dataclass

from .internals import rough_tokens
from .rows import Message

# Shares of the room that the history had, in percent. A summary is written if the pre-pass leaves
# more than the first, so each compaction frees enough to put off the next.
_THRESHOLD_SHARE = 70
_TARGET_SHARE = 40


@dataclass(frozen=True)
class Size:
    """A conversation's size in tokens, with the system prompt and the tools, which the engine never sees."""

    whole: int
    # The prompt that led to the model's last reply.
    last_prompt: int
    # The system prompt and the tools alone.
    overhead: int


def measure(rows: list[Message], providers_count: int, hosts_count: int, host_threshold: int) -> Size:
    """The provider's count is of the last prompt, and is 0 if there is none. Hermes's is of the whole."""
    last_reply = max((index for index, row in enumerate(rows) if row["role"] == "assistant"), default=len(rows))
    history = rough_tokens(rows)
    newest = rough_tokens(rows[last_reply:])
    last_prompt = providers_count or max(hosts_count, history) - newest
    whole = last_prompt + newest
    # Beyond a third of the threshold, the difference is more likely the model's tokenizer.
    overhead = min(max(0, whole - history), host_threshold // 3)
    return Size(whole, last_prompt, overhead)


def goal(size: Size, host_threshold: int) -> tuple[int, int]:
    """Returns the event's threshold and target."""
    room = min(size.whole, host_threshold or size.whole) - size.overhead
    threshold = size.overhead + room * _THRESHOLD_SHARE // 100
    target = int(os.environ.get("COMPACTD_TARGET") or size.overhead + room * _TARGET_SHARE // 100)
    return threshold, min(target, threshold * 9 // 10)
