"""The session that every agent works through."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from drivers import Driver
from project import log_name, pasted_notes
from provider import Call
from script import Move

SEARCH_REQUEST = "Where did that early check succeed?"


@dataclass(frozen=True)
class Turn:
    """One request of the user's, which a new process of the agent takes, and the model's calls for it."""

    request: str
    pasted: str
    calls: list[Move]

    @property
    def message(self) -> str:
        return f"{self.request}\n{self.pasted}"


def turns(agent: Driver) -> list[Turn]:
    logs: Iterator[Call] = (agent.shell(f"cat {log_name(number)}") for number in count())

    def read(logs_to_read: int) -> list[Call]:
        return list(islice(logs, logs_to_read))

    skill = agent.load_skill
    # An agent that cuts its own results fills the window only with the user's words.
    more_notes = range(2, 9 if agent.own_cut else 4)
    return [
        # The reload is in the process that loaded the skill, whose tool may answer that it is loaded already.
        Turn("Audit the build logs.", pasted_notes(1), [skill, *read(18), skill, *agent.open_todos, *read(2)]),
        *(Turn(f"Go on, with notes {number} in mind.", pasted_notes(number), read(8)) for number in more_notes),
        Turn("Now finish the audit.", "", [*read(14), skill, *read(1)]),
    ]


def turns_with_search(agent: Driver, search: Move) -> list[Turn]:
    """The last turn shows whether the search's answer outlasts the process that asked."""
    return [*turns(agent), Turn(SEARCH_REQUEST, "", [search]), Turn("List the logs.", "", [agent.shell("ls logs")])]
