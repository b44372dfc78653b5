"""Runs the example against the real `worker`, which must be on PATH."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any

import nats

from compact import CompactError, Result, compact

EXAMPLE = Path(__file__).with_name("compact.py")
SESSION = Path(__file__).parents[1] / "session.json"


class WithWorker(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start_worker(self, *flags: str) -> str:
        """Returns the URL of its embedded server."""
        command = ["worker", "--embedded", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"--store={self.folder}/store"]
        # A bare environment keeps the caller's server and model settings away from the worker.
        environment = {"PATH": os.environ["PATH"]}
        worker = subprocess.Popen([*command, *flags], env=environment, stderr=subprocess.PIPE, text=True)
        self.enterContext(worker)
        self.addCleanup(worker.kill)
        give_up = threading.Timer(30, worker.kill)
        give_up.start()
        self.addCleanup(give_up.cancel)
        log = ""
        for line in worker.stderr or []:
            log += line
            if ready := re.search(r'worker ready.*? nats="?([^\s"]+)', line):
                give_up.cancel()
                return ready[1]
        self.fail(f"the worker did not become ready:\n{log}")


class CommandTest(WithWorker):
    def setUp(self) -> None:
        super().setUp()
        self.url = self.start_worker()

    def example(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, EXAMPLE, *arguments]
        return subprocess.run(command, env={"NATS_URL": self.url}, capture_output=True, text=True, timeout=60)

    def file(self, text: str) -> Path:
        path = self.folder / "transcript.json"
        path.write_text(text)
        return path

    def test_the_example_session_fits_in_5000_tokens(self) -> None:
        ran = self.example(SESSION, "5000")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertRegex(ran.stderr, r"^pruned: \d+ -> \d+ tokens\n$")
        self.assertLessEqual(int(ran.stderr.split()[-2]), 5000)
        self.assertEqual(json.loads(ran.stdout)["model"], json.loads(SESSION.read_bytes())["model"])
        self.assertIn("SKILL_PRUNED", ran.stdout)

    def test_several_megabytes_are_chunked_both_ways(self) -> None:
        # Under its threshold the transcript comes back whole, so both bodies exceed max_payload.
        messages = [{"role": ("user", "assistant")[n % 2], "content": f"naïve message {n} " * 700} for n in range(400)]
        body = {"seed": 2**70 + 1, "messages": messages}
        ran = self.example(self.file(json.dumps(body)), "100000000")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertRegex(ran.stderr, "^unchanged: ")
        self.assertGreater(len(ran.stdout), 4 * 2**20)
        self.assertTrue(json.loads(ran.stdout) == body, "the transcript changed on its way")

    def test_a_bad_transcript_fails_with_the_workers_reason(self) -> None:
        ran = self.example(self.file('{"messages": 7}'), "5000")
        self.assertEqual((ran.returncode, ran.stdout), (1, ""))
        self.assertRegex(ran.stderr, "^failed: invalid_transcript: ")

    def test_a_transcript_that_cannot_fit_is_printed_and_fails(self) -> None:
        messages = [{"role": "user", "content": "Keep every word. " * 500}]
        ran = self.example(self.file(json.dumps(messages)), "500")
        self.assertEqual((ran.returncode, json.loads(ran.stdout)), (1, messages))
        self.assertRegex(ran.stderr, "^over_threshold: irreducible: ")

    def test_bad_arguments_are_explained(self) -> None:
        self.assertRegex(self.example(SESSION, "many").stderr, "^usage: ")
        self.assertRegex(self.example(self.folder / "absent.json", "5000").stderr, r"^cannot read .*absent\.json")
        self.assertRegex(self.example(self.file("{"), "5000").stderr, "^cannot read .*line 1")

    def test_a_server_that_is_gone_is_explained(self) -> None:
        self.doCleanups()
        ran = self.example(SESSION, "5000")
        self.assertEqual(ran.returncode, 1)
        self.assertRegex(ran.stderr, "cannot connect to NATS; check NATS_URL\n$")


async def call(url: str, transcript: Any, **keywords: Any) -> Result:
    async with await nats.connect(url) as nc:
        return await compact(nc, transcript, 5000, **keywords)


class FunctionTest(WithWorker):
    def test_more_fields_reach_the_worker(self) -> None:
        todos = [{"id": "1", "content": "Water the ferns", "status": "pending"}]
        result = asyncio.run(call(self.start_worker(), json.loads(SESSION.read_bytes()), tenant="garden", todos=todos))
        self.assertIn("Water the ferns", json.dumps(result["transcript"]))

    def test_a_job_that_no_worker_takes_times_out_and_then_fills_the_queue(self) -> None:
        url = self.start_worker("--lanes=batch", "--live-backlog=1")
        with self.assertRaisesRegex(CompactError, "is a worker running"):
            asyncio.run(call(url, [], timeout=1))
        with self.assertRaisesRegex(CompactError, "maximum messages exceeded"):
            asyncio.run(call(url, []))
