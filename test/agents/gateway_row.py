"""Runs one agent through the gateway."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import project
import scenario
import searches
from checks import check_own_compaction, check_search, check_session, check_summary_requests
from drivers import Driver
from provider import Prompt, Provider, Reply
from provider.server import WINDOW
from sandbox import Sandbox, expect, lines_in_manual, wait_until_ready
from script import Script, summarize
from session import play

# Takes a model and its window. Inside the block, the agent's set-up reaches the provider that serves them.
Serve = Callable[[Callable[[Prompt], Reply], int], contextlib.AbstractContextManager[Provider]]


def _prepare(agent: Driver, sandbox: Sandbox) -> None:
    project.create(sandbox.project, agent.rule_file, agent.skills_folder)
    sandbox.environment |= agent.environment
    for path, text in agent.files.items():
        project.write(sandbox.home / path, text)
    if agent.program:
        program = Path(__file__).parent / "programs" / agent.program
        project.write(sandbox.project / f"agent{program.suffix}", program.read_text())
        (sandbox.project / "node_modules").symlink_to(os.environ["AGENTS_NODE_MODULES"])


def run(agent: Driver, sandbox: Sandbox, serve: Serve | None = None) -> str:
    serve = serve or partial(_serve, agent, sandbox)
    _prepare(agent, sandbox)
    script = Script()
    turns = scenario.turns_with_search(agent, partial(searches.as_offered, agent))
    with Provider(summarize) as summarizer:
        sandbox.environment["COMPACTD_LOG_LEVEL"] = "info"
        if agent.has_fleet_model:
            sandbox.environment |= {"COMPACTD_LLM_BASE_URL": summarizer.url, "COMPACTD_LLM_MODEL": "scripted"}
        with serve(script, WINDOW) as provider:
            play(turns, partial(_start, agent, sandbox), script, provider, sandbox)
    compactions = len(re.findall(r"\bmsg=compacted ", sandbox.log.read_text()))
    seen = [check_session(agent, script, compactions)]
    check_search(script)
    seen.append(f"recall: by {'MCP' if agent.mcp else 'shell'}")
    if agent.has_fleet_model:
        expect(not script.summaries, "the agent's model was asked for a summary, though the fleet has one")
    elif agent.has_subscription:
        seen.append("no request of the gateway's own")
    else:
        seen.append(check_summary_requests(script, compactions))
    if agent.compact:
        logs = sum("cat logs/" in str(step.reply.call) for step in script.steps)
        check_own_compaction(_compact(agent, sandbox, serve, *agent.compact), logs)
        seen.append("its own compactor gets the whole history")
    return "; ".join(seen)


def _compact(agent: Driver, sandbox: Sandbox, serve: Serve, arguments: list[str], request: str) -> list[Prompt]:
    """Makes the agent's own compactor run, on a model that has room for the whole history. Returns the prompts."""
    script = Script()
    with serve(script, 1_000_000) as provider:
        code = _run_agent(agent, sandbox, arguments, request)
    expect(not provider.refused, f"the provider refused its compactor: {[reason for reason, _ in provider.refused]}")
    expect(code == 0, f"its own compaction ended with exit code {code}")
    return script.asides


@contextlib.contextmanager
def _serve(agent: Driver, sandbox: Sandbox, model: Callable[[Prompt], Reply], window: int) -> Iterator[Provider]:
    with Provider(model, window) as provider:
        sandbox.environment["COMPACTD_UPSTREAM"] = provider.url
        with _server(sandbox) if agent.needs_server else contextlib.nullcontext():
            yield provider


@contextlib.contextmanager
def _server(sandbox: Sandbox) -> Iterator[None]:
    with sandbox.running(["bash", "-ec", lines_in_manual("Through the gateway")]) as gateway:
        wait_until_ready("http://127.0.0.1:9465/readyz", gateway)
        yield


def _start(agent: Driver, sandbox: Sandbox, number: int, turn: scenario.Turn) -> int:
    arguments = agent.resume if number else agent.start
    if turn.request == scenario.SEARCH_REQUEST:
        arguments = agent.resume_unprivileged or arguments
    return _run_agent(agent, sandbox, arguments, turn.message)


def _run_agent(agent: Driver, sandbox: Sandbox, arguments: list[str], request: str) -> int:
    # The set-up ends with the agent's command, which takes the arguments.
    command = ["bash", "-ec", lines_in_manual(agent.heading or agent.name) + ' "$@"', "-"]
    return sandbox.run(command + arguments, stdin=request)
