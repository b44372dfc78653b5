"""A Hermes Agent context engine that runs compactd's publisher.

COMPACTD_PUBLISHER names the binary if it is not on PATH. The publisher reads
its other settings, such as NATS_URL and COMPACTD_LLM_MODEL, from the environment.

Users install this one file, so it has sections in the place of modules: the engine,
sizes, the publisher, the rows that Hermes expects, and Hermes's internals.
"""

from __future__ import annotations

import importlib
import json
import logging
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from agent.context_engine import ContextEngine
from agent.model_metadata import estimate_messages_tokens_rough

Message = dict[str, Any]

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
        self.threshold_tokens = min(self.threshold_tokens, _configured_threshold() or self.threshold_tokens)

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
            size = _measure(rows, self.last_real_prompt_tokens, current_tokens or 0, self.threshold_tokens)
            outcome = _compact(rows, self._arguments(size, focus_topic))
            if outcome.rows == rows:
                raise PublisherError("; ".join(outcome.warnings(0)) or "there is nothing to remove")
            compacted = _with_newest_todos(_with_handoff_apart(outcome.rows), rows)
        except Exception as error:  # no failure here may end the agent's turn
            self._last_compress_aborted = True
            self._warn(f"compactd could not compact: {error}")
            self._retry_after_growth(max(current_tokens or 0, self.last_real_prompt_tokens))
            return messages

        _log.info("compactd %s", outcome.description())
        if warnings := outcome.warnings(self.threshold_tokens):
            self._warn("; ".join(warnings))
        _forget_what_was_read()
        self._retry_after_growth(outcome.report["tokens_after"])
        self.last_real_prompt_tokens = 0
        self._last_compression_made_progress = True
        self.compression_count += 1
        return compacted

    def _arguments(self, size: _Size, focus: str | None) -> list[str]:
        threshold, target = _goal(size, self.threshold_tokens)
        return [
            "--format=chat",
            "--snapshot=off",  # Hermes writes its own
            *(["--rule=off"] if _has_skill_safety_rule() else []),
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
            text = _recall([f"--offset={offset}", f"--limit={_PAGE + 1}", "--", str(args["ref"])])
        except Exception as error:  # the model can act on an error, but not on a crash
            return json.dumps({"error": str(error)})
        more = {"next_offset": offset + _PAGE} if len(text) > _PAGE else {}
        return json.dumps({"content": text[:_PAGE], **more}, ensure_ascii=False)


# Sizes

# Shares of the room that the history had, in percent. A summary is written if the pre-pass leaves
# more than the first, so each compaction frees enough to put off the next.
_THRESHOLD_SHARE = 70
_TARGET_SHARE = 40


@dataclass(frozen=True)
class _Size:
    """A conversation's size in tokens, with the system prompt and the tools, which the engine never sees."""

    whole: int
    # The prompt that led to the model's last reply.
    last_prompt: int
    # The system prompt and the tools alone.
    overhead: int


def _measure(rows: list[Message], providers_count: int, hosts_count: int, host_threshold: int) -> _Size:
    """The provider's count is of the last prompt, and is 0 if there is none. Hermes's is of the whole."""
    last_reply = max((index for index, row in enumerate(rows) if row["role"] == "assistant"), default=len(rows))
    history = estimate_messages_tokens_rough(rows)
    newest = estimate_messages_tokens_rough(rows[last_reply:])
    last_prompt = providers_count or max(hosts_count, history) - newest
    whole = last_prompt + newest
    # Beyond a third of the threshold, the difference is more likely the model's tokenizer.
    overhead = min(max(0, whole - history), host_threshold // 3)
    return _Size(whole, last_prompt, overhead)


def _goal(size: _Size, host_threshold: int) -> tuple[int, int]:
    """Returns the event's threshold and target."""
    room = min(size.whole, host_threshold or size.whole) - size.overhead
    threshold = size.overhead + room * _THRESHOLD_SHARE // 100
    target = int(os.environ.get("COMPACTD_TARGET") or size.overhead + room * _TARGET_SHARE // 100)
    return threshold, min(target, threshold * 9 // 10)


# The publisher

_PATIENCE = 110.0  # seconds for a whole compaction; Hermes allows 120
_FLEET_SHARE = 0.7  # of that time; the rest is for a local run if the fleet does not answer
_LOCALLY = "--nats="

# The publisher's exit codes.
_BAD_INPUT = 2
_OVER_THRESHOLD = 3  # the output is written, but is not small enough


class PublisherError(Exception):
    """The publisher gave no output that can be used."""


class _BadInputError(PublisherError):
    """The publisher refused its input or its settings, which a local run would not mend."""


@dataclass(frozen=True)
class _Outcome:
    rows: list[Message]
    # The result's other fields, as in docs/protocol.md.
    report: dict[str, Any]
    # Why the fleet was not used, if there is one.
    fleet_error: str = ""

    def description(self) -> str:
        report = self.report
        return (
            f"compacted {report['tokens_before']} tokens to {report['tokens_after']} ({report['status']}); "
            f"steps: {self._steps()}; skills pruned: {self._skills('pruned')}; "
            f"skills protected: {self._skills('available')}; LLM calls: {report.get('llm_calls', 0)}"
        )

    def warnings(self, allowed_tokens: int) -> list[str]:
        warnings = []
        if self.fleet_error:
            warnings.append(f"the compactd fleet failed ({self.fleet_error}), so compactd ran on this machine")
        if self.report.get("reason") and self.report["tokens_after"] > allowed_tokens:
            warnings.append(f"the conversation is still too large ({self.report['reason']})")
        return warnings

    def _steps(self) -> str:
        """Names the phases that removed something, with the tokens that each saved."""
        steps = []
        tokens = self.report["tokens_before"]
        for phase in self.report.get("phases") or []:
            if phase["tokens_after"] < tokens:
                steps.append(f"{phase['name']} -{tokens - phase['tokens_after']}")
            tokens = phase["tokens_after"]
        return ", ".join(steps) or "none"

    def _skills(self, state: str) -> str:
        skills = [skill for skill in self.report.get("skills") or [] if skill["state"] == state]
        return ", ".join(f"{skill['name']}/{skill.get('file', '')}".rstrip("/") for skill in skills) or "none"


def _has_fleet() -> bool:
    return bool(os.environ.get("COMPACTD_NATS") or os.environ.get("NATS_URL"))


def _compact(rows: list[Message], arguments: list[str]) -> _Outcome:
    if not _has_fleet():
        return _Outcome(*_compact_once(rows, arguments, _PATIENCE))
    deadline = time.monotonic() + _PATIENCE
    try:
        return _Outcome(*_compact_once(rows, arguments, _PATIENCE * _FLEET_SHARE))
    except _BadInputError:
        raise
    except PublisherError as error:
        fleet_error = str(error)
    try:
        return _Outcome(*_compact_once(rows, [*arguments, _LOCALLY], deadline - time.monotonic()), fleet_error)
    except PublisherError as error:
        raise PublisherError(f"the fleet failed ({fleet_error}), and so did a local run ({error})") from error


def _compact_once(rows: list[Message], arguments: list[str], seconds: float) -> tuple[list[Message], dict[str, Any]]:
    # The summary is given up first, which leaves time to return the pre-pass's output. Then the wait for a result is.
    limits = [f"--deadline={seconds * 0.85:.1f}s", f"--timeout={seconds * 0.95:.1f}s"]
    with tempfile.TemporaryDirectory(prefix="compactd-") as folder:
        report = Path(folder, "report.json")
        command = ["compact", "-", "--out=-", f"--report={report}", *limits, *arguments]
        compacted = json.loads(_publisher(command, json.dumps(rows).encode(), seconds))
        if not isinstance(compacted, list) or not compacted:
            raise PublisherError("its output is not a list of messages")
        return compacted, json.loads(report.read_bytes())


def _recall(arguments: list[str]) -> str:
    try:
        text = _publisher(["recall", *arguments], b"", _PATIENCE / 2)
    except PublisherError as fleet_error:
        if not _has_fleet():
            raise
        try:  # what was compacted while the fleet was down is in the local archive
            text = _publisher(["recall", _LOCALLY, *arguments], b"", _PATIENCE / 2)
        except PublisherError:
            raise fleet_error from None
    return text.decode(errors="replace")


def _publisher(arguments: list[str], stdin: bytes, seconds: float) -> bytes:
    command = [os.environ.get("COMPACTD_PUBLISHER", "publisher"), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise PublisherError(f"no result after {seconds:.0f} seconds") from None
    except FileNotFoundError:
        raise _BadInputError(f"{command[0]} was not found; put it on PATH, or set COMPACTD_PUBLISHER") from None
    if done.returncode in (0, _OVER_THRESHOLD):
        return done.stdout
    why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    raise _BadInputError(why) if done.returncode == _BAD_INPUT else PublisherError(why)


# The rows that Hermes expects

_HANDOFF_START = "[CONTEXT SUMMARY]:"
_HANDOFF_END = "\n[END OF CONTEXT SUMMARY]"
_IS_HANDOFF = "_compressed_summary"
_TODO_TOOLS = ("todo", "todo_list")


def _with_handoff_apart(rows: list[Message]) -> list[Message]:
    """Gives the handoff a row of its own, where compactd has put it in front of the user's words.

    Hermes takes a row that starts with a handoff for no request, and would insert the request a second time.
    """
    index = next((index for index, row in enumerate(rows) if row["role"] == "user"), None)
    if index is None:
        return rows
    row = rows[index]
    handoff, rest = _cut_handoff(row.get("content"))
    if not handoff:
        return rows
    apart: list[Message] = [{"role": "user", "content": handoff, _IS_HANDOFF: True}]
    if rest:
        apart.append({key: value for key, value in row.items() if key != _IS_HANDOFF} | {"content": rest})
    return rows[:index] + apart + rows[index + 1 :]


def _cut_handoff(content: Any) -> tuple[str, Any]:
    """Returns the handoff that opens a text or a list of parts, if one does, and what follows it."""
    if isinstance(content, list) and content:
        handoff, rest = _cut_handoff(content[0].get("text"))
        return handoff, ([content[0] | {"text": rest}] if rest else []) + content[1:]
    if isinstance(content, str) and content.startswith(_HANDOFF_START):
        start, end, rest = content.partition(_HANDOFF_END)
        return start + end, rest.removeprefix("\n\n")
    return "", content


def _with_newest_todos(compacted: list[Message], original: list[Message]) -> list[Message]:
    """Puts back the newest todo list, if it has been pruned, folded or summarized.

    A resumed session takes its todos from the newest result that it can read. With
    none it has no todos, and with an older one it takes up tasks that were cancelled.
    """
    lists = [(index, call) for index, call in _todo_results(original) if _holds_todos(original[index])]
    if not lists:
        return compacted
    index, call = lists[-1]
    result = original[index]
    for at, kept_call in reversed(_todo_results(compacted)):
        if _holds_todos(compacted[at]):
            if compacted[at]["content"] == result["content"]:
                return compacted
            break
        if kept_call["id"] == call["id"]:
            return [*compacted[:at], result, *compacted[at + 1 :]]
    at = _place_after(original[:index], original[index:], compacted)
    return [*compacted[:at], {"role": "assistant", "content": "", "tool_calls": [call]}, result, *compacted[at:]]


def _todo_results(rows: list[Message]) -> list[tuple[int, Message]]:
    """Returns the index of each row that answers a todo call, with that call."""
    results = []
    calls: dict[str, Message] = {}
    for index, row in enumerate(rows):
        if row["role"] != "tool":
            calls = {call.get("id"): call for call in row.get("tool_calls") or []}
        elif (call := calls.get(row["tool_call_id"])) and call["function"]["name"] in _TODO_TOOLS:
            results.append((index, call))
    return results


def _holds_todos(result: Message) -> bool:
    try:
        return isinstance(json.loads(result["content"])["todos"], list)
    except (ValueError, LookupError, TypeError):
        return False


def _place_after(earlier: list[Message], later: list[Message], compacted: list[Message]) -> int:
    """Returns where a round belongs in the compacted rows, given the original rows on each side of it."""
    earlier_calls = {row.get("tool_call_id") for row in earlier}

    def is_earlier(row: Message) -> bool:
        if row["role"] == "tool":
            return row["tool_call_id"] in earlier_calls
        return row["role"] == "user" and _is_said_in(earlier, row) and not _is_said_in(later, row)

    # The first row is the handoff or the first request, and nothing may come before it.
    at = 1 + max((index for index, row in enumerate(compacted) if is_earlier(row)), default=0)
    while at < len(compacted) and compacted[at]["role"] == "tool":
        at += 1
    return at


def _is_said_in(rows: list[Message], said: Message) -> bool:
    # Hermes joins user rows that stand together, so the words may be only a part of their original row.
    return any(row["role"] == "user" and str(said["content"]) in str(row["content"]) for row in rows)


# Hermes's internals, any of which a version may lack


def _internal(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def _configured_threshold() -> int | None:
    """Returns compression.threshold_tokens, which Hermes passes only to its own engine."""
    load_config = _internal("hermes_cli.config", "load_config")
    section = load_config().get("compression") if load_config else None
    value = section.get("threshold_tokens") if isinstance(section, dict) else None
    if not value:
        return None
    if not str(value).isdecimal():
        _log.warning("compression.threshold_tokens is %r, which is no number of tokens; it is ignored", value)
        return None
    return int(value)


def _has_skill_safety_rule() -> bool:
    """Whether Hermes's system prompt has the rule already, as it does from 0.20."""
    return "Skill Safety Rule" in str(_internal("agent.prompt_builder", "SKILLS_GUIDANCE"))


def _forget_what_was_read() -> None:
    """Stops Hermes from answering "unchanged" when the model asks again for a file or a skill that has been pruned.

    Hermes does so itself, but after /compress for the wrong task. The engine is not told
    the right one, so it clears them all: at worst another session gets a file's text twice.
    """
    for module, name in [("tools.file_tools", "reset_file_dedup"), ("tools.skills_tool", "reset_skill_view_dedup")]:
        try:
            if reset := _internal(module, name):
                reset(None)
        except Exception as error:  # the compaction is still worth having
            _log.warning("compactd could not call %s, so a pruned text may not load again: %s", name, error)
