"""An agent on Bedrock's Converse that knows nothing of compactd. It takes a request on standard input."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import boto3

Json = dict[str, Any]

CACHE_POINT = {"cachePoint": {"type": "default"}}
SESSION = Path("session.json")


def tool(name: str, description: str, argument: str, kind: str) -> Json:
    schema = {"type": "object", "properties": {argument: {"type": kind}}, "required": [argument]}
    return {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}}


TOOLS = [
    tool("shell", "Runs a shell command.", "command", "string"),
    tool("load_skill", "Loads a skill's instructions.", "name", "string"),
    tool("write_todos", "Replaces the todo list.", "todos", "array"),
]


def run(call: Json) -> Json:
    arguments = call["input"]
    content: Json
    if call["name"] == "shell":
        content = {"text": subprocess.getoutput(arguments["command"])}
    elif call["name"] == "load_skill":
        content = {"text": Path(".agents/skills", arguments["name"], "SKILL.md").read_text()}
    else:
        content = {"json": {"count": len(arguments["todos"])}}
    return {"toolResult": {"toolUseId": call["toolUseId"], "content": [content], "status": "success"}}


def assemble(events: Iterable[Json]) -> Json:
    """Returns the message that a stream spells out."""
    content: list[Json] = []
    start: Json = {}
    deltas: list[Json] = []
    for event in events:
        if "contentBlockStart" in event:
            start = event["contentBlockStart"]["start"]
        elif "contentBlockDelta" in event:
            deltas.append(event["contentBlockDelta"]["delta"])
        elif "contentBlockStop" in event:
            content.append(block_of(start, deltas))
            start, deltas = {}, []
    return {"role": "assistant", "content": content}


def block_of(start: Json, deltas: list[Json]) -> Json:
    def joined(kind: str, member: str) -> str:
        return "".join(delta[kind].get(member, "") for delta in deltas)

    if "toolUse" in start:
        return {"toolUse": start["toolUse"] | {"input": json.loads(joined("toolUse", "input"))}}
    if "reasoningContent" in deltas[0]:
        reasoning = {member: joined("reasoningContent", member) for member in ("text", "signature")}
        return {"reasoningContent": {"reasoningText": reasoning}}
    return {"text": "".join(delta["text"] for delta in deltas)}


def ask(client: Any, model: str, messages: list[Json], streams: bool) -> Json:
    *earlier, last = messages
    request = {
        "modelId": model,
        "system": [{"text": Path("AGENTS.md").read_text()}, CACHE_POINT],
        "messages": [*earlier, last | {"content": [*last["content"], CACHE_POINT]}],
        "toolConfig": {"tools": TOOLS},
        "inferenceConfig": {"maxTokens": 4096},
        "additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 1024}},
    }
    if streams:
        return assemble(client.converse_stream(**request)["stream"])
    message: Json = client.converse(**request)["output"]["message"]
    return message


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", required=True)
    parser.add_argument("--stream", action="store_true")
    options = parser.parse_args()
    client = boto3.client("bedrock-runtime")
    messages = json.loads(SESSION.read_text()) if SESSION.exists() else []
    content = [{"text": sys.stdin.read()}]
    while content:
        messages.append({"role": "user", "content": content})
        messages.append(ask(client, options.model, messages, options.stream))
        content = [run(block["toolUse"]) for block in messages[-1]["content"] if "toolUse" in block]
    SESSION.write_text(json.dumps(messages))


main()
