"""A Hermes Agent context engine that runs compactd's publisher.

COMPACTD_PUBLISHER names the binary if it is not on PATH. The publisher reads
its other settings, such as NATS_URL and COMPACTD_LLM_MODEL, from the environment.
"""

from __future__ import annotations

import json
import logging
import os
from typing import Any, Protocol

from agent.context_engine import ContextEngine

from . import internals, publisher, sizes
from .publisher import PublisherError
from .rows import Message, with_handoff_apart, with_newest_todos

_log = logging.getLogger(__name__)

_PREFLIGHTS_IN_A_TURN = 3
# In percent of the window. Hermes cuts a round's results to 30, and the model's own words come on top.
_LARGEST_ROUND_SHARE = 35

_RECALL = "compactd_recall"
_PAGE = 20_000
_RECALL_SCHEMA = {
    "name": _RECALL,
    "description": "Read back text that was removed when this conversation was compacted.",
    "parameters": {
        "type": "object",
        "properties": {
            "ref": {"type": "string", "description": "The reference after the word recall."},
            "offset": {"type": "integer", "description": "Characters to skip."},
        },
        "required": ["ref"],
    },
}


class _Host(Protocol):
    def register_context_engine(self, engine: ContextEngine) -> None: ...


def register(ctx: _Host) -> None:
    ctx.register_context_engine(CompactdEngine())


class CompactdEngine(ContextEngine):
    """Holds only plain values, since Hermes deep-copies it."""

    def __init__(self) -> None:
        super().__init__()
        self._session_id = ""
        self._forget_usage()
        # Hermes reads these after compress(). It shows the error to the user, and if
        # there was progress, versions from 0.20 allow the turn further compactions.
        self._last_compression_made_progress = False
        self._last_compress_aborted = False
        self._last_summary_error: str | None = None

    @property
    def name(self) -> str:
        return "compactd"

    def on_session_start(self, session_id: str, **kwargs: Any) -> None:
        self._session_id = session_id

    def on_session_reset(self) -> None:
        super().on_session_reset()
        self._forget_usage()

    def update_model(self, model: str, context_length: int, *args: Any, **kwargs: Any) -> None:
        super().update_model(model, context_length, *args, **kwargs)
        self.threshold_tokens = min(self.threshold_tokens, internals.configured_threshold() or self.threshold_tokens)

    # When to compact. Hermes asks twice in each round: after the tools have run, with the provider's count
    # of the last prompt, and before the next request (the "preflight"), with its own rough count.
    # In 0.19, a turn that has compacted three times in the preflight gets no more there, and dies at
    # its next overflow. So the engine compacts after the tools, and keeps the preflight for emergencies.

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

    # Compacting

    def compress(
        self,
        messages: list[Message],
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
        memory_context: str = "",
        **kwargs: Any,
    ) -> list[Message]:
        """Returns the compacted messages, or the input itself if anything goes wrong.

        It compacts below the threshold too, forced or not: Hermes calls it there after a provider's overflow.
        """
        self._last_compression_made_progress = False
        self._last_compress_aborted = False
        self._last_summary_error = None
        self.awaiting_real_usage_after_compression = True
        self._next_rough_tokens = 0
        try:
            rows = [{key: value for key, value in row.items() if key != "_db_persisted"} for row in messages]
            size = sizes.measure(rows, self.last_real_prompt_tokens, current_tokens or 0, self.threshold_tokens)
            outcome = publisher.compact(rows, self._arguments(size, focus_topic))
            if outcome.rows == rows:
                raise PublisherError("; ".join(outcome.warnings(0)) or "there is nothing to remove")
            compacted = with_newest_todos(with_handoff_apart(outcome.rows), rows)
        except Exception as error:  # no failure here may end the agent's turn
            self._last_compress_aborted = True
            self._warn(f"compactd could not compact: {error}")
            self._retry_after_growth(max(current_tokens or 0, self.last_real_prompt_tokens))
            return messages

        _log.info("compactd %s", outcome.description())
        if warnings := outcome.warnings(self.threshold_tokens):
            self._warn("; ".join(warnings))
        internals.forget_what_was_read()
        self._retry_after_growth(outcome.report["tokens_after"])
        self.last_real_prompt_tokens = 0
        self._last_compression_made_progress = True
        self.compression_count += 1
        return compacted

    def _arguments(self, size: sizes.Size, focus: str | None) -> list[str]:
        threshold, target = sizes.goal(size, self.threshold_tokens)
        return [
            "--format=chat",
            "--snapshot=off",  # Hermes writes its own
            *(["--rule=off"] if internals.has_skill_safety_rule() else []),
            f"--threshold={threshold}",
            f"--target={target}",
            f"--reported-tokens={size.last_prompt}",
            f"--overhead-tokens={size.overhead}",
            f"--session-id={self._session_id[:64]}",
            f"--focus={(focus or '')[:250]}",
        ]

    def _warn(self, warning: str) -> None:
        _log.warning("%s", warning)
        self._last_summary_error = warning

    def _retry_after_growth(self, tokens: int) -> None:
        """Without this, a history that cannot shrink would be rewritten, and lose its prompt cache, in every round."""
        self._retry_above = tokens + self.threshold_tokens // 10

    # The recall tool

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        archiving = os.environ.get("COMPACTD_ARCHIVE", "").lower() in ("1", "true", "yes")
        return [_RECALL_SCHEMA] if archiving else []

    def handle_tool_call(self, name: str, args: dict[str, Any], **kwargs: Any) -> str:
        if name != _RECALL:
            return json.dumps({"error": f"unknown tool {name}"})
        try:
            offset = int(args.get("offset") or 0)
            # One character more than a page shows whether another follows.
            text = publisher.recall([f"--offset={offset}", f"--limit={_PAGE + 1}", "--", str(args["ref"])])
        except Exception as error:  # the model can act on an error, but not on a crash
            return json.dumps({"error": str(error)})
        more = {"next_offset": offset + _PAGE} if len(text) > _PAGE else {}
        return json.dumps({"content": text[:_PAGE], **more}, ensure_ascii=False)
