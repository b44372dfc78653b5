"""A compactd client, following docs/protocol.md. Usage: python compact.py FILE THRESHOLD"""

import asyncio
import contextlib
import hashlib
import json
import os
import sys
import uuid
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import nats
import nats.errors
import nats.js.errors
from nats.aio.client import Client
from nats.aio.msg import Msg


class Result(TypedDict):
    """The fields that most callers need. The protocol lists the others."""

    status: str
    transcript: NotRequired[Any]
    reason: NotRequired[str]
    tokens_before: NotRequired[int]
    tokens_after: NotRequired[int]


class CompactError(Exception):
    """No result could be had."""


async def compact(
    nc: Client, transcript: Any, threshold: int, *, tenant: str = "default", timeout: float = 300, **fields: Any
) -> Result:
    """Compacts a list of messages or a whole request body. A `failed` or `over_threshold` result is returned.

    `fields` are more fields of the event, such as `todos`, `reported_tokens` and `options`.
    """
    job = uuid.uuid4().hex
    event = json.dumps({"version": 1, "threshold": threshold, "transcript": transcript, **fields}).encode()
    done = await nc.subscribe(f"compact.done.{tenant}.{job}")
    try:
        async with asyncio.timeout(timeout):
            await _send(nc, tenant, job, event)
            while not (message := await _read(nc, "COMPACT_RESULT", f"compact.result.{tenant}.{job}")):
                with contextlib.suppress(nats.errors.TimeoutError):  # the wake-up can be lost, so poll too
                    await done.next_msg(timeout=1)
            result: Result = json.loads(await _body_of(nc, tenant, message))
            return result
    except nats.js.errors.NoStreamResponseError as cause:
        raise CompactError("cannot queue the job: no worker has run here, or NATS has no leader") from cause
    except nats.errors.Error as cause:
        raise CompactError(f"cannot run job {job}: {cause}") from cause
    except TimeoutError as cause:
        raise CompactError(f"no result for job {job} after {timeout} seconds; is a worker running?") from cause
    finally:
        with contextlib.suppress(nats.errors.Error):  # the connection may have closed
            await done.unsubscribe()


async def _send(nc: Client, tenant: str, job: str, body: bytes) -> None:
    if len(body) > 132 * 2**20:
        raise CompactError("the event is larger than 132 MiB")
    js = nc.jetstream()
    room = nc.max_payload - 8192  # headers count against max_payload
    headers = {
        "Content-Type": "application/json",
        "Compactd-Accept-Encoding": "identity",  # Python has no zstd before 3.14
    }
    if len(body) > room:
        blob = f"{job}_{uuid.uuid4().hex[:8]}"
        starts = range(0, len(body), room)
        for number, start in enumerate(starts):
            await js.publish(f"compact.blob.{tenant}.{blob}.{number}", body[start : start + room])
        headers |= {
            "Compactd-Size": str(len(body)),
            "Compactd-Blob": blob,
            "Compactd-Chunks": str(len(starts)),
            "Compactd-Checksum": hashlib.sha256(body).hexdigest(),
        }
        body = b""
    await js.publish(f"compact.request.live.{tenant}.{job}", body, headers=headers)


async def _read(nc: Client, stream: str, subject: str) -> Msg | None:
    """Returns the stored message, or None if it cannot be had yet."""
    try:
        message = await nc.request(f"$JS.API.DIRECT.GET.{stream}.{subject}", timeout=5)
    except (nats.errors.TimeoutError, nats.errors.NoRespondersError):
        return None  # a reconnect or an election passes, and the job is still queued
    status = (message.headers or {}).get("Status")
    if status == "404":
        return None
    if status:
        raise CompactError(f"cannot read {subject}: status {status}")
    return message


async def _body_of(nc: Client, tenant: str, message: Msg) -> bytes:
    headers = message.headers or {}
    if "Compactd-Blob" not in headers:
        return message.data
    blob = f"compact.blob.{tenant}.{headers['Compactd-Blob']}"
    body = b"".join([await _chunk(nc, f"{blob}.{number}") for number in range(int(headers["Compactd-Chunks"]))])
    if hashlib.sha256(body).hexdigest() != headers["Compactd-Checksum"]:
        raise CompactError("the result's chunks do not match its checksum")
    return body


async def _chunk(nc: Client, subject: str) -> bytes:
    for _ in range(6):  # a replica can lag behind the result
        if chunk := await _read(nc, "COMPACT_BLOB", subject):
            return chunk.data
        await asyncio.sleep(0.1)
    raise CompactError(f"chunk {subject} of the result is missing")


async def _connect() -> Client:
    async def report(error: Exception) -> None:
        print(f"NATS: {error}", file=sys.stderr)  # a denied permission is heard only here

    servers = (os.environ.get("NATS_URL") or "nats://127.0.0.1:4222").split(",")
    try:
        # Left alone, the library would try for two minutes.
        return await asyncio.wait_for(nats.connect(servers, error_cb=report), timeout=3)
    except (OSError, nats.errors.Error) as cause:
        raise CompactError("cannot connect to NATS; check NATS_URL") from cause


async def _main(arguments: list[str]) -> int:
    if len(arguments) != 2 or not arguments[1].isdecimal():
        raise CompactError("usage: python compact.py FILE THRESHOLD")
    try:
        transcript = json.loads(Path(arguments[0]).read_bytes())
    except (OSError, ValueError) as cause:
        raise CompactError(f"cannot read {arguments[0]}: {cause}") from cause
    async with await _connect() as nc:
        result = await compact(nc, transcript, int(arguments[1]))
    if "transcript" in result:
        print(json.dumps(result["transcript"]))
    outcome = result.get("reason") or f"{result.get('tokens_before', 0)} -> {result.get('tokens_after', 0)} tokens"
    print(f"{result['status']}: {outcome}", file=sys.stderr)
    return 1 if result["status"] in ("failed", "over_threshold") else 0


if __name__ == "__main__":
    try:
        sys.exit(asyncio.run(_main(sys.argv[1:])))
    except CompactError as error:
        sys.exit(str(error))
