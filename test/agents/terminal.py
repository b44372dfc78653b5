"""Terminals under tmux, for programs that draw a screen."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sandbox import Failure, Sandbox


@contextlib.contextmanager
def tmux_server(sandbox: Sandbox) -> Iterator[None]:
    """Daemons leave their process group, but not a PID namespace, so they too end with the block."""
    namespace = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with sandbox.running([*namespace, *_tmux(sandbox), "-f", "/dev/null", "-D"]):
        if not _eventually((sandbox.folder / "tmux").exists):
            raise Failure("tmux did not start")
        yield


def _tmux(sandbox: Sandbox) -> list[str]:
    return ["tmux", "-S", str(sandbox.folder / "tmux")]


def _eventually(holds: Callable[[], object], seconds: float = 90) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if holds():
            return True
        time.sleep(0.3)
    return False


@dataclass(frozen=True)
class Terminal:
    sandbox: Sandbox
    name: str

    def open(self, folder: Path) -> None:
        self._tell("new-session", "-d", "-s", self.name, "-x", "200", "-y", "50", "-c", str(folder), "bash", "--norc")

    def enter(self, line: str) -> None:
        self._tell("send-keys", "-t", self._pane, "-l", line)
        self.wait_for(line)
        time.sleep(0.7)  # agents take an Enter that follows at once for part of a paste
        self._tell("send-keys", "-t", self._pane, "Enter")

    def screen(self) -> str:
        return self._tell("capture-pane", "-p", "-J", "-t", self._pane)

    def wait_for(self, text: str) -> None:
        self.wait_until(lambda: text in self.screen(), f"{text!r} did not appear")

    def wait_until(self, holds: Callable[[], object], otherwise: str) -> None:
        if not _eventually(holds):
            (self.sandbox.folder / f"screen-{self.name}.txt").write_text(self.screen())
            raise Failure(f"in the {self.name} terminal, {otherwise}")

    @property
    def _pane(self) -> str:
        """Without the colon, tmux takes a name such as "left" for a place on the screen."""
        return f"{self.name}:"

    def _tell(self, *command: str) -> str:
        words = [*_tmux(self.sandbox), *command]
        return subprocess.check_output(words, env=self.sandbox.environment, text=True, timeout=30)
