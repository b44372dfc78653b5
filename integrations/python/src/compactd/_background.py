"""Compacts beside a running agent. The libraries' adapters share it.

The agent keeps its whole history. A cut stands in for the first messages of that history in each
prompt, so every prompt extends the last one until the next cut.
"""

import asyncio
import concurrent.futures
import contextlib
import hashlib
import json
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NotRequired, TypedDict

from ._async_client import AsyncClient, encode_event
from ._client import Client
from ._errors import CompactError, InvalidRequest, JobFailed
from ._types import Fields, Json, Options, Result

log = logging.getLogger("compactd")

# A token is about 4 bytes of prose, but as few as 2 of digits. Workers count better, so they are asked early.
_USUAL_BYTES, _FEWEST_BYTES = 4, 2
# A prompt this far above the threshold waits for its compaction.
_CEILING = 1.25
# Pruning that leaves more than this share of the threshold would soon be repeated, so a deeper cut is asked for.
_ROOMY = 0.75
# A cut costs the provider's cache, so it must free this share. After one that does not, the prompt must grow by it.
_WORTHWHILE = 0.1
_RETRY_SECONDS = 30
_MOST_JOBS = 256


class Settings(TypedDict):
    # The default is `Client()`.
    client: NotRequired[Client]
    # How far down to aim. The default is half the threshold.
    target: NotRequired[int]
    # The most seconds to wait for a job, once the prompt is a quarter above the threshold. The default is 20.
    wait: NotRequired[float]
    # `archive` is on by default, since the recall tool reads it.
    options: NotRequired[Options]


class Cut(TypedDict):
    """Plain data, so that a checkpoint can hold it."""

    # It stands for so many messages, which have this digest.
    covers: int
    digest: str
    rows: list[Json]
    # The messages before this index were written over another prompt, so their usage and signatures are stale.
    since: int
    drops_thinking: bool


def digests_of(rows: list[Json]) -> list[str]:
    """Returns a digest of the first n rows for each n, from 0."""
    digest = hashlib.sha256()
    digests = [digest.hexdigest()]
    for row in rows:
        digest.update(json.dumps(row, sort_keys=True, default=str).encode())
        digests.append(digest.hexdigest())
    return digests


def size_of(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace"))


@dataclass
class Prompt:
    """What the agent is about to send."""

    # The history, with the cut in place if there is one.
    rows: list[Json]
    cut: Cut | None
    # Those of the whole history.
    digests: list[str]
    model: str
    # The system prompt and the tools. They stay out of the job, so that no cut holds their text.
    beside: Any
    fields: Fields
    size: int = field(init=False)

    def __post_init__(self) -> None:
        overhead = size_of(self.beside)
        self.size = size_of(self.rows) + overhead
        self.fields["overhead_tokens"] = overhead // _USUAL_BYTES

    def tokens(self, bytes_each: int) -> int:
        return max(self.size // bytes_each, self.fields.get("reported_tokens", 0))


@dataclass
class _Job:
    outcome: concurrent.futures.Future[Result]
    covers: int
    size: int
    started: float = field(default_factory=time.monotonic)
    is_reported: bool = False


class Background:
    """Knows a conversation by its messages alone, so that any number of them can share one."""

    def __init__(self, threshold: int, settings: Settings) -> None:
        if unknown := sorted(settings.keys() - Settings.__annotations__.keys()):
            raise InvalidRequest(f"there is no setting {unknown[0]!r}")
        self._target = settings.get("target", max(1, threshold // 2))
        if not 0 < self._target <= threshold:
            raise InvalidRequest(f"the target {self._target} must be from 1 to the threshold, {threshold}")
        self._threshold = threshold
        self._client = settings.get("client") or Client()
        self._wait = settings.get("wait", 20)
        self._options: Options = {"archive": True, "rule": "handoff", **settings.get("options", {})}
        self.has_archive = self._options["archive"]
        self._lock = threading.Lock()
        # By the digest of the messages that each covers, the oldest first.
        self._jobs: OrderedDict[str, _Job] = OrderedDict()

    def next_cut(self, prompt: Prompt) -> Cut | None:
        """Returns a new cut if one is ready. Starts a job if one is due."""
        cut, job = self._advance(prompt)
        if job and (seconds := self._patience(prompt, job)):
            concurrent.futures.wait([job.outcome], seconds)
            return self._cut_from(job, prompt)
        return cut

    async def anext_cut(self, prompt: Prompt) -> Cut | None:
        cut, job = self._advance(prompt)
        if job and (seconds := self._patience(prompt, job)):
            await asyncio.to_thread(concurrent.futures.wait, [job.outcome], seconds)
            return self._cut_from(job, prompt)
        return cut

    def _patience(self, prompt: Prompt, job: _Job) -> float:
        """It runs from the job's start, so that a fleet that is down delays the agent once for each job."""
        if prompt.tokens(_USUAL_BYTES) <= self._threshold * _CEILING:
            return 0
        return max(0, job.started + self._wait - time.monotonic())

    def _advance(self, prompt: Prompt) -> tuple[Cut | None, _Job | None]:
        """Returns a new cut, or else the job that is under way."""
        covered = prompt.cut["covers"] if prompt.cut else 0
        with self._lock:
            key = next((digest for digest in prompt.digests[:covered:-1] if digest in self._jobs), "")
            if job := self._jobs.get(key):
                if not job.outcome.done():
                    return None, job
                if cut := self._cut_from(job, prompt):
                    return cut, None
                if not _is_worth_repeating(job, prompt):
                    return None, None
                del self._jobs[key]
            if prompt.tokens(_FEWEST_BYTES) <= self._threshold or len(prompt.digests) - 1 <= covered:
                return None, None
            outcome = self._client._start(partial(self._compact, prompt))
            job = self._jobs[prompt.digests[-1]] = _Job(outcome, len(prompt.digests) - 1, prompt.size)
            if len(self._jobs) > _MOST_JOBS:
                self._jobs.popitem(last=False)[1].outcome.cancel()
            return None, job

    async def _compact(self, prompt: Prompt, client: AsyncClient) -> Result:
        deadline = datetime.now(UTC) + timedelta(seconds=client.timeout * 0.8)
        fields: Fields = {**prompt.fields, "target": self._target, "deadline": deadline.isoformat()}
        body = {"model": prompt.model, _list_name(prompt): prompt.rows}

        async def run(options: Options) -> Result:
            event: Fields = {**fields, "options": options}
            result = await client._run(encode_event(body, self._threshold, event))
            roomy = max(self._target, int(self._threshold * _ROOMY))
            if result.status == "pruned" and result.tokens_after > roomy:
                with contextlib.suppress(CompactError):  # the first result will do
                    deeper = await client._run(encode_event(body, roomy, event))
                    result = deeper if deeper.fits else result
            # The outcome is remembered, so it should hold no more than it must.
            is_worthwhile = result.tokens_after <= result.tokens_before * (1 - _WORTHWHILE)
            return result if is_worthwhile else replace(result, transcript=None)

        try:
            return await run(self._options)
        except JobFailed as error:
            if error.code != "storage_full" or not self.has_archive:
                raise
            log.warning("compacting without the archive, so recall will miss these turns: %s", error)
            return await run({**self._options, "archive": False})

    def _cut_from(self, job: _Job, prompt: Prompt) -> Cut | None:
        if not job.outcome.done() or job.outcome.cancelled():
            return None
        is_news, job.is_reported = not job.is_reported, True
        if error := job.outcome.exception():
            if is_news:
                log.warning("the agent goes on without compaction: %s", error)
            return None
        result = job.outcome.result()
        if is_news and not result.fits:
            log.warning("the prompt stays above the threshold: %s", result.reason)
        if result.transcript is None:
            return None
        log.info("compacted: %s, %d -> %d tokens", result.status, result.tokens_before, result.tokens_after)
        return Cut(
            covers=job.covers,
            digest=prompt.digests[job.covers],
            rows=result.transcript[_list_name(prompt)],
            since=len(prompt.digests) - 1,
            drops_thinking=result.details.get("thinking") == "drop",
        )

    def recall(self, arguments: str | Mapping[str, Any]) -> str:
        """A model can do without an answer, so an error becomes the tool's text."""
        try:
            return self._client.handle_recall(arguments)
        except CompactError as error:
            return f"Error: {error}"


def _list_name(prompt: Prompt) -> str:
    return "input" if prompt.fields.get("format") == "responses" else "messages"


def _is_worth_repeating(job: _Job, prompt: Prompt) -> bool:
    """Takes a job that has ended with no cut."""
    if job.outcome.cancelled() or job.outcome.exception():
        return time.monotonic() - job.started >= _RETRY_SECONDS
    if job.outcome.result().status == "unchanged":
        return prompt.size != job.size
    return prompt.size > job.size * (1 + _WORTHWHILE)
