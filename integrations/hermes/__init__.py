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
from .rows import Message, with_handoff_apart, with_newest_todos, without_stale_flags
from .timing import TimedEngine

_log = logging.getLogger(__name__)

_RECALL = "compactd_recall"
_PAGE = 20_000
_RECALL_SCHEMA = {
    "name": _RECALL,
    "description": "Read back or search the text that was removed when this conversation was compacted.",
    "parameters": {
        "type": "object",
        "properties": {
            "ref": {"type": "string", "description": "The reference after the word recall."},
            "query": {
                "type": "string",
                "description": "To search all earlier turns: a few words, or the number of a call such as #14. "
                "Then ref is the one under Archive.",
            },
            "offset": {"type": "integer", "description": "Characters to skip."},
        },
        "required": ["ref"],
    },
}


class _Host(Protocol):
    def register_context_engine(self, engine: ContextEngine) -> None: ...


def register(ctx: _Host) -> None:
    ctx.register_context_engine(CompactdEngine())


class CompactdEngine(TimedEngine):
    """Holds only plain values, since Hermes deep-copies it."""

    def __init__(self) -> None:
        super().__init__()
        self._session_id = ""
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
        self._start_compaction()
        try:
            rows = without_stale_flags(messages)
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
        self._count_compaction(outcome.report["tokens_after"])
        self._last_compression_made_progress = True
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

    # The recall tool

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        archiving = os.environ.get("COMPACTD_ARCHIVE", "").lower() in ("1", "true", "yes")
        return [_RECALL_SCHEMA] if archiving else []

    def handle_tool_call(self, name: str, args: dict[str, Any], **kwargs: Any) -> str:
        if name != _RECALL:
            return json.dumps({"error": f"unknown tool {name}"})
        try:
            if args.get("query"):
                found = publisher.recall([f"--query={args['query']}", "--", str(args["ref"])])
                return json.dumps({"content": found}, ensure_ascii=False)
            offset = int(args.get("offset") or 0)
            # One character more than a page shows whether another follows.
            text = publisher.recall([f"--offset={offset}", f"--limit={_PAGE + 1}", "--", str(args["ref"])])
        except Exception as error:  # the model can act on an error, but not on a crash
            return json.dumps({"error": str(error)})
        more = {"next_offset": offset + _PAGE} if len(text) > _PAGE else {}
        return json.dumps({"content": text[:_PAGE], **more}, ensure_ascii=False)
