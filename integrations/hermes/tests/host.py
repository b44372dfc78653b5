"""Runs the real Hermes in this process, with the plugin installed in a scratch home and a scripted provider.

Hermes reads its environment as it is imported, so import this module before any of Hermes's.
COMPACTD_PUBLISHER must name the real publisher, with the worker beside it.
"""

import atexit
import json
import os
import shutil
import sys
import tempfile
import unittest
from collections import deque
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

PLUGIN = Path(__file__).resolve().parents[1]
PUBLISHER = Path(os.environ["COMPACTD_PUBLISHER"]).resolve()
HOME = Path(tempfile.mkdtemp(prefix="compactd-hermes-"))
WINDOW = 64_000  # the least that Hermes accepts


def _refuse_other_hosts(event: str, arguments: tuple[Any, ...]) -> None:
    """Hermes looks up models on the web whatever its settings say."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "localhost"):
        raise OSError(f"the tests use only loopback, not {host}")


atexit.register(shutil.rmtree, HOME, ignore_errors=True)
sys.addaudithook(_refuse_other_hosts)
os.environ.clear()
os.environ.update(HOME=str(HOME), PATH=os.defpath, LANG="C.UTF-8", TERMINAL_CWD=str(HOME))
sys.path.append(str(PLUGIN.parents[1] / "test/agents"))

import project  # noqa: E402
from hermes_row import offline_settings  # noqa: E402
from provider import Call, Prompt, Provider, Reply  # noqa: E402
from script import summarize  # noqa: E402

project.create(HOME, "AGENTS.md", ".hermes/skills")
shutil.copytree(PLUGIN, HOME / ".hermes/plugins/compactd", ignore=shutil.ignore_patterns("tests", ".*"))

LOAD_SKILL = Call("skill_view", {"name": project.SKILL})
_ids = count()


def _ignore(*_: object, **__: object) -> None:
    pass


class HermesTest(unittest.TestCase):
    """One session. It has no agent until start() is called, so that a test can first change the settings."""

    def setUp(self) -> None:
        # The prompts of the agent's main loop that the provider has accepted.
        self.prompts: list[Prompt] = []
        # What Hermes has shown the user as a warning.
        self.warnings: list[str] = []
        self.history: list[dict[str, Any]] = []
        self.session_id = f"session-{next(_ids)}"
        self.folder = HOME / self.session_id
        self.provider = self.enterContext(Provider(self._reply, WINDOW))
        self._calls: deque[Call] = deque()
        self._logs = count()

        counter = self.folder / "publisher"
        project.write(counter, f'#!/bin/sh\necho "$1" >> "$0.runs"\nexec "{PUBLISHER}" "$@"\n')
        counter.chmod(0o755)
        project.write(self.folder / "publisher.runs", "")
        settings = {"COMPACTD_PUBLISHER": str(counter), "COMPACTD_STORE": str(self.folder / "store")}
        self.enterContext(mock.patch.dict(os.environ, settings))

    def start(self, **settings: object) -> None:
        """Makes a new agent, which has only what Hermes has saved of the session, as after a restart."""
        plugin = {"plugins": {"enabled": ["compactd"]}, "context": {"engine": "compactd"}}
        config = offline_settings(self.provider.url, WINDOW) | plugin | settings
        project.write(HOME / ".hermes/config.yaml", json.dumps(config))
        from hermes_state import SessionDB
        from run_agent import AIAgent

        database = SessionDB()
        self.addCleanup(database.close)
        self.agent = AIAgent(
            base_url=f"{self.provider.url}/v1",
            api_key="none",
            provider="custom",
            model="scripted",
            enabled_toolsets=["file", "skills", "todo", "context_engine"],
            quiet_mode=True,
            session_id=self.session_id,
            session_db=database,
            # With these, Hermes draws no spinner, which would take half a second to stop.
            thinking_callback=_ignore,
            tool_progress_callback=_ignore,
            status_callback=lambda kind, text: self.warnings.append(text) if kind == "warn" else None,
        )
        self.agent._print_fn = _ignore
        self.engine = self.agent.context_compressor
        self.assertEqual(self.engine.name, "compactd")
        self.plugin = sys.modules[type(self.engine).__module__]
        self.history = database.get_messages_as_conversation(self.session_id)

    def use_a_summarizer(self) -> None:
        summarizer = self.enterContext(Provider(summarize))
        os.environ.update(COMPACTD_LLM_BASE_URL=summarizer.url, COMPACTD_LLM_MODEL="scripted")

    def turn(self, request: Any, *calls: Call) -> None:
        """Takes one request, which the model answers with these calls and then with a few words."""
        self._calls = deque(replace(call, id=f"call_{next(_ids)}") for call in calls)
        result = self.agent.run_conversation(request, conversation_history=self.history, task_id=self.session_id)
        self.history = result["messages"]
        self.assertEqual(result["final_response"], "Done.")

    def slash_compress(self, focus: str = "") -> None:
        """Runs the command line's own /compress."""
        from cli import HermesCLI

        terminal = mock.MagicMock(agent=self.agent, conversation_history=self.history, session_id=self.session_id)
        with mock.patch("builtins.print") as printed:
            HermesCLI._manual_compress(terminal, f"/compress {focus}")
        self.assertIsNot(terminal.conversation_history, self.history, printed.call_args_list)
        self.history = terminal.conversation_history

    def reads(self, files: int, tokens: int = 6000) -> list[Call]:
        """Returns calls that each read a new file of about so many tokens."""
        calls = []
        for number in (next(self._logs) for _ in range(files)):
            path = self.folder / f"build-{number}.txt"
            line = f"build {number}: " + "the shard was linked and its cache was checked, " * 8 + "\n"
            project.write(path, line * (tokens * 4 // len(line)))
            calls.append(Call("read_file", {"path": str(path)}))
        return calls

    def todos(self) -> dict[str, str]:
        """Asks Hermes for its todos, as the model would. Returns each one's status."""
        self.turn("What is left?", Call("todo", {}))
        result = next(row for row in reversed(self.history) if row["role"] == "tool")
        return {todo["content"]: todo["status"] for todo in json.loads(result["content"])["todos"]}

    @property
    def publisher_runs(self) -> list[str]:
        return (self.folder / "publisher.runs").read_text().split()

    def _reply(self, prompt: Prompt) -> Reply:
        self.assertTrue(prompt.body.get("tools"), "Hermes asked the model something on the side")
        self.prompts.append(prompt)
        return Reply(call=self._calls.popleft()) if self._calls else Reply(text="Done.")
