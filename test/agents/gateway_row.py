"""Runs one agent through the gateway."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import project
import scenario
from checks import check_session
from drivers import Driver
from provider import Provider
from sandbox import Sandbox, lines_in_manual, wait_until_ready
from script import Script, summarize
from session import play


def _prepare(agent: Driver, sandbox: Sandbox) -> None:
    project.create(sandbox.project, agent.rule_file, agent.skills_folder)
    sandbox.environment |= agent.environment
    for path, text in agent.files.items():
        project.write(sandbox.home / path, text)
    if agent.program:
        program = Path(__file__).parent / "programs" / agent.program
        project.write(sandbox.project / f"agent{program.suffix}", program.read_text())
        (sandbox.project / "node_modules").symlink_to(os.environ["AGENTS_NODE_MODULES"])


def run(agent: Driver, sandbox: Sandbox) -> str:
    _prepare(agent, sandbox)
    script = Script()
    with Provider(script) as provider, Provider(summarize) as summarizer:
        sandbox.environment |= {
            "COMPACTD_UPSTREAM": provider.url,
            "COMPACTD_LLM_BASE_URL": summarizer.url,
            "COMPACTD_LLM_MODEL": "scripted",
            "COMPACTD_LOG_LEVEL": "info",
        }
        with _server(sandbox) if agent.needs_server else contextlib.nullcontext():
            play(scenario.turns(agent), partial(_start, agent, sandbox), script, provider, sandbox)
    compactions = len(re.findall(r"\bmsg=compacted ", sandbox.log.read_text()))
    return check_session(agent, script, compactions)


@contextlib.contextmanager
def _server(sandbox: Sandbox) -> Iterator[None]:
    with sandbox.running(["bash", "-ec", lines_in_manual("Through the gateway")]) as gateway:
        wait_until_ready("http://127.0.0.1:9465/readyz", gateway)
        yield


def _start(agent: Driver, sandbox: Sandbox, number: int, turn: scenario.Turn) -> int:
    # The set-up ends with the agent's command, which takes the arguments.
    command = ["bash", "-ec", lines_in_manual(agent.heading or agent.name) + ' "$@"', "-"]
    return sandbox.run(command + (agent.resume if number else agent.start), stdin=turn.message)
