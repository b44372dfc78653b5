"""Each check must be able to fail."""

import unittest

from checks import check_session
from drivers import OPENCODE
from project import RULE, SKILL, SKILL_STEPS, TODOS
from provider import Prompt, Reply
from sandbox import Failure
from script import SUMMARY, Script, Step

BODY = "\n".join(SKILL_STEPS)
MARKER = f"[SKILL_PRUNED: reload with skill(name='{SKILL}')]"
OPEN = " ".join(TODOS)


def prompt_of(*texts):
    return Prompt({}, [], [{"content": text} for text in texts], 0)


def good_session():
    """Three compactions: the first prunes the skill, which is then reloaded, and the last has a summary."""
    script = Script()
    script.steps = [
        Step(prompt_of(RULE), Reply(call=OPENCODE.load_skill)),
        Step(prompt_of(RULE, BODY), Reply(call=OPENCODE.open_todos[0])),
        Step(prompt_of(RULE, MARKER, OPEN), Reply(call=OPENCODE.load_skill)),
        Step(prompt_of(RULE, MARKER, OPEN, BODY), Reply("Done.")),
        Step(prompt_of(RULE, OPEN, BODY), Reply("Done.")),
        Step(prompt_of(RULE, SUMMARY, OPEN, MARKER), Reply("Done.")),
    ]
    return script


class ChecksTest(unittest.TestCase):
    def test_a_good_session_passes(self):
        self.assertIn("skill reloads: 1", check_session(OPENCODE, good_session(), 3))

    def test_each_harm_is_found(self):
        for number, texts, failure in [
            (4, [OPEN, BODY], "lacks the project rule"),
            (4, [RULE, TODOS[0], BODY], "lacks an open todo"),
            (4, [RULE, OPEN, BODY[:-50]], "neither skill nor marker"),
            (3, [RULE, MARKER, OPEN, "already loaded"], "has just been loaded"),
            (3, [RULE, OPEN, MARKER, BODY], "changed 4 times in 3 compactions"),
            (5, [RULE, MARKER, OPEN], "no summary"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                script = good_session()
                script.steps[number].prompt = prompt_of(*texts)
                check_session(OPENCODE, script, 3)

    def test_the_agents_own_compactor_is_found(self):
        script = good_session()
        script.asides.append(prompt_of("build 7: cache shard", "Summarize this."))
        with self.assertRaisesRegex(Failure, "own compactor"):
            check_session(OPENCODE, script, 3)

    def test_too_few_compactions_are_no_proof(self):
        with self.assertRaisesRegex(Failure, "only 2 compactions"):
            check_session(OPENCODE, good_session(), 2)
