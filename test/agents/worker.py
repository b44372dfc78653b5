"""Runs a worker with an embedded NATS server."""

import contextlib
import tempfile
from collections.abc import Iterator

from sandbox import Sandbox, wait_until_ready

_NATS = "127.0.0.1:14222"
_HTTP = "127.0.0.1:19464"


@contextlib.contextmanager
def running_worker(sandbox: Sandbox, *flags: str) -> Iterator[None]:
    """Serves inside the block, with empty streams. The sandbox's programs find it through NATS_URL."""
    store = tempfile.mkdtemp(prefix="store-", dir=sandbox.folder)
    command = ["worker", "--embedded", f"--listen={_NATS}", f"--http={_HTTP}", f"--store={store}", *flags]
    with sandbox.running(command) as worker:
        wait_until_ready(f"http://{_HTTP}/readyz", worker)
        sandbox.environment["NATS_URL"] = f"nats://{_NATS}"
        try:
            yield
        finally:
            del sandbox.environment["NATS_URL"]
