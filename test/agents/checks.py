"""What must hold in the prompts that the provider received."""

import re
from itertools import pairwise

from drivers import Driver
from project import RULE, SKILL, SKILL_STEPS, TODOS
from provider import Call, Prompt
from provider.model import Json, text_of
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
    _check_model(agent, steps)
    _check_requests(steps)
    _check_todos(agent, steps)
    reloads = _check_skill(agent, steps)

    expect(compactions >= 3, f"there were only {compactions} compactions")
    _check_prefix(agent, steps, compactions)
    expect(SUMMARY in steps[-1].prompt.text, "the last prompt has no summary")
    largest = max(step.prompt.tokens for step in steps)
    seen = f"prompts: {len(steps)}, of up to {largest:,} tokens; compactions: {compactions}; skill reloads: {reloads}"
    return seen + ("; it also cuts its own old results, skills too" if agent.own_cut else "")


def _check_model(agent: Driver, steps: list[Step]) -> None:
    """A new version of an agent may ask for another model, and its row would then pass without meeting the rule."""
    if agent.is_under_rule is None:
        return
    for number, step in enumerate(steps):
        body = step.prompt.body
        expect(agent.is_under_rule(body), f"prompt {number}, for {body.get('model')}, escapes the rule of this row")


def _check_requests(steps: list[Step]) -> None:
    """The latest request must stand in the dialogue, with no other after it."""
    requests = {step.request for step in steps}
    for number, step in enumerate(steps):
        dialogue = text_of(step.prompt.turns).rpartition("[END OF CONTEXT SUMMARY]")[2]
        _, found, after = dialogue.rpartition(step.request)
        expect(found, f"prompt {number} lacks the latest request")
        expect(not any(request in after for request in requests), f"prompt {number} has an older request last")


def _check_prefix(agent: Driver, steps: list[Step], compactions: int) -> None:
    changes = 0
    for number, (earlier, later) in enumerate(pairwise(steps), start=1):
        if _extends(agent, earlier.prompt, later.prompt):
            # A new process of the agent writes its system prompt anew.
            is_resumed = earlier.request != later.request
            is_same = earlier.prompt.preamble == later.prompt.preamble
            expect(is_same or is_resumed, f"prompt {number} has another system prompt or other tools")
        else:
            changes += 1
            history = text_of(later.prompt.turns[: later.prompt.answered])
            expect(len(history) < len(text_of(earlier.prompt.turns)), f"prompt {number} changed, and did not shrink")
    expected = compactions + agent.own_rewrites
    expect(changes == expected, f"the prefix changed {changes} times in {compactions} compactions")


def _extends(agent: Driver, earlier: Prompt, later: Prompt) -> bool:
    if len(later.turns) < len(earlier.turns):
        return False
    return all(old == new or _is_own_cut(agent, old, new) for old, new in zip(earlier.turns, later.turns, strict=False))


def _is_own_cut(agent: Driver, old: Json, new: Json) -> bool:
    if not agent.own_cut:
        return False
    kept, mark, _ = text_of(new).partition("\n" + agent.own_cut)
    return bool(mark) and text_of(old).startswith(kept)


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
        is_marked = _MARKER.search(prompt.text) or _agent_has_cut_skill(agent, prompt)
        expect(_has_skill(prompt) or is_marked, f"prompt {number} has neither skill nor marker")
        last = steps[number - 1]
        if _is_call(last, agent.load_skill):
            expect(_has_skill(prompt), f"prompt {number} lacks the skill that has just been loaded")
            reloads += number - 1 > loaded and not _has_skill(last.prompt)
    expect(reloads > 0, "the skill was never removed, so no reload was tested")
    return reloads


def _has_skill(prompt: Prompt) -> bool:
    return all(step in prompt.text for step in SKILL_STEPS)


def _agent_has_cut_skill(agent: Driver, prompt: Prompt) -> bool:
    texts = map(text_of, prompt.turns)
    return bool(agent.own_cut) and any(SKILL_STEPS[0] in text and agent.own_cut in text for text in texts)
