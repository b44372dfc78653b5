"""Decides when to compact.

Hermes asks twice in each round: after the tools have run, with the provider's count of the last
prompt, and before the next request (the "preflight"), with its own rough count. In 0.19, a turn
that has compacted three times in the preflight gets no more there, and dies at its next overflow.
So the engine compacts after the tools, and keeps the preflight for emergencies.
"""

from typing import Any

from agent.context_engine import ContextEngine

from . import internals

_PREFLIGHTS_IN_A_TURN = 3
# In percent of the window. Hermes cuts a round's results to 30, and the model's own words come on top.
_LARGEST_ROUND_SHARE = 35


class TimedEngine(ContextEngine):
    """The half of a context engine that follows the size of the prompt. A subclass compacts."""

    def __init__(self) -> None:
        super().__init__()
        self._forget_usage()

    def on_session_reset(self) -> None:
        super().on_session_reset()
        self._forget_usage()

    def update_model(self, model: str, context_length: int, *args: Any, **kwargs: Any) -> None:
        super().update_model(model, context_length, *args, **kwargs)
        self.threshold_tokens = min(self.threshold_tokens, internals.configured_threshold() or self.threshold_tokens)

    def _forget_usage(self) -> None:
        # The provider's count of the last prompt, or 0 if it has not seen this history. Hermes reads it too.
        self.last_real_prompt_tokens = 0
        # Hermes's rough counts of that prompt and of the next one, or 0 where it has given none.
        self._last_rough_tokens = 0
        self._next_rough_tokens = 0
        # A compaction that failed or fell short is not tried again until the prompt is larger than this.
        self._retry_above = 0
        # Hermes sets these after a compaction, and expects the next response to clear them.
        self.awaiting_real_usage_after_compression = False
        self._verify_compaction_cleared_threshold = False

    def update_from_response(self, usage: dict[str, Any]) -> None:
        self.last_prompt_tokens = usage.get("prompt_tokens") or 0
        self.last_completion_tokens = usage.get("completion_tokens") or 0
        self.last_total_tokens = usage.get("total_tokens") or 0
        self.last_real_prompt_tokens = self.last_prompt_tokens
        self._last_rough_tokens = self._next_rough_tokens
        self._next_rough_tokens = 0
        self.awaiting_real_usage_after_compression = False
        self._verify_compaction_cleared_threshold = False

    @property
    def _emergency_tokens(self) -> int:
        """The size of a prompt that is too near the window to be sent."""
        return (self.threshold_tokens + self.context_length) // 2

    def should_defer_preflight_to_real_usage(self, rough_tokens: int) -> bool:
        self._next_rough_tokens = rough_tokens
        if not 0 < self.last_real_prompt_tokens <= self.threshold_tokens:
            return False
        # The rough count is trusted only for what has been added since the provider counted.
        added = rough_tokens - (self._last_rough_tokens or self.last_real_prompt_tokens)
        return self.last_real_prompt_tokens + added <= self._emergency_tokens

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        if self.awaiting_real_usage_after_compression or self.threshold_tokens <= 0:
            return False
        tokens = self.last_prompt_tokens if prompt_tokens is None else prompt_tokens
        if tokens > self._emergency_tokens:
            return True
        return max(tokens, self.last_real_prompt_tokens) > max(self._threshold_now, self._retry_above)

    @property
    def _threshold_now(self) -> int:
        """Once Hermes has stopped asking in the preflight, nothing catches a large round, so room is left for one."""
        has_preflight = self._last_rough_tokens > 0 or self.compression_count < _PREFLIGHTS_IN_A_TURN
        if has_preflight:
            return self.threshold_tokens
        return min(self.threshold_tokens, self.context_length * (100 - _LARGEST_ROUND_SHARE) // 100)

    def _start_compaction(self) -> None:
        self.awaiting_real_usage_after_compression = True
        self._next_rough_tokens = 0

    def _count_compaction(self, tokens_left: int) -> None:
        self._retry_after_growth(tokens_left)
        self.last_real_prompt_tokens = 0
        self.compression_count += 1

    def _retry_after_growth(self, tokens: int) -> None:
        """Without this, a history that cannot shrink would be rewritten, and lose its prompt cache, in every round."""
        self._retry_above = tokens + self.threshold_tokens // 10
