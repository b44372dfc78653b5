import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, Self, TypeVar, Unpack

from ._async_client import AsyncClient, encode_event
from ._types import Fields, Result

T = TypeVar("T")


class Client:
    """`AsyncClient` for code that blocks. Threads may share one. It runs an event loop on a thread of its own."""

    def __init__(
        self, url: str | None = None, *, tenant: str = "default", timeout: float = 300, **nats_options: Any
    ) -> None:
        self.tenant = tenant
        self.timeout = timeout
        self._new_client = partial(AsyncClient, url, tenant=tenant, timeout=timeout, **nats_options)
        self._client = self._new_client()
        self._lock = threading.Lock()
        self._running: _Loop | None = None

    def compact(self, transcript: Any, threshold: int, **fields: Unpack[Fields]) -> Result:
        """Compacts a list of messages or a whole request body. One that cannot fit is no error: see `Result.fits`."""
        return self.submit(transcript, threshold, **fields).result()

    def submit(self, transcript: Any, threshold: int, **fields: Unpack[Fields]) -> Future[Result]:
        """Starts `compact` and returns at once. The caller may go on changing the transcript."""
        event = encode_event(transcript, threshold, fields)
        return self._start(lambda client: client._run(event))

    def recall(self, ref: str) -> str:
        """Returns text that a compaction with the option `archive` removed. `ref` follows "recall" in a stub."""
        return self._start(lambda client: client.recall(ref)).result()

    def search(self, compacted: Any, query: str) -> str:
        """Searches all that a transcript's archived compactions removed, for words or a call's number such as #14."""
        return self._start(lambda client: client.search(compacted, query)).result()

    def handle_recall(self, arguments: str | Mapping[str, Any]) -> str:
        """Answers a model's call of `RECALL_TOOL`, a page at a time."""
        return self._start(lambda client: client.handle_recall(arguments)).result()

    def _start(self, call: Callable[[AsyncClient], Coroutine[Any, Any, T]]) -> Future[T]:
        with self._lock:
            # A forked process has neither the thread nor a connection of its own.
            if self._running is None or self._running.process != os.getpid():
                self._client = self._new_client()
                self._running = _Loop(self._client)
            # The task gets a copy of this thread's context, and with it the current span.
            return asyncio.run_coroutine_threadsafe(call(self._client), self._running.loop)

    def close(self) -> None:
        """Cancels the calls that are under way. A later call connects again."""
        with self._lock:
            running, self._running = self._running, None
        if running and running.process == os.getpid():
            running.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Loop:
    def __init__(self, client: AsyncClient) -> None:
        self.process = os.getpid()
        self.loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[client], name="compactd", daemon=True)
        self._thread.start()

    def _run(self, client: AsyncClient) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:  # it cancels what is left
            runner.run(self._stopping.wait())
            runner.run(client.close())

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
