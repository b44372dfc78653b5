import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from agents import Agent, ModelResponse, RunConfig, Runner, SQLiteSession, Usage
from agents.models.interface import Model
from openai.types.responses import Response, ResponseCompletedEvent, ResponseOutputMessage, ResponseOutputText

from compactd.openai_agents import CompactionFilter
from fleet import WithWorker, log_of


class Recorder(Model):
    def __init__(self) -> None:
        self.prompts: list[Any] = []

    async def get_response(self, *_: Any, **request: Any) -> ModelResponse:
        self.prompts.append(request["input"])
        words = ResponseOutputText(type="output_text", text="Done.", annotations=[])
        reply = ResponseOutputMessage(
            id=f"msg_{len(self.prompts)}", type="message", role="assistant", status="completed", content=[words]
        )
        return ModelResponse([reply], Usage(), None)

    async def stream_response(self, *request: Any, **_: Any) -> AsyncIterator[Any]:
        output = (await self.get_response(input=request[1])).output
        response = Response.model_construct(id="resp", output=output, usage=None, status="completed")
        yield ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)


def history(rounds: int) -> list[Any]:
    items: list[Any] = [{"role": "user", "content": "Read every log."}]
    for number in range(rounds):
        call = {"call_id": f"call_{number}", "name": "read_file", "arguments": f'{{"path":"log{number}"}}'}
        items.append({"type": "function_call", **call})
        items.append({"type": "function_call_output", "call_id": call["call_id"], "output": log_of(number)})
    return items


class FilterTest(WithWorker):
    def setUp(self) -> None:
        self.model = Recorder()
        self.session = SQLiteSession("s")
        self.addCleanup(self.session.close)

    def run_agent(self, compaction: CompactionFilter, request: Any) -> Any:
        """Returns the prompt."""
        agent = Agent(name="reader", model=self.model, tools=[compaction.recall_tool])
        config = RunConfig(call_model_input_filter=compaction, tracing_disabled=True)
        asyncio.run(Runner.run(agent, request, session=self.session, run_config=config))
        return self.model.prompts[-1]

    def test_the_prompt_shrinks_and_the_session_stays_whole(self) -> None:
        url = self.start_worker()
        store: dict[str, str] = {}
        first = self.run_agent(CompactionFilter(12_000, client=self.client(url), store=store), history(12))
        self.assertNotIn("shard1x77", json.dumps(first))
        self.assertEqual(first[-2:], history(12)[-2:])
        self.assertTrue(asyncio.run(self.session.get_items())[:25] == history(12))

        self.stop_worker()
        later = self.run_agent(CompactionFilter(12_000, client=self.client(url), store=store), "Go on.")
        self.assertEqual(later[:-2], first)

    def test_a_streamed_run_keeps_its_session_whole_too(self) -> None:
        compaction = CompactionFilter(12_000, client=self.client(self.start_worker()))
        config = RunConfig(call_model_input_filter=compaction, tracing_disabled=True)

        async def stream() -> list[Any]:
            agent = Agent(name="reader", model=self.model)
            async for _ in Runner.run_streamed(
                agent, history(12), session=self.session, run_config=config
            ).stream_events():
                pass
            return await self.session.get_items()

        self.assertTrue(asyncio.run(stream())[:25] == history(12))
        self.assertNotIn("shard1x77", json.dumps(self.model.prompts))

    def test_thinking_that_was_signed_before_a_cut_follows_the_policy(self) -> None:
        client = self.client(self.start_worker())
        signed = {"thinking_blocks": [{"type": "thinking", "thinking": "Next.", "signature": "c2ln"}]}
        items = history(12)
        items.insert(-2, {"type": "reasoning", "id": "rs_1", "summary": [], "provider_data": signed})
        policy: Any
        for policy in ("keep", "drop"):
            asyncio.run(self.session.clear_session())
            prompt = self.run_agent(CompactionFilter(12_000, client=client, options={"thinking": policy}), items)
            self.assertEqual("c2ln" in json.dumps(prompt), policy == "keep")

    def test_another_conversation_does_not_get_the_cut(self) -> None:
        compaction = CompactionFilter(12_000, client=self.client(self.start_worker()))
        self.run_agent(compaction, history(12))
        asyncio.run(self.session.clear_session())
        self.assertEqual(self.run_agent(compaction, history(1)), history(1))

    def test_a_full_archive_does_not_stop_compaction(self) -> None:
        client = self.client(self.start_worker("--max-storage-mib=2"))
        with self.assertLogs("compactd", "WARNING") as logs:
            for rounds in range(60, 90):
                asyncio.run(self.session.clear_session())
                prompt = self.run_agent(CompactionFilter(4000, client=client), history(rounds))
                self.assertNotIn("shard1x77", json.dumps(prompt))
                if logs.output:
                    break
        self.assertIn("without the archive", logs.output[0])

    def test_the_agent_goes_on_if_the_fleet_is_down(self) -> None:
        compaction = CompactionFilter(4000, client=self.client(self.start_worker()))
        self.stop_worker()
        with self.assertLogs("compactd", "WARNING") as logs:
            self.assertTrue(self.run_agent(compaction, history(12)) == history(12))
            self.run_agent(compaction, "Go on.")
        self.assertEqual(len(logs.output), 1)
