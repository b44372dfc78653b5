"""Resumes an agent from what `publisher batch --as session` wrote. The agent talks to the provider with no gateway."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import project
from drivers import CLAUDE_CODE, CODEX, PI, Driver
from provider import Prompt, Provider
from sandbox import Sandbox, expect
from scenario import Turn
from script import Move, Script
from session import play

# On a resume, each agent is set to compact by itself at about this size. The full history is above it and the short
# one is below, so the agent's own compactor runs if it finds the old usage.
OWN_LIMIT = 70_000
LOGS_IN_A_TURN = 14


@dataclass(frozen=True)
class Agent:
    driver: Driver
    # Where it keeps its sessions, below the home folder.
    sessions: str
    # Points it at a provider, gives it a limit for its own compactor, and returns its command.
    set_up: Callable[[Sandbox, str, int], list[str]]

    @property
    def name(self) -> str:
        return self.driver.name

    @property
    def version(self) -> list[str]:
        return self.driver.version


def _claude_code(sandbox: Sandbox, url: str, limit: int) -> list[str]:
    reserved = 33_000
    sandbox.environment |= {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(limit + reserved)}
    return ["claude"]


def _codex(_: Sandbox, url: str, limit: int) -> list[str]:
    return ["codex", "-c", f'openai_base_url="{url}/v1"', "-c", f"model_auto_compact_token_limit={limit}"]


def _pi(sandbox: Sandbox, url: str, limit: int) -> list[str]:
    window = 200_000
    folder = sandbox.home / ".pi/agent"
    project.write(folder / "models.json", json.dumps({"providers": {"anthropic": {"baseUrl": url}}}))
    project.write(folder / "settings.json", json.dumps({"compaction": {"reserveTokens": window - limit}}))
    return ["pi"]


AGENTS = [
    Agent(CLAUDE_CODE, ".claude/projects", _claude_code),
    Agent(CODEX, ".codex/sessions", _codex),
    Agent(PI, ".pi/agent/sessions", _pi),
]


def run(agent: Agent, sandbox: Sandbox) -> str:
    driver = agent.driver
    project.create(sandbox.project, driver.rule_file, driver.skills_folder)
    sandbox.environment |= driver.environment
    for path, text in driver.files.items():
        project.write(sandbox.home / path, text)
    script = Script()
    seen = []
    with Provider(script, window=200_000) as provider:

        def take_turn(request: str, calls: list[Move], limit: int) -> list[Prompt]:
            before = len(script.steps)
            command = agent.set_up(sandbox, provider.url, limit) + (driver.resume if before else driver.start)
            play([Turn(request, "", calls)], lambda _, __: sandbox.run(command, request), script, provider, sandbox)
            return [step.prompt for step in script.steps[before:]]

        for number, compact in enumerate([_prune_into_a_folder, _fold_in_place]):
            logs = range(number * LOGS_IN_A_TURN, (number + 1) * LOGS_IN_A_TURN)
            reads = [driver.shell(f"cat {project.log_name(log)}") for log in logs]
            full = take_turn(f"Audit part {number}.", [driver.load_skill, *reads], 180_000)[-1]
            expect(full.tokens > OWN_LIMIT, f"the full history has only {full.tokens} tokens")

            [session] = (sandbox.home / agent.sessions).rglob("*.jsonl")
            old = session.read_bytes()
            compact(sandbox, sandbox.home / agent.sessions, session)
            expect(session.read_bytes().startswith(old), "a byte of the session has changed")

            asides = len(script.asides)
            short = take_turn(f"List the logs of part {number}.", [driver.shell("ls logs")], OWN_LIMIT)[0]
            expect(len(script.asides) == asides, "the agent's own compactor ran")
            _check_history(script.steps[0].prompt, full, short)
            seen.append(f"{full.tokens} to {short.tokens} tokens")
        expect("## Earlier Work" in short.text, "the handoff did not arrive")
    return f"from a folder: {seen[0]}; then in place: {seen[1]}; nothing twice"


def _batch(sandbox: Sandbox, sessions: Path, *flags: str) -> None:
    code = sandbox.run(["publisher", "batch", str(sessions), "--as", "session", *flags])
    expect(code in (0, 3), f"the batch ended with exit code {code}")


def _prune_into_a_folder(sandbox: Sandbox, sessions: Path, session: Path) -> None:
    out = sandbox.folder / "compacted"
    _batch(sandbox, sessions, "--out", str(out), "--threshold", "40000")
    session.write_bytes((out / session.relative_to(sessions)).read_bytes())


def _fold_in_place(sandbox: Sandbox, sessions: Path, session: Path) -> None:
    """No history fits under this threshold, so a second run has every reason to try again."""
    flags = ["--in-place", "--min-idle", "0", "--threshold", "1500"]
    _batch(sandbox, sessions, *flags)
    once = session.read_bytes()
    _batch(sandbox, sessions, *flags)
    expect(session.read_bytes() == once, "a second run changed the session")


def _check_history(first: Prompt, full: Prompt, short: Prompt) -> None:
    expect(short.tokens < full.tokens / 2, f"it resumed with {short.tokens} of {full.tokens} tokens")
    expect("Audit part 0." in short.text, "the first request is gone")
    expect(f"after {LOGS_IN_A_TURN + 1} calls" in short.text, "the last reply is gone")
    expect(short.text.count(project.RULE) == 1, f"the project's rule came {short.text.count(project.RULE)} times")
    # The first prompt is all instructions and tools, apart from a short request.
    now = Counter(short.text.splitlines())
    for line, times in Counter(first.text.splitlines()).items():
        if line.startswith("x-anthropic-billing-header"):  # it has a hash of the first message
            continue
        expect(len(line) < 60 or now[line] == times, f"{line[:60]!r} came {now[line]} times, not {times}")
