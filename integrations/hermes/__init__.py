"""A Hermes Agent context engine that runs compactd's publisher.

COMPACTD_PUBLISHER names the binary if it is not on PATH. The publisher reads
its other settings, such as NATS_URL and COMPACTD_LLM_MODEL, from the environment.
"""

from __future__ import annotations

import json
import logging
import os
import subprocess
import time
from typing import Any, Protocol

from agent.context_engine import ContextEngine

Message = dict[str, Any]

_log = logging.getLogger(__name__)

_PATIENCE = 110.0  # seconds; the host allows 120
_OVER_THRESHOLD = 3  # the exit code of an output that is smaller, but not small enough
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


class PublisherError(Exception):
    """The publisher ran, and refused."""


def _publisher(arguments: list[str], stdin: bytes, deadline: float) -> bytes:
    command = [os.environ.get("COMPACTD_PUBLISHER", "publisher"), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=deadline - time.monotonic(), check=False)
    why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode == _OVER_THRESHOLD:
        _log.warning("compactd could not make the conversation fit: %s", why)
    elif done.returncode != 0:
        raise PublisherError(why)
    return done.stdout


def _estimate(rows: list[Message], deadline: float) -> int:
    # A replay measures prompts, so a last reply counts only once a user row follows it.
    prompt = json.dumps([*rows, {"role": "user", "content": ""}]).encode()
    replay = _publisher(["replay", "-", "--json", f"--threshold={2**31 - 1}"], prompt, deadline)
    return int(json.loads(replay)["uncompacted_peak_tokens"])


class CompactdEngine(ContextEngine):
    """Holds only plain values, since the host deep-copies it."""

    def __init__(self) -> None:
        super().__init__()
        self._session_id = ""

    @property
    def name(self) -> str:
        return "compactd"

    def on_session_start(self, session_id: str, **kwargs: Any) -> None:
        self._session_id = session_id

    def update_from_response(self, usage: dict[str, Any]) -> None:
        self.last_prompt_tokens = usage.get("prompt_tokens") or 0
        self.last_completion_tokens = usage.get("completion_tokens") or 0
        self.last_total_tokens = usage.get("total_tokens") or 0

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        tokens = self.last_prompt_tokens if prompt_tokens is None else prompt_tokens
        return 0 < self.threshold_tokens < tokens

    def compress(
        self,
        messages: list[Message],
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
        **kwargs: Any,
    ) -> list[Message]:
        """Returns the compacted messages, or the input itself if anything goes wrong."""
        try:
            rows = [{key: value for key, value in row.items() if key != "_db_persisted"} for row in messages]
            compacted = self._compact(rows, max(0, current_tokens or self.last_prompt_tokens), focus_topic, force)
        except Exception as error:  # no failure here may end the agent's turn
            _log.warning("compactd left the conversation as it is: %s", error)
            return messages
        if compacted == rows:
            return messages
        self.compression_count += 1
        return compacted

    def _compact(self, rows: list[Message], reported: int, focus: str | None, force: bool) -> list[Message]:
        deadline, body = time.monotonic() + _PATIENCE, json.dumps(rows).encode()
        estimate = _estimate(rows, deadline)
        threshold, size = self.threshold_tokens, max(reported, estimate)
        if force and not 0 < threshold < size:
            threshold = size * 3 // 4
        # The host's count includes its system prompt and tools. Beyond a quarter
        # of the threshold, the difference is more likely the model's tokenizer.
        overhead = min(max(0, reported - estimate), threshold // 4)
        output = _publisher(
            [
                *("compact", "-", "--out=-", "--format=chat"),
                "--snapshot=off",  # the host writes its own
                f"--threshold={threshold}",
                f"--reported-tokens={reported}",
                f"--overhead-tokens={overhead}",
                f"--deadline={_PATIENCE - 15}s",
                f"--session-id={self._session_id[:64]}",
                f"--focus={(focus or '')[:250]}",
            ],
            body,
            deadline,
        )
        compacted = json.loads(output)
        if not isinstance(compacted, list) or not compacted:
            raise PublisherError("its output is not a list of messages")
        return compacted

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        archiving = os.environ.get("COMPACTD_ARCHIVE", "").lower() in ("1", "true", "yes")
        return [_RECALL_SCHEMA] if archiving else []

    def handle_tool_call(self, name: str, args: dict[str, Any], **kwargs: Any) -> str:
        if name != _RECALL:
            return json.dumps({"error": f"unknown tool {name}"})
        try:
            offset = int(args.get("offset") or 0)
            # One character more than a page shows whether another follows.
            recall = ["recall", f"--offset={offset}", f"--limit={_PAGE + 1}", "--", str(args["ref"])]
            text = _publisher(recall, b"", time.monotonic() + _PATIENCE).decode(errors="replace")
        except Exception as error:  # the model can act on an error, but not on a crash
            return json.dumps({"error": str(error)})
        more = {"next_offset": offset + _PAGE} if len(text) > _PAGE else {}
        return json.dumps({"content": text[:_PAGE], **more}, ensure_ascii=False)


class _Host(Protocol):
    def register_context_engine(self, engine: ContextEngine) -> None: ...


def register(ctx: _Host) -> None:
    ctx.register_context_engine(CompactdEngine())
