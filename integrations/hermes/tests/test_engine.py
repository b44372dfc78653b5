"""The plugin inside the real Hermes, against the real binaries."""

import copy
import json
import os
import re
import socket
import subprocess
import sys
from unittest import mock

from host import LOAD_SKILL, PUBLISHER, WINDOW, Call, HermesTest, project

# isort: split
# These are in test/agents, which host has put on the path.
import searches
from project import CUT_LINE
from provider import chat
from sandbox import wait_until_ready
from script import SUMMARY

THRESHOLD = WINDOW * 3 // 4


def write_todos(statuses, merge=False):
    todos = [{"id": task, "content": task, "status": status} for task, status in statuses.items()]
    return Call("todo", {"todos": todos, "merge": merge})


def talk(tokens):
    return "These are my notes on the build. " * (tokens // 8)


class WhenToCompactTest(HermesTest):
    def test_a_turn_outlives_its_fourth_compaction(self):
        self.start()
        # Each cycle comes to just below the threshold, and then passes the window in one round.
        cycles = [size for _ in range(5) for size in (18_000, 6500, 18_000)]
        self.turn("Read the logs.", *(self.reads(1, tokens)[0] for tokens in [18_000, *cycles]))
        self.assertGreater(self.engine.compression_count, 4)
        self.assertEqual(self.provider.refused, [])

    def test_a_turn_recovers_from_an_overflow_after_three_compactions(self):
        self.start()
        reads = self.reads(22, tokens=7500)
        respond = self.provider.respond

        def refuse_once(wire, body, *how):
            if self.engine.compression_count < 3 or self.prompts[-1].tokens < 20_000 or self.provider.refused:
                return respond(wire, body, *how)
            self.provider.refused.append(("too long", body))
            return 400, chat.too_long(WINDOW + 1, WINDOW)

        with mock.patch.object(self.provider, "respond", refuse_once):
            self.turn("Read the logs.", *reads)
        self.assertEqual(len(self.provider.refused), 1)

    def test_progress_is_reported_in_the_way_that_gives_a_turn_more_compactions(self):
        self.start()
        self.turn("Read the logs.", *self.reads(4))
        self.slash_compress()
        self.assertTrue(self.engine._verify_compaction_cleared_threshold)
        self.turn("Go on.")
        self.assertFalse(self.engine._verify_compaction_cleared_threshold)
        self.assertFalse(self.engine.awaiting_real_usage_after_compression)

    def test_a_sudden_large_request_is_compacted_before_it_is_sent(self):
        self.start()
        self.turn("Read the logs.", *self.reads(6))
        self.assertEqual(self.engine.compression_count, 0)
        self.turn(talk(24_000))
        self.assertEqual((self.engine.compression_count, self.provider.refused), (1, []))

    def test_the_providers_count_outranks_the_rough_one(self):
        self.start()
        self.turn("Read the logs.", *self.reads(4))
        # Hermes counts a row's reasoning, but does not send it to this provider.
        self.history[1]["reasoning"] = talk(THRESHOLD - self.prompts[-1].tokens + 1000)
        self.turn("Go on.")
        self.assertEqual(self.engine.compression_count, 0)

    def test_an_overflow_below_the_threshold_is_recovered_from(self):
        self.start()
        self.turn("Read the logs.", *self.reads(5))
        self.provider.window = self.prompts[-1].tokens
        # This provider counts the answer's room too, so the window that it names is no news to Hermes.
        refusal = chat.too_long(WINDOW + 1, WINDOW)
        with mock.patch.object(chat, "too_long", return_value=refusal):
            self.turn("Go on.")
        self.assertEqual(len(self.provider.refused), 1)

    def test_an_overflow_that_names_a_smaller_window_is_not_sent_twice(self):
        self.start(model={"context_length": 200_000})
        self.provider.window = 200_000
        self.turn("Read the logs.", *self.reads(5))
        self.provider.window = self.prompts[-1].tokens
        with mock.patch.object(chat, "too_long", return_value=chat.too_long(100_001, 100_000)):
            self.turn("Go on.")
        self.assertEqual((len(self.provider.refused), self.engine.context_length), (1, 100_000))

    def test_threshold_tokens_lowers_the_threshold(self):
        self.start(compression={"threshold_tokens": 25_000})
        self.turn("Read the logs.", *self.reads(6))
        self.assertGreater(self.engine.compression_count, 0)
        self.assertLess(max(prompt.tokens for prompt in self.prompts), 25_000 + 7000)

    def test_threshold_tokens_that_is_too_high_or_no_number_changes_nothing(self):
        for value in (10 * WINDOW, None, 0):
            self.start(compression={"threshold_tokens": value})
            self.assertEqual(self.engine.threshold_tokens, THRESHOLD)
        for value in ("lots", -5, 0.5):
            with self.assertLogs(self.plugin.__name__, "WARNING"):
                self.start(compression={"threshold_tokens": value})
            self.assertEqual(self.engine.threshold_tokens, THRESHOLD)

    def test_a_history_that_is_mostly_talk_gets_a_summary_and_not_a_compaction_in_each_round(self):
        self.use_a_summarizer()
        self.start()
        for _ in range(4):
            self.turn(talk(8000))
        self.turn("Read the logs.", *self.reads(12, tokens=2500))
        self.assertEqual(self.engine.compression_count, 1)
        self.assertIn(SUMMARY, self.prompts[-1].text)

    def test_a_history_that_cannot_shrink_is_reported_and_not_tried_in_each_round(self):
        self.start()
        for _ in range(5):
            self.turn(talk(8800))
        self.turn("Read the logs.", *self.reads(8, tokens=200))
        self.assertGreater(self.prompts[-8].tokens, THRESHOLD)
        self.assertEqual(self.publisher_runs, ["compact"])
        self.assertIn("no_summarizer", self.warnings[0])


class WhatIsKeptTest(HermesTest):
    def prune_the_skill(self):
        self.turn("Audit the build.", LOAD_SKILL, *self.reads(2))
        self.turn("Read the other logs.", *self.reads(3))
        self.slash_compress()

    def test_a_pruned_file_loads_again_after_slash_compress(self):
        self.start()
        first, *others = self.reads(5)
        self.turn("Read the logs.", first, *others)
        self.slash_compress()
        self.turn("Read the first again.", first)
        self.assertLess(self.prompts[-2].text.count("build 0:"), 5)
        self.assertGreater(self.prompts[-1].newest.count("build 0:"), 50)

    def test_a_pruned_skill_loads_again_after_slash_compress(self):
        self.start()
        # Hermes answers a second load with "unchanged" from 0.20, until this is called.
        with mock.patch("tools.skills_tool.reset_skill_view_dedup", create=True) as reset:
            self.prune_the_skill()
        reset.assert_called_once_with(None)
        self.turn("Go on.", LOAD_SKILL)
        self.assertNotIn(project.SKILL_STEPS[-1], self.prompts[-2].text)
        self.assertIn(f"reload with skill_view(name='{project.SKILL}')", self.prompts[-2].text)
        self.assertIn(project.SKILL_STEPS[-1], self.prompts[-1].newest)

    def test_the_skill_safety_rule_is_added_where_hermes_has_none(self):
        self.start()
        self.prune_the_skill()
        self.turn("Go on.")
        self.assertEqual(self.prompts[-1].text.count("## Skill Safety Rule"), 1)

    def test_the_skill_safety_rule_is_not_added_where_hermes_has_its_own(self):
        self.start()
        for module in ("agent.prompt_builder", "agent.system_prompt"):  # as from 0.20
            self.enterContext(mock.patch(f"{module}.SKILLS_GUIDANCE", "## Skill Safety Rule\nReload pruned skills."))
        self.test_the_skill_safety_rule_is_added_where_hermes_has_none()

    def test_todos_outlive_a_resume(self):
        todos = {"Read the logs": "completed", "Write the report": "pending"}
        self.start()
        self.turn("Plan, and read the logs.", write_todos(todos), *self.reads(8, tokens=15_000))
        self.assertGreater(self.engine.compression_count, 1)
        self.assertEqual(self.prompts[-1].text.count("[Your active task list"), 1)
        self.start()
        self.assertEqual(self.todos(), todos)

    def test_todos_outlive_a_summary_and_keep_their_place(self):
        todos = {"Write the report": "pending"}
        self.use_a_summarizer()
        self.start()
        self.turn("Plan.", write_todos(todos))
        for _ in range(4):
            self.turn(talk(12_000))
        self.turn("Forget the report.")
        text = self.prompts[-1].text
        self.assertIn(SUMMARY, text)
        self.start()
        self.assertEqual(self.todos(), todos)
        self.assertLess(text.index('"total": 1'), text.index("Forget the report."))

    def test_a_cancelled_task_stays_cancelled_after_a_resume(self):
        self.start()
        self.turn("Plan.", write_todos({"Drop the table": "pending", "Write the report": "pending"}), LOAD_SKILL)
        # A round that loads a protected skill stays, with any other call in it. This makes the two calls one round.
        request, plan, plan_result, load, *rest = self.history
        self.history = [request, load | {"tool_calls": plan["tool_calls"] + load["tool_calls"]}, plan_result, *rest]
        self.turn("Do not drop it.", write_todos({"Drop the table": "cancelled"}, merge=True), *self.reads(2))
        self.turn(f"Go on with {project.SKILL}.", *self.reads(5, tokens=10_000))
        self.start()
        self.assertEqual(self.todos(), {"Drop the table": "cancelled", "Write the report": "pending"})

    def check_the_request_stands_once(self, request):
        self.use_a_summarizer()
        self.start()
        for _ in range(3):
            self.turn(talk(12_000))
        self.turn(request, *self.reads(3))
        text = self.prompts[-1].text
        self.assertEqual(text.count("Find the failed shard."), 1)
        self.assertLess(text.index("[END OF CONTEXT SUMMARY]"), text.index("Find the failed shard."))

    def test_the_request_stands_once_and_after_the_handoff(self):
        self.check_the_request_stands_once("Find the failed shard.")

    def test_so_does_a_request_in_parts(self):
        parts = [{"type": "text", "text": text} for text in ("Find the failed shard.", "Be quick.")]
        self.check_the_request_stands_once(parts)

    def test_an_older_request_does_not_come_back_after_one_that_was_joined_to_a_snapshot(self):
        self.use_a_summarizer()
        self.start()
        self.turn("Plan.", write_todos({"Write the report": "pending"}))
        self.turn(talk(14_000), *self.reads(1))
        self.turn(f"Delete the bucket. {talk(14_000)}", *self.reads(1))
        self.slash_compress()
        self.turn("Delete nothing after all.", *self.reads(12))
        after_handoff = self.prompts[-1].text.partition("[END OF CONTEXT SUMMARY]")[2]
        self.assertIn("Delete nothing after all.", after_handoff)
        self.assertNotIn("Delete the bucket.", after_handoff.partition("Delete nothing after all.")[2])

    def test_recall_is_offered_when_archiving_is_on(self):
        self.start()
        self.assertNotIn("compactd_recall", self.agent.valid_tool_names)
        os.environ["COMPACTD_ARCHIVE"] = "true"
        self.start()
        self.turn("Read the logs.", *self.reads(4))
        self.slash_compress()
        ref = re.search(r"recall (\d+:1-\d+)", json.dumps(self.history))[1]
        self.turn("What was there?", Call("compactd_recall", {"ref": ref}))
        page = json.loads(self.history[-2]["content"])
        self.assertIn("build 0:", page["content"])
        self.assertEqual(page["next_offset"], len(page["content"]))
        self.assertIn("not a valid reference", self.engine.handle_tool_call("compactd_recall", {"ref": "--help"}))
        self.assertIn("error", json.loads(self.engine.handle_tool_call("compactd_recall", None)))

    def test_a_query_finds_a_line_that_an_earlier_compaction_cut(self) -> None:
        os.environ["COMPACTD_ARCHIVE"] = "true"
        self.start()
        reads = self.reads(4)
        log = self.folder / "build-0.txt"
        log.write_text(f"{log.read_text()}{CUT_LINE}\n{log.read_text()}")
        for calls in (reads, self.reads(4)):
            self.turn("Read the logs.", *calls)
            self.slash_compress()
        self.turn("Is that all?")
        self.assertNotIn(CUT_LINE, self.prompts[-1].text)
        self.turn("Search for it.", searches.in_archive(self.prompts[-1]))
        self.assertIn(CUT_LINE, self.prompts[-1].newest)


class PublisherTest(HermesTest):
    def unused_address(self):
        """Returns an address that refuses connections for as long as the socket is held."""
        holder = self.enterContext(socket.socket())
        holder.bind(("127.0.0.1", 0))
        return holder, f"127.0.0.1:{holder.getsockname()[1]}"

    def start_fleet(self, *flags):
        holders, (nats, health) = zip(self.unused_address(), self.unused_address(), strict=True)
        for holder in holders:
            holder.close()
        command = [PUBLISHER.with_name("worker"), "--embedded", f"--listen={nats}", f"--http={health}", *flags]
        worker = self.enterContext(subprocess.Popen([*command, f"--store={self.folder}/fleet", "--log-level=error"]))
        self.addCleanup(worker.kill)
        wait_until_ready(f"http://{health}/readyz", worker)
        os.environ["NATS_URL"] = f"nats://{nats}"

    def test_a_compaction_is_one_run_and_one_line_in_the_log(self):
        self.start()
        self.turn("Audit the build.", LOAD_SKILL, *self.reads(2))
        self.turn("Read the other logs.", *self.reads(3))
        with self.assertLogs(self.plugin.__name__, "INFO") as logs:
            self.slash_compress("--help; $(x)")
            self.turn("Go on.", LOAD_SKILL, *self.reads(4))
            self.slash_compress()
        self.assertEqual(self.publisher_runs, ["compact"] * 2)
        first, second = logs.output
        self.assertRegex(first, rf"steps: prune_skills -\d+.*skills pruned: {project.SKILL}; skills protected: none")
        self.assertIn(f"skills pruned: none; skills protected: {project.SKILL}", second)

    def test_a_fleet_does_the_work(self):
        self.start_fleet()
        self.start()
        self.turn("Read the logs.", *self.reads(9))
        self.assertEqual((self.engine.compression_count, self.publisher_runs, self.warnings), (1, ["compact"], []))

    def test_with_the_fleet_down_the_user_is_told_and_the_turn_goes_on(self):
        os.environ.update(NATS_URL=f"nats://me:secret@{self.unused_address()[1]}", COMPACTD_ARCHIVE="true")
        self.start()
        self.turn("Read the logs.", *self.reads(11))
        self.assertEqual((self.engine.compression_count, self.publisher_runs), (1, ["compact"] * 2))
        (warning,) = self.warnings
        self.assertRegex(warning, "fleet failed .*cannot connect.* ran on this machine")
        self.assertNotIn("secret", warning)
        ref = re.search(r"recall (\d+:1-\d+)", self.prompts[-1].text)[1]
        self.assertIn("build 0:", self.engine.handle_tool_call("compactd_recall", {"ref": ref}))

    def test_a_fleet_that_takes_the_job_and_does_not_answer_counts_as_down(self):
        self.start_fleet("--lanes=batch")
        self.start()
        with mock.patch.object(self.plugin.publisher, "_FLEET_PATIENCE", 4.0):
            self.turn("Read the logs.", *self.reads(9))
        self.assertEqual(self.engine.compression_count, 1)
        self.assertIn("no result after", self.warnings[0])

    def test_a_missing_publisher_is_reported(self):
        os.environ["COMPACTD_PUBLISHER"] = str(self.folder / "absent")
        self.start()
        self.turn("Read the logs.", *self.reads(9))
        (warning,) = self.warnings
        self.assertIn("set COMPACTD_PUBLISHER", warning)

    def test_bad_input_comes_back_as_it_is(self):
        self.start()
        for messages in ([{"role": "robot"}], [{"role": "user", "content": object()}], [], [None]):
            with self.assertLogs(self.plugin.__name__, "WARNING"):
                self.assertIs(self.engine.compress(messages, 7000), messages)
        self.assertEqual(self.engine.compression_count, 0)

    def test_the_input_is_not_changed_and_the_output_is_not_marked_as_saved(self):
        self.start()
        self.turn("Read the logs.", *self.reads(4))
        before = copy.deepcopy(self.history)
        self.assertIn("_db_persisted", json.dumps(before))
        self.assertNotIn("_db_persisted", json.dumps(self.engine.compress(self.history, force=True)))
        self.assertEqual(self.history, before)

    def test_a_target_from_the_environment_is_kept_below_the_threshold(self):
        self.start()
        self.turn("Read the logs.", *self.reads(10, tokens=3000))
        sizes = []
        for target in (8000, 10 * WINDOW):
            os.environ["COMPACTD_TARGET"] = str(target)
            sizes.append(len(json.dumps(copy.copy(self.engine).compress(self.history, force=True))))
        self.assertLess(sizes[0] * 2, sizes[1])
        self.assertLess(sizes[1], len(json.dumps(self.history)))

    def test_it_works_without_hermess_internals(self):
        self.start()
        self.turn("Read the logs.", *self.reads(4))
        absent = dict.fromkeys(["hermes_cli.config", "agent.prompt_builder", "agent.model_metadata"])
        absent |= dict.fromkeys(["tools.file_tools", "tools.skills_tool"])
        with mock.patch.dict(sys.modules, absent):
            self.engine.update_model("scripted", WINDOW)
            self.engine.compress(self.history, force=True)
        self.assertEqual((self.engine.threshold_tokens, self.engine.compression_count), (THRESHOLD, 1))


def user(text):
    return [{"role": "user", "content": text}]


def tool_round(call_id, result="done", tool="terminal"):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


class NewestTodosTest(HermesTest):
    def test_the_newest_list_goes_back_where_it_was(self):
        self.start()
        handoff, plan, stop = user("[CONTEXT SUMMARY]: earlier turns"), user("Plan."), user("Stop.")
        older = tool_round("older", '{"todos": [{"id": "1", "status": "pending"}]}', "todo")
        newest = tool_round("newest", '{"todos": [{"id": "1", "status": "cancelled"}]}', "todo")
        stubbed = tool_round("newest", "[pruned]", "todo")
        refused = tool_round("refused", '{"error": "todos must be a list"}', "todo")
        work = tool_round("work")
        cases = {
            # name: (the original, the publisher's output, what Hermes gets)
            "no list": (plan + work, handoff + plan, handoff + plan),
            "kept": (plan + newest + work, plan + newest, plan + newest),
            "stubbed": (plan + newest + work, plan + stubbed + work, plan + newest + work),
            "after its request": (plan + newest + work, handoff + plan + work, handoff + plan + newest + work),
            "before a later request": (plan + newest + stop, handoff + stop, handoff + newest + stop),
            "after an older list": (plan + older + newest + work, plan + older + work, plan + older + newest + work),
            "before a refused call": (plan + newest + refused, plan + refused, plan + newest + refused),
        }
        for name, (original, compacted, expected) in cases.items():
            with self.subTest(name):
                self.assertEqual(self.plugin.rows.with_newest_todos(compacted, original), expected)
