"""An Agents SDK agent that knows nothing of compactd. It takes a request on standard input, and saves its session."""

import subprocess
import sys
from pathlib import Path

from agents import Agent, ModelSettings, Runner, SQLiteSession, function_tool
from pydantic import BaseModel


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


agent = Agent(
    name="auditor",
    instructions=Path("AGENTS.md").read_text(),
    tools=[shell, load_skill, write_todos],
    model_settings=ModelSettings(store=False, response_include=["reasoning.encrypted_content"]),
)
result = Runner.run_sync(agent, sys.stdin.read(), session=SQLiteSession("audit", "session.db"), max_turns=100)
print(result.final_output)
