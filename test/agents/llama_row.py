"""Runs the summarizer against llama.cpp's server and a very small model.

The model is too small to write a summary. Left alone it writes nonsense, which must be rejected. So the cases that need
an accepted answer give the server a grammar, which forces the form of a summary and leaves the words to the model.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import llama_server
import project
from llama_server import Exchange, Relay, running_server
from provider import chat
from provider.model import Json
from sandbox import Sandbox, expect
from worker import running_worker

# This build reports its own version as 1, so the package's is shown.
VERSION = ["sh", "-c", f"ls '{os.environ.get('AGENTS_LLAMA')}/conda-meta' | sed -n 's/^llama.cpp-/version: /p'"]

_GRAMMAR = r"""
root ::= "## Goal\n" bullet "## Done\n" bullet
bullet ::= "- The build" (" " [a-z]{1,12}){4} ".\n"
"""
_THRESHOLD = 700
_REQUESTS = ["Audit the build logs of release 7.", "Go on with the other shards.", "Now write the report."]
_FINDINGS = [
    "The linker ran out of memory on shard {}, so I lowered the number of jobs and the build passed.",
    "Shard {} has a stale cache entry, which I removed before I checked its manifest again.",
    "The tests of shard {} timed out twice, because the database was still starting.",
    "I compared shard {} with its manifest and found that two object files are missing.",
]


@dataclass(frozen=True)
class Outcome:
    report: Json
    transcript: list[Json]
    exchanges: list[Exchange]

    def ended(self, ending: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.ending == ending]


def run(sandbox: Sandbox) -> str:
    expect(os.environ.get("AGENTS_LLAMA"), "llama.cpp could not be installed; see the output above")
    expect(os.environ.get("AGENTS_MODEL"), "the model could not be downloaded or converted; see the output above")
    project.write(sandbox.project / "todos.json", json.dumps(project.TODO_LIST))
    cases: list[Callable[[Sandbox], str]] = [_nonsense, _server_gone, _chunks, _overflow]
    return "; ".join(case(sandbox) for case in cases)


def _nonsense(sandbox: Sandbox) -> str:
    session = _session(findings=40)
    # The model would ramble up to its output limit, which takes minutes. This ends it early, with a normal stop.
    server = ["--ctx-size", "2048", "--parallel", "1", "--grammar", "root ::= .{160}"]
    outcome = _summarize(sandbox, session, server, ["--llm-window=2048", "--llm-retries=0"])
    _check_failed(session, outcome, "llm_bad_output")
    expect(outcome.ended("stop"), "no answer came to a normal stop, so none was judged by its text")
    _check_usage(outcome)
    return "the model's own answer is nonsense, and is rejected"


def _server_gone(sandbox: Sandbox) -> str:
    """Kills the server while it works on a request, so that the retries find nothing listening."""
    session = _session(findings=40)
    with running_worker(sandbox, *_model(llama_server.URL), "--llm-retries=2"), contextlib.ExitStack() as publishing:
        with running_server(sandbox, "--ctx-size", "2048", "--batch-size", "64"):  # it reports between batches
            publisher = publishing.enter_context(sandbox.running(_publish(sandbox, session)))
            while publisher.poll() is None and not llama_server.is_busy():
                time.sleep(0.05)
        publisher.wait(timeout=60)
    outcome = _outcome(sandbox, [])
    _check_failed(session, outcome, "llm_unavailable")
    expect(outcome.report["llm_calls"] == 3, f"a server that is gone was called {outcome.report['llm_calls']} times")
    return "a killed server loses nothing"


def _chunks(sandbox: Sandbox) -> str:
    """By default the server's slots share one window, which chunks that are sent together overfill."""
    session = _session(findings=80)
    outcome = _summarize(sandbox, session, ["--ctx-size", "2048", "--grammar", _GRAMMAR], ["--llm-window=2048"])
    _check_summarized(session, outcome)
    chunks = [exchange for exchange in outcome.ended("stop") if "</transcript>" in exchange.question]
    expect(len(chunks) > 1, "the input was not cut into chunks")
    expect(outcome.ended("server_error"), "the chunks never overfilled the server's shared window")
    return f"with a grammar that forces a summary's form, {len(chunks)} chunks are merged"


def _overflow(sandbox: Sandbox) -> str:
    """The worker is not told how small the window is. First the prompt exceeds it, and then only the answer does."""
    window = 1536
    server = ["--ctx-size", str(window), "--parallel", "1", "--grammar", _GRAMMAR]
    padding = 300

    session = _session(findings=40, padding=padding)
    outcome = _summarize(sandbox, session, server, [])
    first = outcome.exchanges[0]
    expect(first.ending == "exceed_context_size_error", f"a prompt above the window ended with {first.ending}")
    _check_summarized(session, outcome)

    room_for_answer = 10
    excess = first.answer["error"]["n_prompt_tokens"] - window
    session = _session(findings=40, padding=padding - excess - room_for_answer)
    outcome = _summarize(sandbox, session, server, [])
    first = outcome.exchanges[0]
    expect(first.ending == "length", f"an answer that fills the window ended with {first.ending}")
    _check_summarized(session, outcome)
    expect(len(outcome.exchanges[1].question) < len(first.question), "a full window did not lead to a shorter prompt")
    return "with that grammar, an overflow and a full window are recovered from"


def _session(findings: int, padding: int = 0) -> list[Json]:
    """The assistant's replies are most of it, and only a summary may shorten them. Padding is counted in tokens."""
    lines = [_FINDINGS[n % len(_FINDINGS)].format(100 + n) for n in range(findings)]
    messages: list[Json] = [{"role": "system", "content": project.RULE}]
    messages.append({"role": "user", "content": _REQUESTS[0]})
    messages.append({"role": "assistant", "content": "The log says:" + " ok" * padding})
    for start in range(0, findings, 10):
        messages.append({"role": "user", "content": _REQUESTS[1]})
        messages.append({"role": "assistant", "content": "\n".join(lines[start : start + 10])})
    messages.append({"role": "user", "content": _REQUESTS[2]})
    return messages


def _model(url: str) -> list[str]:
    return [f"--llm-base-url={url}/v1", "--llm-model=SmolLM2"]


def _summarize(sandbox: Sandbox, session: list[Json], server_flags: list[str], worker_flags: list[str]) -> Outcome:
    with (
        Relay() as relay,
        running_server(sandbox, *server_flags),
        running_worker(sandbox, *_model(relay.url), *worker_flags),
    ):
        sandbox.run(_publish(sandbox, session), seconds=600)
    with (sandbox.folder / "exchanges.jsonl").open("a") as record:
        record.writelines(json.dumps(asdict(exchange)) + "\n" for exchange in relay.exchanges)
    return _outcome(sandbox, relay.exchanges)


def _publish(sandbox: Sandbox, session: list[Json]) -> list[str]:
    """Readies the files, and returns the command that compacts the session."""
    project.write(sandbox.project / "session.json", json.dumps(session))
    for name in ("report.json", "out.json"):
        (sandbox.project / name).unlink(missing_ok=True)
    files = ["--todos=todos.json", "--report=report.json", "--out=out.json", "session.json"]
    return ["publisher", "compact", f"--threshold={_THRESHOLD}", *files]


def _outcome(sandbox: Sandbox, exchanges: list[Exchange]) -> Outcome:
    expect((sandbox.project / "out.json").exists(), "the publisher wrote no transcript")
    report, transcript = (json.loads((sandbox.project / name).read_text()) for name in ("report.json", "out.json"))
    return Outcome(report, transcript, exchanges)


def _check_kept(outcome: Outcome) -> str:
    """Checks what every output must hold, and returns its text."""
    prompt = chat.read({"messages": outcome.transcript})
    chat.check(prompt)
    for words in (project.RULE, _REQUESTS[0], _REQUESTS[-1]):
        expect(words in prompt.text, f"the output lacks {words!r}")
    return prompt.text


def _check_failed(session: list[Json], outcome: Outcome, code: str) -> None:
    reason = outcome.report.get("reason", outcome.report["status"])
    expect(reason.startswith(f"{code}:"), f"expected {code}, and got {reason}")
    expect(outcome.report.get("retryable"), f"{code} is not retryable")
    expect(outcome.transcript == session, f"the transcript changed after {code}")


def _check_summarized(session: list[Json], outcome: Outcome) -> None:
    report = outcome.report
    expect(report["status"] == "summarized", f"expected a summary, and got {report.get('reason', report['status'])}")
    text = _check_kept(outcome)
    expect(all(todo in text for todo in project.TODOS), "the output lacks an open todo")
    expect(outcome.exchanges[-1].text.strip() in text, "the output lacks the model's last answer")
    # A chunk can end inside a line, so each line is told by its shard's number.
    read = "".join(exchange.question for exchange in outcome.ended("stop") if "</transcript>" in exchange.question)
    for number in re.findall(r"\b\d{3}\b", json.dumps(session)):
        expect(number in text or number in read, f"the finding on shard {number} was neither kept nor summarized")
    _check_usage(outcome)


def _check_usage(outcome: Outcome) -> None:
    reported = [outcome.report.get(field) for field in ("llm_calls", "llm_input_tokens", "llm_output_tokens")]
    served = [
        len(outcome.exchanges),
        sum(exchange.used("prompt_tokens") for exchange in outcome.exchanges),
        sum(exchange.used("completion_tokens") for exchange in outcome.exchanges),
    ]
    expect(reported == served, f"the result gives calls and tokens as {reported}, and the server as {served}")
