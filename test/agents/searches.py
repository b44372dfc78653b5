"""How the scripted model gets back a line that was cut. It knows only what its prompt tells it."""

import re

from drivers import Driver
from project import CUT_QUERY
from provider import Call, Prompt
from sandbox import Failure, expect

_OFFER = re.compile(
    r'^## Recall\n.*(?:call (?P<tool>\S+) with \{"query": "WORDS"\}|run this with (?P<shell>\S+): (?P<command>.+))',
    re.MULTILINE,
)


def as_offered(agent: Driver, prompt: Prompt) -> Call:
    """Follows the handoff's section on recall."""
    offer = _OFFER.search(prompt.text)
    if not offer:
        raise Failure("the handoff offers no search")
    if agent.mcp:
        expect(offer["tool"], f"the handoff offers {offer['shell']}, and not the MCP tool")
        return agent.mcp(offer["tool"], {"query": CUT_QUERY})
    expect(offer["shell"], f"the handoff offers {offer['tool']}, which the agent does not have")
    call = agent.shell(offer["command"].replace("WORDS", CUT_QUERY))
    expect(_tool_that_runs(call) == offer["shell"], f"the handoff takes {offer['shell']} for the shell")
    return call


def _tool_that_runs(call: Call) -> str:
    """In Codex's code mode, that is the function which the script calls."""
    in_script = isinstance(call.arguments, str) and re.search(r"await (tools\.\w+)\(", call.arguments)
    return in_script[1] if in_script else call.tool


def in_archive(prompt: Prompt) -> Call:
    """Uses the Hermes plugin's tool, as its description says."""
    reference = re.search(r"^## Archive\n.*: recall (\S+)", prompt.text, re.MULTILINE)
    if not reference:
        raise Failure("the handoff has no reference to the archive")
    return Call("compactd_recall", {"ref": reference[1], "query": CUT_QUERY})
