"""Runs the rows that the arguments name, or all of them, and prints the table. Start it with .ci/agents."""

import contextlib
import re
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cloud_rows
import gateway_row
import hermes_row
import llama_row
import nats_row
import package_rows
import resume_row
import terminal_rows
from drivers import DRIVERS
from sandbox import Failure, Sandbox


@dataclass(frozen=True)
class Row:
    name: str
    through: str
    # A command that prints the version of what is being tested.
    version: list[str]
    # Returns what it saw, or raises a Failure.
    run: Callable[[Sandbox], str]


ROWS = [
    *(Row(agent.name, "gateway", agent.version, partial(gateway_row.run, agent)) for agent in DRIVERS),
    *(Row(c.agent.name, "gateway", c.agent.version, partial(cloud_rows.run, c)) for c in cloud_rows.CLOUDS),
    *(
        Row(f"{agent.name} resumed", "batch", agent.version, partial(resume_row.run, agent))
        for agent in resume_row.AGENTS
    ),
    *(Row(t.name, "gateway", t.agent.version, partial(terminal_rows.run, t)) for t in terminal_rows.INTERACTIVE),
    Row(hermes_row.HERMES.name, "plugin", hermes_row.HERMES.version, hermes_row.run),
    Row("Python", "NATS", nats_row.VERSION, nats_row.run),
    *(Row(a.name, "package", a.version, partial(package_rows.run, a)) for a in package_rows.AGENTS),
    Row("llama.cpp", "summarizer", llama_row.VERSION, llama_row.run),
]


def main(names: list[str]) -> int:
    known = [row.name for row in ROWS]
    if unknown := [name for name in names if name not in known]:
        print(f"there is no row {unknown[0]!r}; the rows are: {', '.join(known)}", file=sys.stderr)
        return 2
    folder = Path(tempfile.mkdtemp(prefix="compactd-agents-"))
    table = [_run_row(row, folder) for row in ROWS if row.name in (names or known)]
    _print_table([["Agent", "Version", "Through", "Result", "Seconds", "Seen"], *table])
    if any(line[3] != "pass" for line in table):
        print(f"\nThe output and the requests of each row are in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


def _run_row(row: Row, folder: Path) -> list[str]:
    print(f"running {row.name}", file=sys.stderr, flush=True)
    started = time.monotonic()
    sandbox = Sandbox(folder / row.name.replace(" ", "-"))
    result = "FAIL"
    try:
        seen = row.run(sandbox)
        result = "pass"
    except Failure as failure:
        seen = str(failure)
    except Exception as error:  # the other rows are still worth running
        traceback.print_exc()
        seen = repr(error)
    return [row.name, _version(row, sandbox), row.through, result, f"{time.monotonic() - started:.0f}", seen]


def _version(row: Row, sandbox: Sandbox) -> str:
    sandbox.log = sandbox.folder / "version.log"
    with contextlib.suppress(Failure):  # the row's result is still worth showing
        sandbox.run(["env", *row.version])
    found = re.search(r"\d+\.\d+\.\d+|(?<=version: )\d+", sandbox.log.read_text())
    return found[0] if found else "unknown"


def _print_table(lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
