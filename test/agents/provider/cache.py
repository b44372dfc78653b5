"""How much of a prompt a provider reads from the cache that an earlier prompt has left."""

from typing import Any

from provider.model import Json, Prompt, text_of, with_parts

# How many blocks before a mark Anthropic looks for an entry.
LOOKBACK = 20

# A change to any other member of a body counts as losing the cache, which is stricter than any provider is.
_DIALOGUE = ("messages", "input", "contents", "system", "tools")
_LABELS = ("metadata", "client_metadata", "cache_control")
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def tokens_read(earlier: Prompt, later: Prompt) -> int:
    if earlier.preamble != later.preamble or _settings(earlier) != _settings(later):
        return 0
    old, new = _units(earlier), _units(later)
    ends = _entries_in_reach(earlier, later) if later.needs_cache_marks else [len(old)]
    shared = [old[:end] for end in ends if old[:end] == new[:end]]
    return max((len(text_of([earlier.preamble, units])) // 4 for units in shared), default=0)


def _settings(prompt: Prompt) -> Json:
    return {name: value for name, value in prompt.body.items() if name not in _DIALOGUE + _LABELS + _OUTPUT_LIMITS}


def _units(prompt: Prompt) -> list[Any]:
    """Anthropic's entries end with a block. The others' end with a message, so a longer last message loses them."""
    if not prompt.needs_cache_marks:
        return prompt.turns
    return [[turn["role"], block] for turn in prompt.turns for block in turn["content"]]


def _entries_in_reach(earlier: Prompt, later: Prompt) -> list[int]:
    marks = _marks(later)
    return [entry for entry in _marks(earlier) if any(0 <= mark - entry <= LOOKBACK for mark in marks)]


def _marks(prompt: Prompt) -> list[int]:
    """Returns how many blocks of the dialogue each mark covers. One at the top level stands for the last block."""
    blocks = [block for message in prompt.body["messages"] for block in with_parts(message)["content"]]
    marks = [number for number, block in enumerate(blocks, start=1) if "cache_control" in block]
    return [*marks, len(blocks)] if "cache_control" in prompt.body else marks
