"""Runs Hermes Agent's own command line, with the plugin as its context engine."""

import json
import re
from functools import partial

import project
import scenario
import searches
from checks import check_search, check_session
from drivers import ANY_KEY, Driver
from provider import Call, Prompt, Provider
from sandbox import REPOSITORY, Sandbox, expect, lines_in_manual
from script import Script, summarize
from session import play

_CHAT = ["hermes", "chat", "--quiet", "--yolo"]
HERMES = Driver(
    name="Hermes Agent",
    # `hermes --version` would look for an update.
    version=["sh", "-c", 'basename "$(dirname "$(command -v hermes)")"/../lib/*/site-packages/hermes_agent-*'],
    start=[*_CHAT, "--query"],
    resume=[*_CHAT, "--continue", "--query"],
    shell=lambda command: Call("terminal", {"command": command}),
    load_skill=Call("skill_view", {"name": project.SKILL}),
    open_todos=[Call("todo", {"todos": project.TODO_LIST})],
)
# With no arguments, the tool answers with the list that Hermes has in memory.
_READ_TODOS = Call("todo", {})


def offline_settings(provider_url: str, window: int) -> dict[str, object]:
    """Hermes's config.yaml, with everything off that would download something or ask a model on the side."""
    model = {"provider": "custom", "default": "scripted", "api_key": ANY_KEY}
    return {
        "model": model | {"base_url": f"{provider_url}/v1", "context_length": window},
        "model_catalog": {"enabled": False},
        "curator": {"enabled": False},
        "memory": {"memory_enabled": False, "user_profile_enabled": False},
        "skills": {"creation_nudge_interval": 0},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    }


def run(sandbox: Sandbox) -> str:
    script = Script()
    with Provider(script) as provider, Provider(summarize) as summarizer:
        _prepare(sandbox, provider)
        sandbox.environment |= {"COMPACTD_LLM_BASE_URL": summarizer.url, "COMPACTD_LLM_MODEL": "scripted"}
        sandbox.environment["COMPACTD_ARCHIVE"] = "true"
        turns = scenario.turns_with_search(HERMES, searches.in_archive)
        turns.append(scenario.Turn("What is left to do?", "", [_READ_TODOS]))
        play(turns, partial(_start, sandbox), script, provider, sandbox)
    log = (sandbox.home / ".hermes/logs/agent.log").read_text()
    compactions = len(re.findall(r"\bcompactd compacted \d+ tokens", log))
    attempts = log.count("context compression started")
    expect(attempts == compactions, f"only {compactions} of Hermes's {attempts} compactions were done by the plugin")
    resumed = script.steps[-1].prompt.newest
    expect(all(todo in resumed for todo in project.TODOS), "a resumed session has lost its todos")
    for number, step in enumerate(script.steps):
        expect(step.prompt.text.count("## Skill Safety Rule") <= 1, f"prompt {number} has the Skill Safety Rule twice")
        _forget_tool_names(step.prompt)
    check_search(script)
    return check_session(HERMES, script, compactions) + "; recall: from the archive"


def _forget_tool_names(prompt: Prompt) -> None:
    """Hermes sends a result's `name` but does not save it, so it is gone after a resume, with any engine."""
    for turn in prompt.turns:
        turn.pop("name", None)


def _prepare(sandbox: Sandbox, provider: Provider) -> None:
    # Hermes looks for skills in the home folder, and the set-up copies the plugin from a clone.
    project.create(sandbox.project, HERMES.rule_file, str(sandbox.home / ".hermes/skills"))
    (sandbox.project / "integrations").symlink_to(REPOSITORY / "integrations")
    project.write(sandbox.home / ".hermes/config.yaml", json.dumps(offline_settings(provider.url, provider.window)))
    code = sandbox.run(["bash", "-ec", lines_in_manual(HERMES.name)])
    expect(code == 0, f"the set-up ended with exit code {code}")


def _start(sandbox: Sandbox, number: int, turn: scenario.Turn) -> int:
    # Hermes trims a message when it resumes, with any engine, which would change the prompt.
    return sandbox.run([*(HERMES.resume if number else HERMES.start), turn.message.strip()])
