"""Sends one tenant's events and reads their results, as docs/protocol.md says."""

import asyncio
import contextlib
import hashlib
import json

import nats.errors
import zstandard
from nats.aio.msg import Msg
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ._connection import Connection
from ._errors import CompactError, InvalidRequest, NoWorker, QueueFull, StorageFull, TimedOut, Unreachable

_MAX_BODY = 132 * 2**20
_MAX_CHUNK = 512 * 2**10
_HEADER_ROOM = 8 * 2**10
_WORTH_COMPRESSING = 4 * 2**10
# A reconnect or an election passes, and the job is still queued.
_PASSING = (NoWorker, TimedOut, Unreachable)


class Queue:
    def __init__(self, connection: Connection, tenant: str) -> None:
        self._connection = connection
        self._tenant = tenant

    async def run(self, job: str, event: bytes) -> bytes:
        """Returns the result's body, however long that takes."""
        woken = asyncio.Event()

        async def wake(_: Msg) -> None:
            woken.set()

        connection = await self._connection.open()
        try:
            done = await connection.subscribe(f"compact.done.{self._tenant}.{job}", cb=wake)
        except nats.errors.Error as cause:
            raise Unreachable(f"the connection to NATS failed: {cause!r}") from cause
        try:
            await self._send(job, event, connection.max_payload - _HEADER_ROOM)
            while True:
                # The wake-up can be lost, or come before a replica has the result, so poll too.
                if woken.is_set():
                    await asyncio.sleep(0.1)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), 1)
                with contextlib.suppress(*_PASSING):
                    if result := await self._read("COMPACT_RESULT", f"compact.result.{self._tenant}.{job}"):
                        return await self._body_of(result)
        finally:
            with contextlib.suppress(nats.errors.Error):  # the connection may have closed
                await done.unsubscribe()

    async def _send(self, job: str, body: bytes, room: int) -> None:
        if len(body) > _MAX_BODY:
            raise InvalidRequest(f"the event has {len(body)} bytes; the limit is 132 MiB")
        subject = f"compact.request.live.{self._tenant}.{job}"
        headers = {
            "Content-Type": "application/json",
            "Compactd-Accept-Encoding": "zstd",
            "Compactd-Omit-Unchanged": "true",
            "Compactd-Size": str(len(body)),
        }
        TraceContextTextMapPropagator().inject(headers)
        if len(body) >= _WORTH_COMPRESSING:
            body = await asyncio.to_thread(zstandard.compress, body, 1)
            headers["Compactd-Encoding"] = "zstd"
        if len(body) <= room:
            return await self._publish(subject, body, headers)

        checksum = hashlib.sha256(body).hexdigest()
        blob = f"{job}_{checksum[:24]}"
        if answer := await self._ask(blob, "room", f"live {len(body)}"):
            when = "now" if answer == b"full" else "ever"
            raise StorageFull(
                f"COMPACT_BLOB cannot {when} take {len(body)} bytes; raise the workers' --max-storage-mib"
            )
        size = min(room, _MAX_CHUNK)
        starts = range(0, len(body), size)
        headers |= {"Compactd-Blob": blob, "Compactd-Chunks": str(len(starts)), "Compactd-Checksum": checksum}
        try:
            for number, start in enumerate(starts):
                await self._publish(f"compact.blob.{self._tenant}.{blob}.{number}", body[start : start + size])
            await self._publish(subject, b"", headers)
        except QueueFull:
            await self._ask(blob, "release")
            raise

    async def _ask(self, blob: str, question: str, body: str = "") -> bytes:
        """With no reply, the sender may go ahead."""
        subject = f"compact.blob.{self._tenant}.{blob}.ask.{question}"
        with contextlib.suppress(NoWorker, TimedOut):
            return (await self._connection.request(subject, body.encode(), seconds=2)).data
        return b""

    async def _publish(self, subject: str, body: bytes, headers: dict[str, str] | None = None) -> None:
        for pause in (0.1, 0.4, 1, None):  # publishing again is safe, and an election may be under way
            try:
                reply = await self._connection.request(subject, body, headers)
                break
            except _PASSING:
                if pause is None:
                    raise
                await asyncio.sleep(pause)
        error = json.loads(reply.data).get("error")
        if not error or "per subject" in error["description"]:  # an earlier try did arrive
            return
        if "maximum bytes" in error["description"] or error.get("err_code") in (10002, 10023):
            raise StorageFull(f"the queue's storage is full: {error['description']}")
        if "maximum messages" in error["description"]:
            raise QueueFull("the queue is full; try again later, or add workers")
        raise CompactError(f"NATS refused {subject}: {error['description']}")

    async def _read(self, stream: str, subject: str) -> Msg | None:
        message = await self._connection.request(f"$JS.API.DIRECT.GET.{stream}.{subject}")
        status = (message.headers or {}).get("Status")
        if status and status != "404":
            raise CompactError(f"cannot read {subject}: status {status}")
        return None if status else message

    async def _body_of(self, result: Msg) -> bytes:
        headers, body = result.headers or {}, result.data
        if blob := headers.get("Compactd-Blob"):
            body = b"".join([await self._chunk(blob, number) for number in range(int(headers["Compactd-Chunks"]))])
            if hashlib.sha256(body).hexdigest() != headers["Compactd-Checksum"]:
                raise CompactError("the result's chunks do not match its checksum")
        if headers.get("Compactd-Encoding") == "zstd":
            return await asyncio.to_thread(zstandard.decompress, body, int(headers["Compactd-Size"]))
        return body

    async def _chunk(self, blob: str, number: int) -> bytes:
        for _ in range(6):  # a replica can lag behind the result
            if chunk := await self._read("COMPACT_BLOB", f"compact.blob.{self._tenant}.{blob}.{number}"):
                return chunk.data
            await asyncio.sleep(0.1)
        raise CompactError(f"chunk {number} of the result is missing; it may have been dropped to make room")
