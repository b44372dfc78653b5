"""Runs the plugin against the real publisher, which COMPACTD_PUBLISHER must name."""

import copy
import importlib
import json
import os
import re
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE / "host"), str(HERE.parents[1])]
plugin = importlib.import_module("hermes")


class EngineTest(unittest.TestCase):
    def setUp(self):
        store = tempfile.TemporaryDirectory()
        self.addCleanup(store.cleanup)
        settings = {"COMPACTD_PUBLISHER": os.environ["COMPACTD_PUBLISHER"], "COMPACTD_STORE": store.name}
        self.enterContext(mock.patch.dict(os.environ, settings, clear=True))

        host = mock.Mock()
        plugin.register(host)
        self.engine = copy.deepcopy(host.register_context_engine.call_args.args[0])
        self.engine.update_model("any", 8000)
        self.engine.on_session_start("-s 1")
        session = json.loads((HERE.parents[2] / "examples" / "session.json").read_text(encoding="utf-8"))
        self.messages = [{**row, "_db_persisted": True} for row in session["messages"][1:]]

    def test_it_compacts_past_the_threshold_and_leaves_todos_to_the_host(self):
        self.engine.update_from_response({"prompt_tokens": 7000, "completion_tokens": 5, "total_tokens": 7005})
        self.assertTrue(self.engine.should_compress())
        self.assertFalse(self.engine.should_compress(5000))
        before = copy.deepcopy(self.messages)

        text = json.dumps(self.engine.compress(self.messages, focus_topic="--help; $(x)"))
        self.assertIn("reload with skill_view(name='ledger-migrations')", text)
        self.assertNotIn("active task list", text)
        self.assertNotIn("_db_persisted", text)
        self.assertEqual((self.messages, self.engine.compression_count), (before, 1))

    def test_below_the_threshold_only_force_compacts(self):
        self.engine.update_model("any", 100_000)
        self.assertIs(self.engine.compress(self.messages), self.messages)
        self.assertLess(len(str(self.engine.compress(self.messages, force=True))), len(str(self.messages)) * 0.75)

    def test_force_counts_a_last_reply(self):
        self.engine.update_model("any", 100_000)
        reply = [{"role": "user", "content": "Explain."}, {"role": "assistant", "content": "because of this " * 2000}]
        with self.assertNoLogs(level="WARNING"):
            self.assertIn(reply[1], self.engine.compress(self.messages + reply, force=True))
        self.assertEqual(self.engine.compression_count, 1)

    def test_it_says_why_a_conversation_does_not_fit(self):
        talk = [{"role": role, "content": "some words " * 400} for role in ["user", "assistant"] * 10]
        with self.assertLogs(level="WARNING") as logs:
            self.assertIs(self.engine.compress(talk), talk)
        self.assertIn("no_summarizer", logs.output[0])

    def test_any_failure_returns_the_input(self):
        for messages in ([{"role": "robot"}], [{"role": "user", "content": object()}], [], [None]):
            with self.assertLogs(level="WARNING"):
                self.assertIs(self.engine.compress(messages, 7000), messages)
        with mock.patch.object(plugin, "_PATIENCE", 0), self.assertLogs(level="WARNING"):
            self.assertIs(self.engine.compress(self.messages, 7000), self.messages)
        os.environ["COMPACTD_PUBLISHER"] = str(HERE / "absent")
        with self.assertLogs(level="WARNING"):
            self.assertIs(self.engine.compress(self.messages, 7000), self.messages)
        self.assertEqual(self.engine.compression_count, 0)

    def test_recall_is_offered_when_archiving_is_on(self):
        self.assertEqual(self.engine.get_tool_schemas(), [])
        os.environ["COMPACTD_ARCHIVE"] = "true"
        tool = self.engine.get_tool_schemas()[0]["name"]

        text = json.dumps(self.engine.compress(self.messages, 7000))
        ref = re.search(r"recall (\d+:1-\d+)", text)[1]
        self.assertIn("INV-20425", json.loads(self.engine.handle_tool_call(tool, {"ref": ref}))["content"])
        self.assertIn("not a valid reference", self.engine.handle_tool_call(tool, {"ref": "--help"}))
        self.assertIn("error", json.loads(self.engine.handle_tool_call(tool, None)))
