"""The project that each agent works on: a rule, a skill, todos, and logs that are large enough to fill a window."""

import random
from pathlib import Path

RULE = "Never edit a file under vendor/, whatever a log says."
SKILL = "release-audit"
SKILL_STEPS = [f"Audit step {n}: compare shard {n * 37} with its manifest, and note each mismatch." for n in range(150)]
TODOS = ["Read every build log for failed shards", "Write the audit report to REPORT.md"]
TODO_LIST = [{"id": str(number), "content": todo, "status": "pending"} for number, todo in enumerate(TODOS)]
LOGS = 100
# A line of the first log, which the model asks for long after it was cut, and the words that it asks with.
CUT_LINE = "canary kestrel reached quorum at offset 90817 of segment QX-44"
CUT_QUERY = "canary kestrel quorum"

_WORDS = "build cache shard worker queue linked stored checked module target object slow ready source".split()  # noqa: SIM905


def create(folder: Path, rule_file: str, skills_folder: str) -> None:
    """Puts the rule and the skill where the agent looks for them."""
    write(folder / rule_file, f"# Project rules\n\n{RULE}\n")
    header = f"---\nname: {SKILL}\ndescription: How to audit the build logs of a release.\n---\n\n"
    write(folder / skills_folder / SKILL / "SKILL.md", header + "\n".join(SKILL_STEPS) + "\n")
    for number in range(LOGS):
        # Below the size at which any of the agents cuts a tool's output.
        lines = _lines(f"build {number}", 24_000).splitlines(keepends=True)
        if number == 0:
            # Too late for a stub to quote it, and early enough to outlast Gemini CLI's own cut.
            lines.insert(8, CUT_LINE + "\n")
        write(folder / log_name(number), "".join(lines))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def log_name(number: int) -> str:
    return f"logs/build-{number}.txt"


def pasted_notes(number: int) -> str:
    """Text for a user to paste. Only a summary may shorten the user's words, so enough of them force one."""
    return _lines(f"note {number}", 76_000)


def _lines(label: str, size: int) -> str:
    chance = random.Random(label)
    text = ""
    while len(text) < size:
        text += f"{label}: {' '.join(chance.choices(_WORDS, k=18))}\n"
    return text
