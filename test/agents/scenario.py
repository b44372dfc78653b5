"""The session that every agent works through."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from drivers import Driver
from project import log_name, pasted_notes
from provider import Call


@dataclass(frozen=True)
class Turn:
    """One request of the user's, which a new process of the agent takes, and the model's calls for it."""

    request: str
    pasted: str
    calls: list[Call]

    @property
    def message(self) -> str:
        return f"{self.request}\n{self.pasted}"


def turns(agent: Driver) -> list[Turn]:
    logs: Iterator[Call] = (agent.shell(f"cat {log_name(number)}") for number in count())

    def read(logs_to_read: int) -> list[Call]:
        return list(islice(logs, logs_to_read))

    skill = agent.load_skill
    return [
        # The reload is in the process that loaded the skill, whose tool may answer that it is loaded already.
        Turn("Audit the build logs.", pasted_notes(1), [skill, *read(18), skill, *agent.open_todos, *read(2)]),
        Turn("Go on, with these notes in mind.", pasted_notes(2), read(8)),
        Turn("Here are the last notes.", pasted_notes(3), read(8)),
        Turn("Now finish the audit.", "", [*read(14), skill, *read(1)]),
    ]
