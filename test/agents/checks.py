"""What must hold in the prompts that the provider received."""

import re
from itertools import pairwise

from drivers import Driver
from project import RULE, SKILL, SKILL_STEPS, TODOS
from provider import Call, Prompt
from sandbox import expect
from script import SUMMARY, Script, Step

_MARKER = re.compile(rf"\[SKILL_PRUNED:[^\]]*{SKILL}")


def check_session(agent: Driver, script: Script, compactions: int) -> str:
    """Raises the first failure, or returns a line for the table."""
    steps = script.steps
    for aside in script.asides:
        expect(not _holds_history(aside), "the agent sent its history outside its main loop, as its own compactor does")
    for number, step in enumerate(steps):
        expect(RULE in step.prompt.text, f"prompt {number} lacks the project rule")
    _check_todos(agent, steps)
    reloads = _check_skill(agent, steps)

    changes = sum(not later.prompt.extends(earlier.prompt) for earlier, later in pairwise(steps))
    expect(compactions >= 3, f"there were only {compactions} compactions")
    expect(changes == compactions, f"the prefix changed {changes} times in {compactions} compactions")
    expect(SUMMARY in steps[-1].prompt.text, "the last prompt has no summary")
    largest = max(step.prompt.tokens for step in steps)
    return f"{len(steps)} prompts of up to {largest:,} tokens, {compactions} compactions, {reloads} skill reloads"


def _holds_history(prompt: Prompt) -> bool:
    return bool(re.search(r"\bbuild \d+: ", prompt.text))


def _is_call(step: Step, call: Call) -> bool:
    made = step.reply.call
    return made is not None and (made.tool, made.arguments) == (call.tool, call.arguments)


def _check_todos(agent: Driver, steps: list[Step]) -> None:
    if not agent.open_todos:
        return
    opened = next(number for number, step in enumerate(steps) if _is_call(step, agent.open_todos[-1]))
    for number in range(opened + 1, len(steps)):
        expect(all(todo in steps[number].prompt.text for todo in TODOS), f"prompt {number} lacks an open todo")


def _check_skill(agent: Driver, steps: list[Step]) -> int:
    """Returns how often the skill came back after it had been removed."""
    loaded = next(number for number, step in enumerate(steps) if _is_call(step, agent.load_skill))
    reloads = 0
    for number in range(loaded + 1, len(steps)):
        prompt = steps[number].prompt
        expect(_has_skill(prompt) or _MARKER.search(prompt.text), f"prompt {number} has neither skill nor marker")
        last = steps[number - 1]
        if _is_call(last, agent.load_skill):
            expect(_has_skill(prompt), f"prompt {number} lacks the skill that has just been loaded")
            reloads += number - 1 > loaded and not _has_skill(last.prompt)
    expect(reloads > 0, "the skill was never removed, so no reload was tested")
    return reloads


def _has_skill(prompt: Prompt) -> bool:
    return all(step in prompt.text for step in SKILL_STEPS)
