"""The scripted model: it gives its replies in order, whatever compaction has done to the history."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from provider import Call, Prompt, Reply
from sandbox import Failure

SUMMARY = "The scripted summary says that the pasted notes were read."

# A call, or a function that makes one from what the prompt says.
Move = Call | Callable[[Prompt], Call]


@dataclass
class Step:
    """A prompt of the agent's main loop, and what the model replied."""

    prompt: Prompt
    reply: Reply
    # The user's latest request.
    request: str


class Script:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        # Other prompts, such as a request for a title, or one from the agent's own compactor.
        self.asides: list[Prompt] = []
        # The gateway's requests for a summary, each with the number of steps that came before it.
        self.summaries: list[tuple[Prompt, int]] = []
        # Why the model could not make a call.
        self.failure = ""
        self._moves: deque[Move | Reply] = deque()
        self._request = ""
        # What the main loop's next prompt must have among its newest turns.
        self._awaited: str | None = None

    def expect(self, request: str, calls: list[Move]) -> None:
        """Readies one user turn, which the model answers with these calls and then with a few words."""
        self._request = request
        self._awaited = request
        self._moves = deque([*calls, Reply(text=f"That part is done, after {len(calls)} calls.")])

    @property
    def is_finished(self) -> bool:
        return not self._moves

    def __call__(self, prompt: Prompt) -> Reply:
        if prompt.purpose == "summary":
            self.summaries.append((prompt, len(self.steps)))
            return summarize(prompt)
        if self._awaited is None or self._awaited not in prompt.newest or not _has_tools(prompt):
            self.asides.append(prompt)
            return Reply(text="Audit of build logs")
        reply = self._reply(self._moves.popleft(), prompt)
        self._awaited = reply.call.id if reply.call else None
        self.steps.append(Step(prompt, reply, self._request))
        return reply

    def _reply(self, move: Move | Reply, prompt: Prompt) -> Reply:
        if isinstance(move, Reply):
            return move
        try:
            call = move if isinstance(move, Call) else move(prompt)
        except Failure as failure:
            self.failure = f"in prompt {len(self.steps)}, {failure}"
            return Reply(text="I cannot go on.")
        return Reply(call=replace(call, id=f"call_{len(self.steps):04}"))


def _has_tools(prompt: Prompt) -> bool:
    return bool(prompt.body.get("tools")) or "additional_tools" in prompt.text


def summarize(_: Prompt) -> Reply:
    """The model that compactd asks for summaries. It repeats no rule and no todo, so those must survive without it."""
    return Reply(text=f"## Goal\nAudit the build logs.\n## Done\n{SUMMARY}")
