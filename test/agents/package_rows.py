"""Runs a LangChain agent and an Agents SDK agent on the installed Python package, with no gateway."""

import os
import re
from dataclasses import replace
from pathlib import Path

import project
import scenario
import searches
from checks import check_search, check_session
from drivers import DRIVERS, Driver
from provider import Provider
from sandbox import Sandbox, expect
from script import Script, summarize
from session import play
from worker import running_worker

_LIBRARIES = {agent.name: agent for agent in DRIVERS}
AGENTS = [
    replace(_LIBRARIES["LangChain"], name="LangChain middleware", program="langchain_package_agent.py"),
    replace(_LIBRARIES["OpenAI Agents SDK"], name="Agents SDK hook", program="openai_package_agent.py"),
]


def run(agent: Driver, sandbox: Sandbox) -> str:
    project.create(sandbox.project, agent.rule_file, agent.skills_folder)
    command = [f"{os.environ['AGENTS_PACKAGE']}/bin/python", f"{Path(__file__).parent}/programs/{agent.program}"]
    script = Script()
    with (
        Provider(script) as provider,
        Provider(summarize) as summarizer,
        running_worker(sandbox, f"--llm-base-url={summarizer.url}", "--llm-model=scripted"),
    ):
        sandbox.environment |= agent.environment | {"OPENAI_BASE_URL": provider.url}
        turns = scenario.turns_with_search(agent, searches.in_archive)
        play(turns, lambda _, turn: sandbox.run(command, turn.message), script, provider, sandbox)
    log = sandbox.log.read_text()
    expect("goes on without compaction" not in log, "a job failed")
    seen = check_session(agent, script, len(re.findall(r"^INFO:compactd:compacted: ", log, re.MULTILINE)))
    check_search(script)
    return f"{seen}; recall: by its tool"
