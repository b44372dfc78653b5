"""Runs third-party programs with an empty environment and a scratch home."""

import contextlib
import os
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """Why a row of the table fails."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def lines_in_manual(heading: str) -> str:
    """Returns the first shell block under a heading of docs/agents.md, so that the manual is what gets tested."""
    manual = (REPOSITORY / "docs/agents.md").read_text()
    found = re.search(rf"^#+ {re.escape(heading)}\n(?:(?!^#).)*?^```sh\n(.*?)\n```", manual, re.MULTILINE | re.DOTALL)
    if not found:
        raise Failure(f"docs/agents.md has no set-up for {heading}")
    return found[1]


class Sandbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.project = folder / "project"
        # What all programs have written, in order.
        self.log = folder / "output.log"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.home.mkdir(parents=True)
        self.project.mkdir()

    def run(self, command: list[str], stdin: str = "", seconds: float = 300) -> int:
        """Returns the command's exit code."""
        with self.running(command) as process:
            try:
                process.communicate(stdin.encode(), timeout=seconds)
            except subprocess.TimeoutExpired:
                raise Failure(f"a command did not end in {seconds} seconds") from None
            return process.returncode

    @contextlib.contextmanager
    def running(
        self, command: list[str], environment: dict[str, str] | None = None
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a command, and on leaving the block kills it with all that it has started."""
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self.project,
                env=environment or self.environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def wait_until_ready(url: str, process: subprocess.Popen[bytes], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=seconds):
            return
        time.sleep(0.1)
    raise Failure(f"{url} did not become ready")
