"""Takes an agent through its turns."""

import json
from collections.abc import Callable

import project
from provider import Provider
from sandbox import Sandbox, expect
from scenario import Turn
from script import Script


def play(
    turns: list[Turn], start_agent: Callable[[int, Turn], int], script: Script, provider: Provider, sandbox: Sandbox
) -> None:
    """Calls start_agent with each turn and its number, for an exit code. The requests are left in the sandbox."""
    try:
        for number, turn in enumerate(turns):
            script.expect(turn.request, turn.calls)
            code = start_agent(number, turn)
            expect(not provider.refused, f"the provider refused requests: {[reason for reason, _ in provider.refused]}")
            expect(not script.failure, script.failure)
            expect(code == 0, f"turn {number} ended with exit code {code}")
            expect(script.is_finished, f"turn {number} stopped after prompt {len(script.steps) - 1}")
    finally:
        _save_requests(sandbox, script, provider)


def _save_requests(sandbox: Sandbox, script: Script, provider: Provider) -> None:
    requests = {
        "prompt": [step.prompt.body for step in script.steps],
        "aside": [prompt.body for prompt in script.asides],
        "summary": [prompt.body for prompt, _ in script.summaries],
        "refused": [body for _, body in provider.refused],
    }
    for kind, bodies in requests.items():
        for number, body in enumerate(bodies):
            project.write(sandbox.folder / "requests" / f"{kind}-{number}.json", json.dumps(body))
