"""A client for compactd. `compactd.langchain` and `compactd.openai_agents` fit it to those libraries."""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import (
    CompactError,
    Expired,
    InvalidRequest,
    JobFailed,
    NotArchived,
    NoWorker,
    PermissionDenied,
    QueueFull,
    StorageFull,
    TimedOut,
    Unreachable,
)
from ._recall_tool import RECALL_TOOL
from ._types import Fields, Options, Result, Todo

__all__ = [
    "RECALL_TOOL",
    "AsyncClient",
    "Client",
    "CompactError",
    "Expired",
    "Fields",
    "InvalidRequest",
    "JobFailed",
    "NoWorker",
    "NotArchived",
    "Options",
    "PermissionDenied",
    "QueueFull",
    "Result",
    "StorageFull",
    "TimedOut",
    "Todo",
    "Unreachable",
]
