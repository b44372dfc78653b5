"""Agents in their interactive modes, in two terminals at once, through the gateway that a user's runs share."""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import project
import searches
from checks import check_search
from drivers import ANY_KEY, CLAUDE_CODE, CODEX, Driver
from provider import Prompt, Provider, Reply
from sandbox import Failure, Sandbox, expect
from scenario import SEARCH_REQUEST
from script import Move, Script, summarize
from terminal import Terminal, tmux_server

_SIDES = ["left", "right"]
# Enough to pass the default threshold once.
_LOGS = 18


@dataclass(frozen=True)
class Interactive:
    agent: Driver
    command: str
    # Writes the user's settings, which name the provider's URL. The gateway must find it there.
    configure: Callable[[Sandbox, str], None]
    # What the screen shows once it takes input.
    ready: str
    has_background: bool = False

    @property
    def name(self) -> str:
        return f"{self.agent.name} in terminals"


def _configure_claude(sandbox: Sandbox, url: str) -> None:
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [ANY_KEY]},
        "projects": {str(sandbox.project / side): {"hasTrustDialogAccepted": True} for side in _SIDES},
    }
    # The default is auto mode, which needs a classifier that the scripted provider lacks.
    permissions = {"defaultMode": "acceptEdits", "disableAutoMode": "disable"}
    # These beat the variables of the process, so each would keep the gateway out.
    variables = {"ANTHROPIC_BASE_URL": url, "NO_PROXY": "company.test", "no_proxy": "company.test"}
    settings = {"env": variables, "permissions": permissions}
    project.write(sandbox.home / ".claude.json", json.dumps(state))
    project.write(sandbox.home / ".claude/settings.json", json.dumps(settings))


def _configure_codex(sandbox: Sandbox, url: str) -> None:
    settings = CODEX.files[".codex/config.toml"]
    settings += f'openai_base_url = "{url}/v1"\napproval_policy = "never"\nsandbox_mode = "danger-full-access"\n'
    for side in _SIDES:
        settings += f'[projects."{sandbox.project / side}"]\ntrust_level = "trusted"\n'
    project.write(sandbox.home / ".codex/config.toml", settings)
    project.write(sandbox.home / ".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": ANY_KEY}))


INTERACTIVE = [
    Interactive(CLAUDE_CODE, "claude", _configure_claude, "accept edits on", has_background=True),
    Interactive(CODEX, "env X=1 codex", _configure_codex, "OpenAI Codex"),
]


class _Session:
    """One terminal, with a project and a scripted model of its own."""

    def __init__(self, row: Interactive, sandbox: Sandbox, side: str) -> None:
        self.row = row
        self.script = Script()
        self.terminal = Terminal(sandbox, side)
        self.folder = sandbox.project / side
        # The rule is in every prompt, and tells the provider whose it is.
        self.rule = f"This project is open in the {side} terminal."
        self.resume_command = ""
        project.create(self.folder, row.agent.rule_file, row.agent.skills_folder)
        project.write(self.folder / row.agent.rule_file, self.rule)

    def start(self) -> None:
        self.terminal.open(self.folder)
        self._launch(f"gateway run -- {self.row.command}")

    def cut_and_recall(self) -> None:
        agent = self.row.agent
        reads: list[Move] = [agent.shell(f"cat {project.log_name(number)}") for number in range(_LOGS)]
        self._ask(f"Audit the build logs on the {self.terminal.name}.", reads)
        self._ask(SEARCH_REQUEST, [partial(searches.as_offered, agent)])

    def leave(self, command: str = "/exit") -> None:
        self.terminal.enter(command)
        self.terminal.wait_for("exit code: ")
        screen = self.terminal.screen()
        expect("exit code: 0" in screen, f"{command} did not end the run with exit code 0")
        advice = re.search(r"compactd: requests: .* Resume with: (.+)", screen)
        if not advice:
            raise Failure(f"after {command}, no closing line says how to resume")
        self.resume_command = advice[1].strip().replace("[the same variables]", "X=1")

    def resume(self) -> None:
        self._launch(self.resume_command)
        self._go_on("List the logs.", calls=2)

    def through_background(self) -> None:
        """The run has ended before the session's next request, so only a gateway that outlives it can serve that."""
        self.leave("/background")
        job = re.search(r"claude attach \w+", self.terminal.screen())
        if not job:
            raise Failure("/background did not say how to attach")
        self._launch(job[0])
        self._go_on("List them from the background.", calls=3)

    def _launch(self, command: str) -> None:
        # The quotes keep the typed line from being taken for its output.
        self.terminal.enter(f"clear; {command}; echo exit code':' $?")
        self.terminal.wait_for(self.row.ready)

    def _go_on(self, request: str, calls: int) -> None:
        """A new process of the agent must send the provider what it has cached, and only add to it."""
        steps = self.script.steps
        before = len(steps)
        self._ask(request, [self.row.agent.shell("ls logs")] * calls)
        cached = steps[before - 1].prompt.turns
        expect(steps[before].prompt.turns[: len(cached)] == cached, f"the prefix changed at {request!r}")

    def _ask(self, request: str, calls: list[Move]) -> None:
        """Each turn needs another number of calls, by which its last words are told from earlier ones."""
        self.script.expect(request, calls)
        self.terminal.enter(request)
        last_words = f"after {len(calls)} calls"
        self.terminal.wait_until(
            lambda: self.script.failure or last_words in self.terminal.screen(), f"{request!r} was not answered"
        )
        expect(not self.script.failure, self.script.failure)


def run(row: Interactive, sandbox: Sandbox) -> str:
    sessions = [_Session(row, sandbox, side) for side in _SIDES]
    with Provider(partial(_answer, sessions)) as provider, Provider(summarize) as proxy:
        row.configure(sandbox, provider.url)
        sandbox.environment |= row.agent.environment | {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url}
        sandbox.environment["TMPDIR"] = str(sandbox.folder)
        with tmux_server(sandbox):
            try:
                _play(row, sessions)
                expect(sandbox.run(["gateway", "status"]) == 0, "no shared gateway is running")
            finally:
                stopped = sandbox.run(["gateway", "stop"])
                _save_prompts(sandbox, sessions)
    expect(stopped == 0, "gateway stop failed")
    expect(not provider.refused, f"the provider refused requests: {[reason for reason, _ in provider.refused]}")
    proxied = [request.target for request in proxy.requests if "127.0.0.1" in request.target]
    expect(not proxied, f"requests for the gateway went to HTTP_PROXY: {proxied}")
    for session in sessions:
        check_search(session.script)
    seen = "in each of two at once: a cut, recall by MCP, and a resume that keeps the prefix"
    return seen + ("; so does /background" if row.has_background else "")


def _play(row: Interactive, sessions: list[_Session]) -> None:
    with ThreadPoolExecutor() as pool:
        for step in (_Session.start, _Session.cut_and_recall, _Session.leave, _Session.resume):
            list(pool.map(step, sessions))
    left, right = sessions
    right.leave()
    if row.has_background:
        left.through_background()


def _answer(sessions: list[_Session], prompt: Prompt) -> Reply:
    for session in sessions:
        if session.rule in prompt.text:
            return session.script(prompt)
    return Reply(text="Audit of build logs")


def _save_prompts(sandbox: Sandbox, sessions: list[_Session]) -> None:
    for session in sessions:
        for number, step in enumerate(session.script.steps):
            file = sandbox.folder / "requests" / f"{session.terminal.name}-{number}.json"
            project.write(file, json.dumps(step.prompt.body))
