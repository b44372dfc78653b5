import asyncio
import json
import re
import uuid
from collections.abc import Mapping
from typing import Any, Self, Unpack

from opentelemetry import trace

from ._connection import Connection
from ._errors import CompactError, Expired, InvalidRequest, JobFailed, NotArchived, TimedOut
from ._queue import Queue
from ._types import Fields, Json, Result

_INVALID = ("invalid_event", "invalid_transcript", "unsupported_version")
_ARCHIVE = re.compile(rb"## Archive\\nTo read removed text[^\\]*: recall (\d{18}:[\d-]+)")


def encode(value: Any) -> bytes:
    """An agent that cuts strings can leave half of a surrogate pair, which only an escape can carry."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as cause:
        raise InvalidRequest(f"the request must be plain JSON data: {cause}") from cause
    return text.encode(errors="backslashreplace")


def encode_event(transcript: Any, threshold: int, fields: Fields) -> bytes:
    if unknown := sorted(fields.keys() - Fields.__annotations__.keys()):
        raise InvalidRequest(f"an event has no field {unknown[0]!r}")
    return encode({"version": 1, "threshold": threshold, "transcript": transcript, **fields})


class AsyncClient:
    """Compacts for one tenant, on one event loop. It connects at its first call, and again after a loss.

    `url` is `NATS_URL` by default, and the login comes from the same variables as the commands'.
    `timeout` bounds each call, in seconds. Other keywords go to `nats.connect`.
    """

    def __init__(
        self, url: str | None = None, *, tenant: str = "default", timeout: float = 300, **nats_options: Any
    ) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,128}", tenant):
            raise InvalidRequest(f"the tenant {tenant!r} is not valid: use 1 to 128 letters, digits, - and _")
        self.tenant = tenant
        self.timeout = timeout
        self._connection = Connection(url, nats_options)
        self._queue = Queue(self._connection, tenant)

    async def compact(self, transcript: Any, threshold: int, **fields: Unpack[Fields]) -> Result:
        """Compacts a list of messages or a whole request body. One that cannot fit is no error: see `Result.fits`."""
        return await self._run(encode_event(transcript, threshold, fields))

    async def _run(self, event: bytes) -> Result:
        job = uuid.uuid4().hex
        attributes = {"compactd.tenant": self.tenant, "messaging.message.id": job}
        # An error's text is left out of the span, as it is in the workers'.
        with trace.get_tracer("compactd").start_as_current_span(
            "compact", attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                return _result_of(job, event, await self._await_answer(job, event))
            except CompactError as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise

    async def _await_answer(self, job: str, event: bytes) -> Json:
        try:
            async with asyncio.timeout(self.timeout):
                answer: Json = json.loads(await self._queue.run(job, event))
                return answer
        except TimedOut:
            raise
        except TimeoutError as cause:
            raise TimedOut(f"no result for job {job} in {self.timeout:g} seconds; is a worker running?") from cause

    async def recall(self, ref: str) -> str:
        """Returns text that a compaction with the option `archive` removed. `ref` follows "recall" in a stub."""
        text: str = ""
        while True:
            page = await self._ask_archive({"ref": ref, "offset": len(text), "limit": 2**20})
            text += str(page["text"])
            if not page["more"]:
                return text

    async def search(self, compacted: Any, query: str) -> str:
        """Searches all that a transcript's archived compactions removed, for words or a call's number such as #14."""
        if not query.strip():
            raise InvalidRequest("the query is empty")
        ref = _ARCHIVE.search(encode(compacted))
        if not ref:
            raise NotArchived("the transcript names no archive; compact it with the option archive")
        return await self.handle_recall({"ref": ref[1].decode(), "query": query})

    async def handle_recall(self, arguments: str | Mapping[str, Any]) -> str:
        """Answers a model's call of `RECALL_TOOL`, a page at a time."""
        try:
            call = dict(json.loads(arguments) if isinstance(arguments, str) else arguments)
        except (TypeError, ValueError) as cause:
            raise InvalidRequest("the arguments must be {ref, query, offset, limit}") from cause
        page = await self._ask_archive(call)
        text: str = page["text"]
        if page["more"]:
            text += (
                f"\n[{page['more']} more characters; call again with offset {(call.get('offset') or 0) + len(text)}]"
            )
        return text

    async def _ask_archive(self, call: Json) -> Json:
        subject = f"compact.blob.{self.tenant}.ask.archive.recall"
        reply = await self._connection.request(subject, encode(call), seconds=min(self.timeout, 30))
        page: Json = json.loads(reply.data)
        if reason := page.get("reason"):
            code, _, sentence = reason.partition(": ")
            raise {"bad_request": InvalidRequest, "expired": Expired}.get(code, CompactError)(sentence)
        return page

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _result_of(job: str, event: bytes, answer: Json) -> Result:
    reason = answer.get("reason", "")
    if answer["status"] == "failed":
        raise InvalidRequest(reason) if reason.startswith(_INVALID) else JobFailed(reason)
    transcript = answer.pop("transcript", None) or json.loads(event)["transcript"]
    return Result(job, answer["status"], transcript, answer["tokens_before"], answer["tokens_after"], reason, answer)
