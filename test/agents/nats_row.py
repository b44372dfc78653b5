"""Runs the Python package over NATS: the manual's command, an agent that is built on it, and large payloads."""

import json
import os
import random
import re
from pathlib import Path
from typing import Any

import project
import scenario
from checks import check_session
from drivers import Driver
from provider import Call, Provider, chat
from sandbox import REPOSITORY, Sandbox, expect, lines_in_manual
from script import Script, summarize
from session import play
from worker import running_worker

_MAX_PAYLOAD = 2**20
_COMMAND = ["python", str(Path(__file__).parent / "programs/nats_agent.py")]

VERSION = ["python", "-c", "import importlib.metadata as m; print(m.version('compactd'))"]
AGENT = Driver(
    name="Python",
    version=VERSION,
    start=[],
    resume=[],
    shell=lambda command: Call("shell", {"command": command}),
    load_skill=Call("skill_view", {"name": project.SKILL}),
    open_todos=[Call("todo", {"todos": project.TODO_LIST})],
)


def run(sandbox: Sandbox) -> str:
    project.create(sandbox.project, AGENT.rule_file, AGENT.skills_folder)
    (sandbox.project / "examples").symlink_to(REPOSITORY / "examples")
    sandbox.environment["PATH"] = f"{os.environ['AGENTS_PACKAGE']}/bin:{sandbox.environment['PATH']}"
    with (
        Provider(summarize) as summarizer,
        running_worker(sandbox, f"--llm-base-url={summarizer.url}", "--llm-model=scripted"),
    ):
        _check_manual(sandbox)
        return f"{_check_agent(sandbox)}; {_check_large_payloads(sandbox)}"


def _output_of(sandbox: Sandbox, command: str) -> Any:
    code = sandbox.run(["bash", "-ec", f"({command}\n) > output.json"])
    expect(code == 0, f"`{command}` ended with exit code {code}")
    return json.loads((sandbox.project / "output.json").read_text())


def _check_manual(sandbox: Sandbox) -> None:
    output = _output_of(sandbox, lines_in_manual(AGENT.name))
    expect("SKILL_PRUNED" in json.dumps(output), "the manual's command pruned no skill")


def _check_agent(sandbox: Sandbox) -> str:
    script = Script()
    with Provider(script) as provider:
        sandbox.environment["OPENAI_BASE_URL"] = provider.url
        play(scenario.turns(AGENT), lambda _, turn: sandbox.run(_COMMAND, turn.message), script, provider, sandbox)
    compactions = re.findall(r"^compaction: (?:pruned|summarized)", sandbox.log.read_text(), re.MULTILINE)
    return check_session(AGENT, script, len(compactions))


def _check_large_payloads(sandbox: Sandbox) -> str:
    """Sends a transcript that is above the server's limit both before and after it is compacted."""
    # Random digits, so that it needs chunks even when it is compressed.
    notes = "\n".join(random.Random(number).randbytes(32).hex() for number in range(40_000))
    messages: list[Any] = [{"role": "system", "content": project.RULE}, {"role": "user", "content": notes}]
    for number in range(project.LOGS):
        function = {"name": "shell", "arguments": json.dumps({"command": f"cat {project.log_name(number)}"})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        log = (sandbox.project / project.log_name(number)).read_text()
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": log})
    sent = json.dumps(messages)
    project.write(sandbox.project / "large.json", sent)

    status = "python -m compactd large.json 100000000 2>&1 >/dev/null | awk '{print $2}'"
    threshold = _output_of(sandbox, status) - 10_000
    output = _output_of(sandbox, f"python -m compactd large.json {threshold}")
    received = json.dumps(output)
    expect(_MAX_PAYLOAD < len(received) < len(sent), f"{len(sent):,} bytes came back as {len(received):,}")
    prompt = chat.read({"messages": output})
    chat.check(prompt)
    expect(notes in prompt.text, "the user's words did not come back whole from a large transcript")
    return f"{len(sent) / 2**20:.1f} MiB sent and {len(received) / 2**20:.1f} MiB received in chunks"
