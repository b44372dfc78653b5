"""A hook for the OpenAI Agents SDK."""

import asyncio
import copy
import json
import threading
from collections import OrderedDict
from collections.abc import MutableMapping
from typing import Any, Unpack, cast

from agents import FunctionTool, TResponseInputItem
from agents.run import CallModelData, ModelInputData

from ._background import Background, Cut, Prompt, Settings, digests_of
from ._recall_tool import RECALL_TOOL
from ._types import Json

__all__ = ["CompactionFilter"]

_MOST_CUTS = 256


class CompactionFilter:
    """Shortens what the model is sent, in the background. The run's items and its session stay as they are.

    Pass it as `RunConfig.call_model_input_filter`, and add `recall_tool` to the agent's tools. It remembers the
    latest cuts in memory. With a `store`, such as a `shelve` of one tenant's, they also outlast the process.
    """

    def __init__(
        self, threshold: int, *, store: MutableMapping[str, str] | None = None, **settings: Unpack[Settings]
    ) -> None:
        self._background = Background(threshold, settings)
        self._store = store
        self._lock = threading.Lock()
        # By digest, the least recently used first.
        self._cuts: OrderedDict[str, Cut] = OrderedDict()
        self.recall_tool = FunctionTool(
            name=RECALL_TOOL["name"],
            description=RECALL_TOOL["description"],
            params_json_schema=RECALL_TOOL["parameters"],
            on_invoke_tool=lambda _, arguments: asyncio.to_thread(self._background.recall, arguments),
            strict_json_schema=False,
        )

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items = cast(list[Json], data.model_data.input)
        instructions = data.model_data.instructions
        digests = digests_of([_lasting_part(item) for item in items])
        cut = self._longest_cut(digests)
        tools = [
            [tool.name, tool.description, tool.params_json_schema]
            for tool in data.agent.tools
            if isinstance(tool, FunctionTool)
        ]
        model = getattr(data.agent.model, "model", data.agent.model) or ""
        prompt = Prompt(_with_cut(items, cut), cut, digests, str(model), [instructions, tools], {"format": "responses"})
        if new := await self._background.anext_cut(prompt):
            self._save(new, cut)
        return ModelInputData(cast(list[TResponseInputItem], _with_cut(items, new or cut)), instructions)

    def _longest_cut(self, digests: list[str]) -> Cut | None:
        with self._lock:
            for digest in reversed(digests):
                if digest in self._cuts:
                    return self._remember(self._cuts[digest])
                if self._store is not None and digest in self._store:
                    return self._remember(json.loads(self._store[digest]))
        return None

    def _save(self, cut: Cut, replaced: Cut | None) -> None:
        with self._lock:
            self._remember(cut)
            if self._store is not None:
                self._store[cut["digest"]] = json.dumps(cut)
                if replaced:
                    self._store.pop(replaced["digest"], None)

    def _remember(self, cut: Cut) -> Cut:
        self._cuts[cut["digest"]] = cut
        self._cuts.move_to_end(cut["digest"])
        if len(self._cuts) > _MOST_CUTS:
            self._cuts.popitem(last=False)
        return cut


def _lasting_part(item: Json) -> Json:
    """The SDK drops ids and other bookkeeping when a new run reads the session. Some items are only an id."""
    lasting = {name: value for name, value in item.items() if name not in ("id", "status") and value is not None}
    return item if lasting.keys() <= {"type"} else lasting


def _with_cut(items: list[Json], cut: Cut | None) -> list[Json]:
    if not cut:
        return list(items)
    older = copy.deepcopy(cut["rows"]) + items[cut["covers"] : cut["since"]]
    if cut["drops_thinking"]:
        # Claude's thinking, as the SDK keeps it, was signed over the prompt as it was before the cut.
        older = [item for item in older if not _is_signed(item)]
    return older + items[max(cut["covers"], cut["since"]) :]


def _is_signed(item: Json) -> bool:
    return item.get("type") == "reasoning" and "thinking_blocks" in (item.get("provider_data") or {})
