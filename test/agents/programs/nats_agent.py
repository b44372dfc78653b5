"""An agent that keeps its own history in a file, and compacts it through the package compactd.

It takes one request from standard input. OPENAI_BASE_URL names the provider, and NATS_URL the workers' server.
"""

import asyncio
import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

from compactd import AsyncClient

Json = dict[str, Any]

THRESHOLD = 60_000
HISTORY = Path("history.json")


def skill_view(name: str) -> str:
    return Path(".agents/skills", name, "SKILL.md").read_text()


def todo(todos: list[Json]) -> str:
    return json.dumps({"todos": todos})


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


TOOLS: dict[str, Any] = {tool.__name__: tool for tool in (skill_view, todo, shell)}


def ask_model(messages: list[Json]) -> Json:
    tools = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in TOOLS]
    body = json.dumps({"model": "scripted", "messages": messages, "tools": tools}).encode()
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as response:
        answer: Json = json.load(response)
    return answer


def run_tool(call: Json) -> Json:
    output = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
    return {"role": "tool", "tool_call_id": call["id"], "content": output}


async def compacted(client: AsyncClient, messages: list[Json], reported_tokens: int) -> list[Json]:
    result = await client.compact(messages, THRESHOLD, reported_tokens=reported_tokens)
    print(f"compaction: {result.status} {result.reason}", flush=True)
    if not result.fits:
        sys.exit(1)
    shorter: list[Json] = result.transcript
    return shorter


async def main() -> None:
    messages: list[Json] = [{"role": "system", "content": Path("AGENTS.md").read_text()}]
    reported_tokens = 0
    if HISTORY.exists():
        messages, reported_tokens = json.loads(HISTORY.read_text())
    messages.append({"role": "user", "content": sys.stdin.read()})
    async with AsyncClient() as client:
        while messages[-1]["role"] != "assistant":
            # A transcript that fits comes back unchanged, so the agent need not count tokens itself.
            messages = await compacted(client, messages, reported_tokens)
            answer = await asyncio.to_thread(ask_model, messages)
            reported_tokens = answer["usage"]["prompt_tokens"]
            reply = answer["choices"][0]["message"]
            messages += [reply, *map(run_tool, reply.get("tool_calls", []))]
    HISTORY.write_text(json.dumps([messages, reported_tokens]))


asyncio.run(main())
