"""Runs the publisher binary, on the fleet if there is one, and on this machine if that fails."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .rows import Message

_PATIENCE = 110.0  # seconds for a whole compaction; Hermes allows 120
_FLEET_PATIENCE = 100.0  # the rest is for a local run if the fleet does not answer
_LOCALLY = "--nats="

# The publisher's exit codes.
_BAD_INPUT = 2
_OVER_THRESHOLD = 3  # the output is written, but is not small enough


class PublisherError(Exception):
    """The publisher gave no output that can be used."""


class _BadInputError(PublisherError):
    """The publisher refused its input or its settings, which a local run would not mend."""


@dataclass(frozen=True)
class Outcome:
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


def compact(rows: list[Message], arguments: list[str]) -> Outcome:
    if not _has_fleet():
        return Outcome(*_compact_once(rows, arguments, _PATIENCE))
    deadline = time.monotonic() + _PATIENCE
    try:
        return Outcome(*_compact_once(rows, arguments, _FLEET_PATIENCE))
    except _BadInputError:
        raise
    except PublisherError as error:
        fleet_error = str(error)
    try:
        return Outcome(*_compact_once(rows, [*arguments, _LOCALLY], deadline - time.monotonic()), fleet_error)
    except PublisherError as error:
        raise PublisherError(f"the fleet failed ({fleet_error}), and so did a local run ({error})") from error


def _compact_once(rows: list[Message], arguments: list[str], seconds: float) -> tuple[list[Message], dict[str, Any]]:
    # The summary is given up first, which leaves time to return the pre-pass's output. Then the wait for a result is.
    deadline = max(seconds - 5, seconds * 0.5)
    timeout = max(seconds - 2, seconds * 0.8)
    limits = [f"--deadline={deadline:.1f}s", f"--timeout={timeout:.1f}s"]
    with tempfile.TemporaryDirectory(prefix="compactd-") as folder:
        report = Path(folder, "report.json")
        command = ["compact", "-", "--out=-", f"--report={report}", *limits, *arguments]
        compacted = json.loads(_publisher(command, json.dumps(rows).encode(), seconds))
        if not isinstance(compacted, list) or not compacted:
            raise PublisherError("its output is not a list of messages")
        return compacted, json.loads(report.read_bytes())


def recall(arguments: list[str]) -> str:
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
