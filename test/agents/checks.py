"""What must hold in the prompts that the provider received."""

import re
from itertools import pairwise

from drivers import Driver
from project import CUT_LINE, RULE, SKILL, SKILL_STEPS, TODOS
from provider import Call, Prompt, cache
from provider.model import Json, text_of
from sandbox import Failure, expect
from scenario import SEARCH_REQUEST
from script import SUMMARY, Script, Step

_MARKER = re.compile(rf"\[SKILL_PRUNED:[^\]]*{SKILL}")
_ANSWER = re.compile(r"\[compactd_recall answers: .*?\[End of ", re.DOTALL)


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
    if agent.has_subscription:
        expect(not script.summaries, "the gateway asked for a summary with a subscription's login")
    else:
        expect(SUMMARY in steps[-1].prompt.text, "the last prompt has no summary")
    largest = max(step.prompt.tokens for step in steps)
    seen = f"prompts: {len(steps)}, of up to {largest:,} tokens; compactions: {compactions}; skill reloads: {reloads}"
    return seen + ("; it also cuts its own old results, skills too" if agent.own_cut else "")


def check_search(script: Script) -> None:
    """The line must have been seen, then cut, and then brought back for good by one call."""
    steps = script.steps
    asked = next(number for number, step in enumerate(steps) if step.request == SEARCH_REQUEST)
    expect(any(CUT_LINE in step.prompt.text for step in steps[:asked]), "the model never saw the line to search for")
    expect(CUT_LINE not in steps[asked].prompt.text, "the line to search for was never cut")
    answer = _ANSWER.search(steps[asked + 1].prompt.newest)
    if not answer or CUT_LINE not in answer[0]:
        raise Failure(f"the search did not bring the line back: {steps[asked + 1].prompt.newest[:300]!r}")
    for number in range(asked + 2, len(steps)):
        expect(answer[0] in steps[number].prompt.text, f"prompt {number} has lost or changed the search's answer")


def check_summary_requests(script: Script, compactions: int) -> str:
    """Checks what the gateway asked of the agent's own model, and returns words for the table."""
    expect(script.summaries, "the agent's model was never asked for a summary")
    expect(len(script.summaries) <= compactions + 1, "there was more than one request for a summary for each cut")
    shares = []
    for number, (request, steps_before) in enumerate(script.summaries):
        earlier = [step.prompt for step in script.steps[:steps_before]]
        expect(request.is_streamed == earlier[-1].is_streamed, f"summary {number} is not streamed as the agent's are")
        shares.append(max(cache.tokens_read(prompt, request) for prompt in earlier) / request.tokens)
        # What is not cached is the question, and at most one new step, such as pasted notes.
        expect(shares[-1] > 0.7, f"summary {number} reads {shares[-1]:.0%} of its prompt from the cache")
    return f"summaries: {len(shares)}, at least {min(shares):.0%} cached"


def check_own_compaction(prompts: list[Prompt], logs: int) -> None:
    """Takes the prompts that followed the order to compact, and the number of logs that the session has read."""
    asking = next(filter(_holds_history, prompts), None)
    if not asking:
        raise Failure("the agent's own compactor did not run")
    expect("[END OF CONTEXT SUMMARY]" not in asking.text, "the agent's own compactor got a handoff")
    for number in range(logs):
        expect(asking.text.count(f"build {number}: ") > 100, f"the agent's own compactor did not get log {number}")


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
