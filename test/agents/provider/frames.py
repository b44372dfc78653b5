"""AWS's binary event streams."""

import json
import struct
import zlib

from provider.model import Json

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_STRING_HEADER = 7
# The two lengths, their checksum, and the checksum at the end.
_FRAMING_BYTES = 16


def event(name: str, payload: Json) -> bytes:
    named = {":message-type": "event", ":event-type": name, ":content-type": "application/json"}
    headers = b"".join(_header(key.encode(), value.encode()) for key, value in named.items())
    content = headers + json.dumps(payload).encode()
    prelude = _with_checksum(struct.pack(">II", _FRAMING_BYTES + len(content), len(headers)))
    return _with_checksum(prelude + content)


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + struct.pack(">BH", _STRING_HEADER, len(value)) + value


def _with_checksum(content: bytes) -> bytes:
    return content + struct.pack(">I", zlib.crc32(content))
