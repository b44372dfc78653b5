"""Compacts a file on the fleet, and prints the output."""

import json
import sys
from pathlib import Path

from . import Client, CompactError


def main(arguments: list[str]) -> int | str:
    if len(arguments) != 2 or not arguments[1].isdecimal():
        return "usage: python -m compactd FILE THRESHOLD"
    try:
        transcript = json.loads(Path(arguments[0]).read_bytes())
    except (OSError, ValueError) as cause:
        return f"cannot read {arguments[0]}: {cause}"
    try:
        with Client() as client:
            result = client.compact(transcript, int(arguments[1]))
    except CompactError as error:
        return str(error)
    print(json.dumps(result.transcript))
    outcome = result.reason or f"{result.tokens_before} -> {result.tokens_after} tokens"
    print(f"{result.status}: {outcome}", file=sys.stderr)
    return 0 if result.fits else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
