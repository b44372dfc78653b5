"""Each check must be able to fail."""

import unittest
from dataclasses import replace

import searches
from checks import check_own_compaction, check_search, check_session, check_summary_requests
from drivers import OPENCODE, PI
from project import CUT_LINE, RULE, SKILL, SKILL_STEPS, TODOS
from provider import Prompt, Reply, anthropic, cache, chat
from provider.model import Json
from sandbox import Failure
from scenario import SEARCH_REQUEST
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


class SearchTest(unittest.TestCase):
    ANSWER = f"[compactd_recall answers: page 1]\n> {CUT_LINE}\n[End of recalled text.]"

    def check(self, *texts: str) -> None:
        script = Script()
        requests = [REQUEST, SEARCH_REQUEST, SEARCH_REQUEST, OLDER]
        script.steps = [Step(prompt_of(text), Reply(), request) for text, request in zip(texts, requests, strict=True)]
        check_search(script)

    def test_each_harm_is_found(self) -> None:
        good = [CUT_LINE, "stub", self.ANSWER, self.ANSWER]
        self.check(*good)
        for number, text, failure in [
            (0, "stub", "never saw"),
            (1, CUT_LINE, "never cut"),
            (2, "compactd_recall: canary", "did not bring"),
            (2, self.ANSWER.replace(CUT_LINE, "another line"), "did not bring"),
            (3, self.ANSWER.replace("page 1", "page 2"), "lost or changed"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                self.check(*good[:number], text, *good[number + 1 :])

    def test_the_offer_must_suit_the_agent(self) -> None:
        for agent, offer, failure in [
            (PI, "Nothing.", "offers no search"),
            (PI, 'Now call search with {"query": "WORDS"}.', "does not have"),
            (PI, "Now run this with python: echo WORDS", "takes python for the shell"),
            (OPENCODE, "Now run this with bash: echo WORDS", "not the MCP tool"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                searches.as_offered(agent, prompt_of(f"## Recall\n{offer}"))


LONG: Json = {"type": "text", "text": BODY}
SHORT: Json = {"type": "text", "text": "Summarize."}
MARK: Json = {"cache_control": {"type": "ephemeral"}}


def body_of(*blocks: Json, **settings: object) -> Json:
    return {"messages": [{"role": "user", "content": list(blocks)}], **settings}


class SummaryRequestTest(unittest.TestCase):
    def check(self, request: Prompt | None, times: int = 1) -> None:
        script = Script()
        script.steps = [Step(anthropic.read(body_of(LONG | MARK)), Reply(), REQUEST)]
        script.summaries = [(request, 1)] * times if request else []
        check_summary_requests(script, compactions=1)

    def test_a_mark_may_stay_or_move_a_little(self) -> None:
        for body in body_of(LONG | MARK, SHORT), body_of(LONG, SHORT | MARK), body_of(LONG, SHORT, **MARK):
            self.check(anthropic.read(body))

    def test_each_way_to_lose_the_cache_is_found(self) -> None:
        for harm, body in {
            "no mark": body_of(LONG, SHORT),
            "a mark out of reach": body_of(LONG, *[SHORT] * cache.LOOKBACK, SHORT | MARK),
            "another start": body_of(SHORT, LONG | MARK),
            "another system prompt": body_of(LONG | MARK, SHORT, system="Summarize."),
            "another setting": body_of(LONG | MARK, SHORT, tool_choice={"type": "none"}),
        }.items():
            with self.subTest(harm), self.assertRaisesRegex(Failure, "reads 0%"):
                self.check(anthropic.read(body))

    def test_elsewhere_a_longer_last_message_loses_the_cache(self) -> None:
        earlier = chat.read(body_of(LONG))
        extended = chat.read({"messages": body_of(LONG)["messages"] + body_of(SHORT)["messages"]})
        self.assertEqual(cache.tokens_read(earlier, extended), earlier.tokens)
        self.assertEqual(cache.tokens_read(earlier, chat.read(body_of(LONG, SHORT))), 0)

    def test_other_harms_are_found(self) -> None:
        good = anthropic.read(body_of(LONG | MARK, SHORT))
        for request, times, failure in [
            (None, 0, "never asked"),
            (good, 3, "more than one"),
            (replace(good, is_streamed=True), 1, "not streamed as"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                self.check(request, times)


class OwnCompactionTest(unittest.TestCase):
    def test_each_harm_is_found(self) -> None:
        logs = [f"build {number}: linked\n" * 200 for number in range(2)]
        check_own_compaction([prompt_of(*logs)], 2)
        for texts, failure in [
            (["A title, please."], "did not run"),
            (["[END OF CONTEXT SUMMARY]", *logs], "got a handoff"),
            (["build 0: a stub", logs[1]], "did not get log 0"),
        ]:
            with self.subTest(failure), self.assertRaisesRegex(Failure, failure):
                check_own_compaction([prompt_of(*texts)], 2)
