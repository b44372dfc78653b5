"""Each check must be able to fail."""

import unittest
from dataclasses import replace

from checks import check_session
from drivers import OPENCODE
from project import RULE, SKILL, SKILL_STEPS, TODOS
from provider import Prompt, Reply
from sandbox import Failure
from script import SUMMARY, Script, Step

BODY = "\n".join(SKILL_STEPS)
MARKER = f"[SKILL_PRUNED: reload with skill(name='{SKILL}')]"
OPEN = " ".join(TODOS)
REQUEST = "Audit the logs."
OLDER = "Delete the logs."


def prompt_of(*texts):
    """The last text is what the agent has added since the model's last turn."""
    turns = [{"content": text} for text in texts]
    return Prompt({}, [RULE], turns, len(turns) - 1)


def good_session():
    """Three compactions: the first prunes the skill, which is then reloaded, and the last has a summary."""
    script = Script()
    script.steps = [
        Step(prompt_of(OLDER), Reply(call=OPENCODE.load_skill), OLDER),
        Step(prompt_of(OLDER, BODY), Reply(call=OPENCODE.open_todos[0]), OLDER),
        Step(prompt_of(MARKER, OPEN, REQUEST), Reply(call=OPENCODE.load_skill), REQUEST),
        Step(prompt_of(MARKER, OPEN, REQUEST, BODY), Reply("Done."), REQUEST),
        Step(prompt_of(OPEN, REQUEST, BODY), Reply("Done."), REQUEST),
        Step(prompt_of(SUMMARY, OPEN, REQUEST, MARKER), Reply("Done."), REQUEST),
    ]
    return script


class ChecksTest(unittest.TestCase):
    def test_a_good_session_passes(self):
        self.assertIn("skill reloads: 1", check_session(OPENCODE, good_session(), 3))

    def test_each_harm_is_found(self):
        for number, prompt, failure in [
            (4, replace(prompt_of(OPEN, REQUEST, BODY), preamble=[]), "lacks the project rule"),
            (4, prompt_of(TODOS[0], REQUEST, BODY), "lacks an open todo"),
            (4, prompt_of(OPEN, REQUEST, "[END OF CONTEXT SUMMARY]", BODY), "lacks the latest request"),
            (4, prompt_of(OPEN, REQUEST, BODY, OLDER), "older request last"),
            (4, prompt_of(OPEN, REQUEST, BODY[:-50]), "neither skill nor marker"),
            (3, prompt_of(MARKER, OPEN, REQUEST, "already loaded"), "has just been loaded"),
            (3, prompt_of(OPEN, MARKER, REQUEST, BODY), "did not shrink"),
            (3, replace(prompt_of(MARKER, OPEN, REQUEST, BODY), preamble=[RULE, "noon"]), "another system prompt"),
            (5, prompt_of(MARKER, OPEN, REQUEST), "no summary"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                script = good_session()
                script.steps[number].prompt = prompt
                check_session(OPENCODE, script, 3)

    def test_each_change_must_be_a_compaction(self):
        with self.assertRaisesRegex(Failure, "changed 3 times in 4 compactions"):
            check_session(OPENCODE, good_session(), 4)

    def test_the_agents_own_compactor_is_found(self):
        script = good_session()
        script.asides.append(prompt_of("build 7: cache shard", "Summarize this."))
        with self.assertRaisesRegex(Failure, "own compactor"):
            check_session(OPENCODE, script, 3)

    def test_a_row_must_meet_the_rule_that_it_is_there_for(self) -> None:
        agent = replace(OPENCODE, is_under_rule=lambda _: False)
        with self.assertRaisesRegex(Failure, "escapes the rule"):
            check_session(agent, good_session(), 3)

    def test_too_few_compactions_are_no_proof(self):
        with self.assertRaisesRegex(Failure, "only 2 compactions"):
            check_session(OPENCODE, good_session(), 2)
