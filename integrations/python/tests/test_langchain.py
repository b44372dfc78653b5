import asyncio
import re
from itertools import pairwise
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field

from compactd.langchain import CompactionMiddleware
from fleet import WithWorker, log_of

THREAD: Any = {"configurable": {"thread_id": "t"}}


class Model(BaseChatModel):
    """Records its prompts. Asked to search, it follows the handoff."""

    model: str = "scripted"
    prompts: list[list[BaseMessage]] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.prompts.append(messages)
        reply = AIMessage("Done.")
        if messages[-1].text == "Search.":
            ref = re.findall(r"range of them: recall (\S+)", messages[0].text)[0]
            call = {"id": "search", "name": "compactd_recall", "args": {"ref": ref, "query": "shard1x77"}}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def history(rounds: int) -> list[BaseMessage]:
    """Its messages have Anthropic's blocks, and all that LangChain's converters lose."""
    messages: list[BaseMessage] = [HumanMessage("Read every log.", name="ada")]
    for number in range(rounds):
        name, arguments = f"call_{number}", {"path": f"log{number}"}
        blocks: Any = [
            {"type": "thinking", "thinking": "Next.", "signature": "c2ln"},
            {"type": "text", "text": f"Reading log {number}."},
            {"type": "tool_use", "id": name, "name": "read_file", "input": arguments},
        ]
        calls = [{"id": name, "name": "read_file", "args": arguments}]
        messages.append(AIMessage(blocks, tool_calls=calls, response_metadata={"round": number}))
        messages.append(ToolMessage(log_of(number), tool_call_id=name, artifact={"round": number}, status="error"))
    return messages


class MiddlewareTest(WithWorker):
    def agent(self, url: str, threshold: int, **settings: Any) -> Any:
        self.model = Model()
        self.saver: InMemorySaver = getattr(self, "saver", InMemorySaver())
        middleware = CompactionMiddleware(threshold, client=self.client(url), **settings)
        return create_agent(self.model, middleware=[middleware], checkpointer=self.saver)

    def test_the_messages_that_stay_lose_nothing(self) -> None:
        agent = self.agent(self.start_worker(), 12_000, options={"thinking": "keep"})
        state = asyncio.run(agent.ainvoke({"messages": history(12)}, THREAD))
        prompt = self.model.prompts[0]
        results = [message for message in prompt if isinstance(message, ToolMessage)]
        self.assertRegex(results[0].text, r"^\[pruned: .*failed")
        for result in results:
            self.assertEqual((result.status, f"call_{result.artifact['round']}"), ("error", result.tool_call_id))
        self.assertEqual(prompt[-2:], state["messages"][-3:-1])
        self.assertEqual(prompt[0].name, "ada")
        for message in prompt:
            if isinstance(message, AIMessage):
                uses = [block["id"] for block in message.content if isinstance(block, dict) and "input" in block]
                self.assertEqual(uses, [f"call_{message.response_metadata['round']}"])
        self.assertEqual([m.content for m in state["messages"][:-1]], [m.content for m in history(12)])

    def test_it_compacts_in_the_background_and_keeps_the_prefix(self) -> None:
        agent = self.agent(self.start_worker(), 12_000, wait=0, options={"thinking": "drop"})
        agent.invoke({"messages": history(12)}, THREAD)
        self.assertEqual(len(self.model.prompts[0]), 25)
        self.assertIn("shard1x77", str(self.model.prompts[0]))
        for _ in range(300):
            if "shard1x77" not in str(self.model.prompts[-1]):
                break
            agent.invoke({"messages": ["Go on."]}, THREAD)
        self.assertNotIn("signature", str(self.model.prompts[-1]))
        self.assertEqual(self.model.prompts[-1][-1].text, "Go on.")
        for _ in range(3):
            agent.invoke({"messages": ["Go on."]}, THREAD)
        changes = [later[: len(earlier)] != earlier for earlier, later in pairwise(self.model.prompts)]
        self.assertEqual(sum(changes), 1)

    def test_the_model_can_search_and_the_cut_outlives_the_fleet(self) -> None:
        url = self.start_worker()
        agent = self.agent(url, 4000)
        agent.invoke({"messages": history(40)}, THREAD)
        self.assertIn("log 1 line 77", agent.invoke({"messages": ["Search."]}, THREAD)["messages"][-2].text)
        before = self.model.prompts[-1]
        self.stop_worker()
        with self.assertLogs("compactd", "WARNING"):
            state = self.agent(url, 100).invoke({"messages": ["Search."]}, THREAD)
        self.assertRegex(state["messages"][-2].text, "^Error: cannot connect")
        self.assertEqual(self.model.prompts[0][0].content, before[0].content)

    def test_an_edited_history_loses_its_cut(self) -> None:
        agent = self.agent(self.start_worker(), 4000)
        first = agent.invoke({"messages": history(12)}, THREAD)["messages"][0]
        agent.invoke({"messages": [HumanMessage("Skim the logs.", id=first.id), "Go on."]}, THREAD)
        self.assertIn("Skim the logs.", str(self.model.prompts[-1]))
        self.assertNotIn("Read every log.", str(self.model.prompts[-1]))

    def test_the_agent_goes_on_if_no_worker_answers(self) -> None:
        agent = self.agent(self.start_worker("--lanes=batch"), 4000, wait=0.2)
        self.assertEqual(agent.invoke({"messages": history(12)}, THREAD)["messages"][-1].text, "Done.")
        self.assertEqual(len(self.model.prompts[0]), 25)
