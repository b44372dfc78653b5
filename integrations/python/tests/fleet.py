"""Runs the real `worker` and `nats-server`, which must be on PATH."""

import os
import re
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any

from compactd import Client


def log_of(number: int) -> str:
    return "".join(f"log {number} line {line}: all is well with shard{number}x{line}\n" for line in range(150))


def work(rounds: int) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Read every log."}]
    for number in range(rounds):
        function = {"name": "read_file", "arguments": f'{{"path":"log{number}"}}'}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": log_of(number)})
    return messages


class WithWorker(unittest.TestCase):
    def start_worker(self, *flags: str, listen: str = "127.0.0.1:0") -> str:
        """Returns the URL of its embedded server."""
        store = self.enterContext(tempfile.TemporaryDirectory())
        return self.join_worker("--embedded", f"--listen={listen}", f"--store={store}", *flags)

    def join_worker(self, *flags: str) -> str:
        self.worker, url = self._start(["worker", "--http=127.0.0.1:0", *flags], r'worker ready.*? nats="?([^\s"]+)')
        return url

    def start_tenants(self) -> str:
        """Starts a server with the shipped accounts, and returns its address. Each password is `made-up`."""
        store = self.enterContext(tempfile.TemporaryDirectory())
        accounts = Path(__file__).parents[3] / "deploy/nats/tenants.conf"
        command = ["nats-server", "-c", str(accounts), "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", store]
        passwords = {f"{user}_PASSWORD": "made-up" for user in ("WORKER", "ACME", "GLOBEX")}
        return self._start(command, r"client connections on (\S+)", **passwords)[1]

    def _start(self, command: list[str], ready: str, **variables: str) -> tuple[subprocess.Popen[str], str]:
        # A bare environment keeps the caller's server and model settings away.
        environment = {"PATH": os.environ["PATH"], **variables}
        process = self.enterContext(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        give_up = threading.Timer(60, process.kill)
        give_up.start()
        self.addCleanup(give_up.cancel)
        log = ""
        for line in process.stderr or []:
            log += line
            if found := re.search(ready, line):
                give_up.cancel()
                # A full pipe would stop the process.
                drain = threading.Thread(target=list, args=[process.stderr])
                drain.start()
                self.addCleanup(drain.join)
                self.addCleanup(process.kill)
                return process, found[1]
        self.fail(f"{command[0]} did not become ready:\n{log}")

    def stop_worker(self) -> None:
        self.worker.kill()
        self.worker.wait()

    def client(self, url: str, **keywords: Any) -> Client:
        return self.enterContext(Client(url, **{"timeout": 60, **keywords}))
