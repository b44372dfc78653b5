import asyncio
import json
import random
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import nats
from opentelemetry import trace

import compactd
from fleet import WithWorker, log_of, work

SESSION = Path(__file__).parents[3] / "examples/session.json"


def noise(size: int) -> list[dict[str, str]]:
    """Returns a transcript that takes so many bytes even when it is compressed."""
    return [{"role": "user", "content": random.Random(0).randbytes(size).hex()}]


def stored(url: str, stream: str) -> Any:
    async def read() -> Any:
        async with await nats.connect(url) as connection:
            return (await connection.jetstream().stream_info(stream)).state

    return asyncio.run(read())


class ClientTest(WithWorker):
    def test_the_async_client_compacts_with_the_events_fields(self) -> None:
        async def compact(url: str) -> compactd.Result:
            async with compactd.AsyncClient(url, tenant="garden") as client:
                todo = compactd.Todo(id="1", content="Water the ferns", status="pending")
                return await client.compact(json.loads(SESSION.read_bytes()), 5000, todos=[todo])

        result = asyncio.run(compact(self.start_worker()))
        self.assertTrue(result.fits)
        self.assertLessEqual(result.tokens_after, 5000)
        self.assertIn("Water the ferns", json.dumps(result.transcript))

    def test_an_unchanged_transcript_comes_back_and_is_not_stored(self) -> None:
        url = self.start_worker()
        body = {"seed": 2**70 + 1, "messages": [*noise(400_000), {"role": "assistant", "content": "naïve \ud83d"}]}
        result = self.client(url).compact(body, 10**8)
        self.assertEqual(result.status, "unchanged")
        self.assertTrue(result.transcript == body)
        self.assertLess(stored(url, "COMPACT_RESULT").bytes, 1500)

    def test_large_bodies_are_compressed_and_then_chunked_both_ways(self) -> None:
        url = self.start_worker()
        client = self.client(url)
        client.compact([{"role": "user", "content": "again " * 500_000}], 10**8)
        self.assertEqual(stored(url, "COMPACT_BLOB").last_seq, 0)
        messages = noise(1_500_000) + work(30)[1:]
        result = client.compact(messages, client.compact(messages, 10**8).tokens_before - 5000)
        self.assertLess(result.tokens_after, result.tokens_before)
        self.assertTrue(messages[0]["content"] in json.dumps(result.transcript))
        self.assertGreater(stored(url, "COMPACT_BLOB").messages, 1)

    def test_the_job_joins_the_callers_trace(self) -> None:
        parent = trace.SpanContext(0xABC, 0xDEF, is_remote=True, trace_flags=trace.TraceFlags(1))
        with trace.use_span(trace.NonRecordingSpan(parent)):
            result = self.client(self.start_worker()).compact(work(1), 5000)
        self.assertEqual(int(result.details["trace_id"], 16), 0xABC)

    def test_removed_text_is_recalled_and_searched_by_its_tenant_alone(self) -> None:
        url = self.start_worker()
        client = self.client(url, tenant="acme")
        compacted = client.compact(work(40), 3000, options={"archive": True}).transcript
        self.assertNotIn("shard3x77", json.dumps(compacted))
        self.assertIn("log 3 line 77", client.search(compacted, "shard3x77"))
        archive = re.findall(r"recall (\d{18}):", json.dumps(compacted))[0]
        self.assertEqual(client.recall(f"{archive}:3.1"), log_of(0))
        whole = client.recall(f"{archive}:1-81")
        self.assertTrue(all(whole.count(log_of(number)) == 1 for number in range(40)))
        page = client.handle_recall({"ref": f"{archive}:3.1", "offset": 4, "limit": 6})
        self.assertRegex(page, r"^0 line\n\[\d+ more characters; call again with offset 10]$")

        self.assertRaises(compactd.Expired, self.client(url, tenant="globex").search, compacted, "shard3x77")
        self.assertRaises(compactd.NotArchived, client.search, work(1), "shard")
        for arguments in ("{", "7", '{"ref": "nonsense"}', '{"ref": 7}'):
            self.assertRaises(compactd.InvalidRequest, client.handle_recall, arguments)

    def test_a_tenant_works_under_the_shipped_permissions_and_a_refusal_is_named(self) -> None:
        address = self.start_tenants()
        acme = self.client(f"nats://acme:made-up@{address}", tenant="acme")
        self.assertRaisesRegex(compactd.NoWorker, "start a worker", acme.compact, work(1), 3000)
        self.join_worker(f"--nats=nats://compactd:made-up@{address}")
        compacted = acme.compact(work(40), 3000, options={"archive": True}).transcript
        self.assertIn("log 3 line 77", acme.search(compacted, "shard3x77"))
        self.assertEqual(acme.compact(noise(1_500_000), 10**8).status, "unchanged")

        mistaken = self.client(f"nats://{address}", tenant="acme", user="globex", password="made-up")
        self.assertRaisesRegex(compactd.PermissionDenied, "check the tenant", mistaken.search, compacted, "shard3x77")
        self.assertRaisesRegex(compactd.PermissionDenied, "check the tenant", mistaken.compact, work(1), 3000)
        mistyped = self.client(f"nats://acme:mistyped@{address}", tenant="acme")
        self.assertRaisesRegex(compactd.PermissionDenied, "login", mistyped.compact, work(1), 3000)

    def test_a_transcript_that_cannot_fit_is_no_error(self) -> None:
        messages = [{"role": "user", "content": "Keep every word. " * 500}]
        result = self.client(self.start_worker()).compact(messages, 500)
        self.assertEqual((result.fits, result.transcript), (False, messages))
        self.assertRegex(result.reason, "^irreducible: ")

    def test_bad_requests_are_explained(self) -> None:
        client = self.client(self.start_worker())
        self.assertRaisesRegex(compactd.InvalidRequest, "^invalid_transcript: ", client.compact, {"messages": 7}, 50)
        self.assertRaisesRegex(compactd.InvalidRequest, "threshold", client.compact, work(1), 0)
        self.assertRaisesRegex(compactd.InvalidRequest, "plain JSON", client.compact, [object()], 50)
        self.assertRaisesRegex(compactd.InvalidRequest, "no field 'tagret'", client.compact, work(1), 50, tagret=5)
        self.assertRaisesRegex(compactd.InvalidRequest, "tenant", compactd.Client, tenant="a.*")

    def test_a_queue_that_cannot_take_or_answer_a_job_says_so(self) -> None:
        url = self.start_worker("--lanes=batch", "--live-backlog=1", "--max-storage-mib=10")
        self.assertRaisesRegex(compactd.TimedOut, "is a worker running", self.client(url, timeout=2).compact, [], 50)
        self.assertRaisesRegex(compactd.QueueFull, "add workers", self.client(url).compact, [], 50)
        self.assertRaisesRegex(compactd.StorageFull, "max-storage", self.client(url).compact, noise(3_000_000), 50)

    def test_a_client_outlives_its_server(self) -> None:
        url = self.start_worker()
        client = self.client(url)
        client.compact(work(1), 5000)
        self.stop_worker()
        self.assertRaisesRegex(compactd.Unreachable, "check NATS_URL", client.compact, work(1), 5000)
        self.start_worker(listen=url.removeprefix("nats://"))
        self.assertEqual(client.compact(work(1), 5000).status, "unchanged")

    def test_the_command(self) -> None:
        url = self.start_worker()

        def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
            command = [sys.executable, "-m", "compactd", *arguments]
            return subprocess.run(command, env={"NATS_URL": url}, capture_output=True, text=True, timeout=60)

        ran = run(SESSION, "5000")
        self.assertRegex(ran.stderr, r"^pruned: \d+ -> \d+ tokens\n$")
        self.assertIn("SKILL_PRUNED", ran.stdout)
        self.assertRegex(run(SESSION, "many").stderr, "^usage: ")
        self.assertRegex(run(SESSION.with_name("absent.json"), "5000").stderr, "^cannot read ")
