"""Runs one agent through the gateway."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import project
import scenario
from checks import check_session
from drivers import Driver
from provider import Provider
from sandbox import Sandbox, expect, lines_in_manual, wait_until_ready
from script import Script, summarize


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
        try:
            with _server(sandbox) if agent.needs_server else contextlib.nullcontext():
                _work(agent, sandbox, script, provider)
        finally:
            _save_requests(sandbox, script, provider)
    compactions = len(re.findall(r"\bmsg=compacted ", sandbox.log.read_text()))
    return check_session(agent, script, compactions)


@contextlib.contextmanager
def _server(sandbox: Sandbox) -> Iterator[None]:
    with sandbox.running(["bash", "-ec", lines_in_manual("Through the gateway")]) as gateway:
        wait_until_ready("http://127.0.0.1:9465/readyz", gateway)
        yield


def _work(agent: Driver, sandbox: Sandbox, script: Script, provider: Provider) -> None:
    # The set-up ends with the agent's command, which takes the arguments.
    command = ["bash", "-ec", lines_in_manual(agent.name) + ' "$@"', "-"]
    for number, turn in enumerate(scenario.turns(agent)):
        script.expect(turn.request, turn.calls)
        code = sandbox.run(command + (agent.resume if number else agent.start), stdin=turn.message)
        expect(not provider.refused, f"the provider refused requests: {[reason for reason, _ in provider.refused]}")
        expect(code == 0, f"turn {number} ended with exit code {code}")
        expect(script.is_finished, f"turn {number} stopped after prompt {len(script.steps) - 1}")


def _save_requests(sandbox: Sandbox, script: Script, provider: Provider) -> None:
    requests = {
        "prompt": [step.prompt.body for step in script.steps],
        "aside": [prompt.body for prompt in script.asides],
        "refused": [body for _, body in provider.refused],
    }
    for kind, bodies in requests.items():
        for number, body in enumerate(bodies):
            project.write(sandbox.folder / "requests" / f"{kind}-{number}.json", json.dumps(body))
