"""A LangChain agent with compactd's middleware. It takes a request on standard input, and saves its session."""

import logging
import subprocess
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langgraph.checkpoint.sqlite import SqliteSaver

from compactd.langchain import CompactionMiddleware

logging.basicConfig()
logging.getLogger("compactd").setLevel(logging.INFO)


def shell(command: str) -> str:
    """Runs a shell command."""
    return subprocess.getoutput(command)


def load_skill(name: str) -> str:
    """Loads a skill's instructions."""
    return Path(".agents/skills", name, "SKILL.md").read_text()


with SqliteSaver.from_conn_string("session.db") as saver:
    agent = create_agent(
        "openai:gpt-4.1",
        tools=[shell, load_skill],
        system_prompt=Path("AGENTS.md").read_text(),
        middleware=[TodoListMiddleware(), CompactionMiddleware(60_000)],
        checkpointer=saver,
    )
    request = {"messages": [{"role": "user", "content": sys.stdin.read()}]}
    state = agent.invoke(request, {"configurable": {"thread_id": "audit"}, "recursion_limit": 500})
    print(state["messages"][-1].content)
