"""A middleware for LangChain's `create_agent`."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, ChatMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from ._background import Background, Cut, Prompt, Settings, digests_of
from ._recall_tool import RECALL_TOOL
from ._types import Fields, Json

__all__ = ["CompactionMiddleware"]

# Workers keep the members that they do not know. This one leads from a row back to its message.
_INDEX = "compactd_index"
# Blocks that repeat a message's `tool_calls` in a provider's own form.
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call")


class CompactionState(AgentState[Any]):
    compactd_cut: NotRequired[Annotated[Cut, PrivateStateAttr]]


class CompactionMiddleware(AgentMiddleware[CompactionState, Any, Any]):
    """Shortens what the model is sent, in the background, and adds the recall tool.

    The state's messages stay as they are. The cut is saved beside them, so it lasts as long as the checkpoint.
    """

    state_schema = CompactionState

    def __init__(self, threshold: int, **settings: Unpack[Settings]) -> None:
        self._background = Background(threshold, settings)
        recall = StructuredTool(
            name=RECALL_TOOL["name"],
            description=RECALL_TOOL["description"],
            args_schema=RECALL_TOOL["parameters"],
            func=lambda **arguments: self._background.recall(arguments),
        )
        self.tools = [recall] if self._background.has_archive else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        prompt = _prompt_of(request)
        new = self._background.next_cut(prompt)
        return _saving(new, handler(_with_cut(request, new or prompt.cut)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        prompt = _prompt_of(request)
        new = await self._background.anext_cut(prompt)
        return _saving(new, await handler(_with_cut(request, new or prompt.cut)))


def _saving(cut: Cut | None, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(response, Command(update={"compactd_cut": cut}) if cut else None)


def _prompt_of(request: ModelRequest[Any]) -> Prompt:
    messages = request.messages
    rows = [_row_of(message, index) for index, message in enumerate(messages)]
    digests = digests_of(rows)
    state: Any = request.state
    cut: Cut | None = state.get("compactd_cut")
    if cut and (cut["covers"] > len(rows) or digests[cut["covers"]] != cut["digest"]):
        cut = None  # the history has been edited
    fields: Fields = {"format": "chat"}
    for message in messages[cut["since"] if cut else 0 :]:
        if isinstance(message, AIMessage) and message.usage_metadata:
            fields["reported_tokens"] = message.usage_metadata["input_tokens"]
    if cut:
        newer = range(cut["covers"], len(rows))
        rows = cut["rows"] + [_row_of(_valid_after(cut, index, messages[index]), index) for index in newer]
    tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
    model = getattr(request.model, "model_name", None) or getattr(request.model, "model", "")
    return Prompt(rows, cut, digests, str(model), [request.system_prompt, tools], fields)


def _with_cut(request: ModelRequest[Any], cut: Cut | None) -> ModelRequest[Any]:
    if not cut:
        return request
    history = request.messages
    older = [_valid_after(cut, 0, _message_of(row, history)) for row in cut["rows"]]
    newer = [_valid_after(cut, index, history[index]) for index in range(cut["covers"], len(history))]
    return request.override(messages=older + newer)


def _valid_after(cut: Cut, index: int, message: AnyMessage) -> AnyMessage:
    """Removes thinking that was signed over the prompt as it was before the cut, if the model would refuse that."""
    if not cut["drops_thinking"] or index >= cut["since"] or isinstance(message.content, str):
        return message
    content = [block for block in message.content if not _is_signed(block)]
    return message if content == message.content else message.model_copy(update={"content": content or ""})


def _type_of(block: str | Json) -> str:
    return str(block.get("type")) if isinstance(block, dict) else "text"


def _is_signed(block: str | Json) -> bool:
    if isinstance(block, dict) and _type_of(block) == "reasoning":
        return "signature" in (block.get("extras") or {})
    return _type_of(block) in ("thinking", "redacted_thinking")


def _row_of(message: AnyMessage, index: int) -> Json:
    """Writes what a worker needs to see, as a message of the Chat API."""
    roles = {"ai": "assistant", "tool": "tool", "system": "system"}
    role = message.role if isinstance(message, ChatMessage) else roles.get(message.type, "user")
    row: Json = {"role": role, "content": message.content, _INDEX: index}
    if isinstance(message.content, list):
        shown = [block for block in message.content if _type_of(block) not in ("reasoning", *_CALL_BLOCKS)]
        row["content"] = [{"type": "text", "text": block} if isinstance(block, str) else block for block in shown]
    if isinstance(message, ToolMessage):
        row |= {"tool_call_id": message.tool_call_id, "status": message.status}
    if isinstance(message, AIMessage) and (calls := [*message.tool_calls, *message.invalid_tool_calls]):
        row["tool_calls"] = [_call_of(call) for call in calls]
    return row


def _call_of(call: Any) -> Json:
    arguments = call["args"]
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": arguments}}


def _message_of(row: Json, history: list[AnyMessage]) -> AnyMessage:
    """Returns the row's own message, or a copy that differs only where the worker changed the row."""
    if _INDEX not in row:
        return HumanMessage(row["content"])
    message = history[row[_INDEX]]
    if row == _row_of(message, row[_INDEX]):
        return message
    content = row.get("content") or ""
    if not isinstance(message, AIMessage):
        return message.model_copy(update={"content": content})

    ids = {call["id"] for call in row.get("tool_calls", [])}

    def staying(calls: list[Any]) -> list[Any]:
        return [call for call in calls if (call.get("call_id") or call.get("id")) in ids]

    if isinstance(message.content, list):
        reasoning = [block for block in message.content if _type_of(block) == "reasoning"]
        calls = staying([block for block in message.content if _type_of(block) in _CALL_BLOCKS])
        words = [{"type": "text", "text": content}] if isinstance(content, str) and content else list(content)
        content = [*reasoning, *words, *calls]
    extra = dict(message.additional_kwargs)
    if raw_calls := staying(extra.pop("tool_calls", None) or []):
        extra["tool_calls"] = raw_calls
    return message.model_copy(
        update={
            "content": content,
            "tool_calls": staying(message.tool_calls),
            "invalid_tool_calls": staying(message.invalid_tool_calls),
            "additional_kwargs": extra,
        }
    )
