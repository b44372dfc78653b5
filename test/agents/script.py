"""The scripted model: it gives its replies in order, whatever compaction has done to the history."""

from collections import deque
from dataclasses import dataclass, replace

from provider import Call, Prompt, Reply

SUMMARY = "The scripted summary says that the pasted notes were read."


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
        self._replies: deque[Reply] = deque()
        self._request = ""
        # What the main loop's next prompt must have among its newest turns.
        self._awaited: str | None = None

    def expect(self, request: str, calls: list[Call]) -> None:
        """Readies one user turn, which the model answers with these calls and then with a few words."""
        self._request = request
        self._awaited = request
        first = len(self.steps)
        self._replies = deque(Reply(call=replace(call, id=f"call_{first + n:04}")) for n, call in enumerate(calls))
        self._replies.append(Reply(text=f"That part is done, after {len(calls)} calls."))

    @property
    def is_finished(self) -> bool:
        return not self._replies

    def __call__(self, prompt: Prompt) -> Reply:
        if self._awaited is None or self._awaited not in prompt.newest or not _has_tools(prompt):
            self.asides.append(prompt)
            return Reply(text="Audit of build logs")
        reply = self._replies.popleft()
        self._awaited = reply.call.id if reply.call else None
        self.steps.append(Step(prompt, reply, self._request))
        return reply


def _has_tools(prompt: Prompt) -> bool:
    return bool(prompt.body.get("tools")) or "additional_tools" in prompt.text


def summarize(_: Prompt) -> Reply:
    """The model that compactd asks for summaries. It repeats no rule and no todo, so those must survive without it."""
    return Reply(text=f"## Goal\nAudit the build logs.\n## Done\n{SUMMARY}")
