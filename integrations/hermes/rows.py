"""Gives compacted rows the shape that Hermes expects."""

import json
from typing import Any

Message = dict[str, Any]

_HANDOFF_START = "[CONTEXT SUMMARY]:"
_HANDOFF_END = "\n[END OF CONTEXT SUMMARY]"
_IS_HANDOFF = "_compressed_summary"
_TODO_TOOLS = ("todo", "todo_list")


# Flags that a compaction makes untrue.
_STALE_FLAGS = (
    # Hermes would not save the compacted row.
    "_db_persisted",
    # Hermes joins a new request to the snapshot before it, and compactd takes the snapshot out.
    # With the flag, Hermes would see no request there, and repeat an older one as the newest.
    "_todo_snapshot_synthetic",
)


def without_stale_flags(rows: list[Message]) -> list[Message]:
    return [{key: value for key, value in row.items() if key not in _STALE_FLAGS} for row in rows]


def with_handoff_apart(rows: list[Message]) -> list[Message]:
    """Gives the handoff a row of its own, where compactd has put it in front of the user's words.

    Hermes takes a row that starts with a handoff for no request, and would insert the request a second time.
    """
    index = next((index for index, row in enumerate(rows) if row["role"] == "user"), None)
    if index is None:
        return rows
    row = rows[index]
    handoff, rest = _cut_handoff(row.get("content"))
    if not handoff:
        return rows
    apart: list[Message] = [{"role": "user", "content": handoff, _IS_HANDOFF: True}]
    if rest:
        apart.append({key: value for key, value in row.items() if key != _IS_HANDOFF} | {"content": rest})
    return rows[:index] + apart + rows[index + 1 :]


def _cut_handoff(content: Any) -> tuple[str, Any]:
    """Returns the handoff that opens a text or a list of parts, if one does, and what follows it."""
    if isinstance(content, list) and content:
        handoff, rest = _cut_handoff(content[0].get("text"))
        return handoff, ([content[0] | {"text": rest}] if rest else []) + content[1:]
    if isinstance(content, str) and content.startswith(_HANDOFF_START):
        start, end, rest = content.partition(_HANDOFF_END)
        return start + end, rest.removeprefix("\n\n")
    return "", content


def with_newest_todos(compacted: list[Message], original: list[Message]) -> list[Message]:
    """Puts back the newest todo list, if it has been pruned, folded or summarized.

    A resumed session takes its todos from the newest result that it can read. With
    none it has no todos, and with an older one it takes up tasks that were cancelled.
    """
    lists = [(index, call) for index, call in _todo_results(original) if _holds_todos(original[index])]
    if not lists:
        return compacted
    index, call = lists[-1]
    result = original[index]
    for at, kept_call in reversed(_todo_results(compacted)):
        if _holds_todos(compacted[at]):
            if compacted[at]["content"] == result["content"]:
                return compacted
            break
        if kept_call["id"] == call["id"]:
            return [*compacted[:at], result, *compacted[at + 1 :]]
    at = _place_after(original[:index], original[index:], compacted)
    return [*compacted[:at], {"role": "assistant", "content": "", "tool_calls": [call]}, result, *compacted[at:]]


def _todo_results(rows: list[Message]) -> list[tuple[int, Message]]:
    """Returns the index of each row that answers a todo call, with that call."""
    results = []
    calls: dict[str, Message] = {}
    for index, row in enumerate(rows):
        if row["role"] != "tool":
            calls = {call.get("id"): call for call in row.get("tool_calls") or []}
        elif (call := calls.get(row["tool_call_id"])) and call["function"]["name"] in _TODO_TOOLS:
            results.append((index, call))
    return results


def _holds_todos(result: Message) -> bool:
    try:
        return isinstance(json.loads(result["content"])["todos"], list)
    except (ValueError, LookupError, TypeError):
        return False


def _place_after(earlier: list[Message], later: list[Message], compacted: list[Message]) -> int:
    """Returns where a round belongs in the compacted rows, given the original rows on each side of it."""
    earlier_calls = {row.get("tool_call_id") for row in earlier}

    def is_earlier(row: Message) -> bool:
        if row["role"] == "tool":
            return row["tool_call_id"] in earlier_calls
        return row["role"] == "user" and _is_said_in(earlier, row) and not _is_said_in(later, row)

    # The first row is the handoff or the first request, and nothing may come before it.
    at = 1 + max((index for index, row in enumerate(compacted) if is_earlier(row)), default=0)
    while at < len(compacted) and compacted[at]["role"] == "tool":
        at += 1
    return at


def _is_said_in(rows: list[Message], said: Message) -> bool:
    # Hermes joins user rows that stand together, so the words may be only a part of their original row.
    return any(row["role"] == "user" and str(said["content"]) in str(row["content"]) for row in rows)
