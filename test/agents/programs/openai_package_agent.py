"""An Agents SDK agent with compactd's hook. It takes a request on standard input, and saves its session."""

import logging
import shelve
import subprocess
import sys
from pathlib import Path

from agents import Agent, ModelSettings, RunConfig, Runner, SQLiteSession, function_tool
from pydantic import BaseModel

from compactd.openai_agents import CompactionFilter

logging.basicConfig()
logging.getLogger("compactd").setLevel(logging.INFO)


class Todo(BaseModel):
    content: str
    status: str


@function_tool
def shell(command: str) -> str:
    """Runs a shell command."""
    return subprocess.getoutput(command)


@function_tool
def load_skill(name: str) -> str:
    """Loads a skill's instructions."""
    return Path(".agents/skills", name, "SKILL.md").read_text()


@function_tool
def write_todos(todos: list[Todo]) -> str:
    """Replaces the todo list."""
    return f"The list has {len(todos)} todos."


with shelve.open("cuts") as cuts:
    compaction = CompactionFilter(60_000, store=cuts)
    agent = Agent(
        name="auditor",
        instructions=Path("AGENTS.md").read_text(),
        tools=[shell, load_skill, write_todos, compaction.recall_tool],
        model_settings=ModelSettings(store=False, response_include=["reasoning.encrypted_content"]),
    )
    session, config = SQLiteSession("audit", "session.db"), RunConfig(call_model_input_filter=compaction)
    print(Runner.run_sync(agent, sys.stdin.read(), session=session, run_config=config, max_turns=100).final_output)
