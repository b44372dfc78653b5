"""A provider that refused nothing would let every row pass."""

import json
import unittest
import urllib.error
import urllib.request

from provider import Call, Provider, Reply
from provider.model import Json

USER = {"role": "user", "content": "Go."}
SYSTEM = {"role": "system", "content": "Be brief."}
TEMPORARY = SYSTEM | {"clear_at": "next_user_message"}
MARKED = {"type": "text", "text": "Go.", "cache_control": {"type": "ephemeral"}}

CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "ls", "arguments": "{}"}}]}
CHAT_RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}
ANTHROPIC_CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "ls", "input": {}}]}
ANTHROPIC_RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
RESPONSES_CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "ls", "arguments": "{}"}
RESPONSES_RESULT = {"type": "function_call_output", "call_id": "a", "output": "ok"}
GEMINI_USER = {"role": "user", "parts": [{"text": "Go."}]}
GEMINI_UNSIGNED = {"role": "model", "parts": [{"functionCall": {"name": "ls"}}]}
GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "ls"}, "thoughtSignature": "x"}]}
GEMINI_RESULT = {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {}}}]}

# For each path and its list: the turns, and the words of the refusal, or None if they are accepted.
CASES = {
    ("/v1/chat/completions", "messages"): [
        ([SYSTEM, USER, CHAT_CALL, CHAT_RESULT], None),
        ([USER, CHAT_CALL, USER], "have no result"),
        ([USER, CHAT_RESULT], "has no call"),
        ([USER, SYSTEM], "misplaced"),
        ([USER, {"role": "assistant", "content": ""}], "empty"),
        ([{"role": "user", "content": "word " * 1000}], "context_length_exceeded"),
    ],
    ("/v1/messages", "messages"): [
        ([USER, SYSTEM, ANTHROPIC_CALL, ANTHROPIC_RESULT], None),
        ([USER, ANTHROPIC_CALL, USER], "have no result"),
        ([USER, ANTHROPIC_RESULT], "has no call"),
        ([USER, SYSTEM, USER], "misplaced"),
        ([{"role": "user", "content": [MARKED] * 4}], None),
        ([{"role": "user", "content": [MARKED] * 5}], "fifth cache mark"),
        ([{"role": "user", "content": "word " * 1000}], "prompt is too long"),
    ],
    ("/v1/responses", "input"): [
        ([USER, REASONING, RESPONSES_CALL, RESPONSES_RESULT], None),
        ([USER, REASONING, RESPONSES_CALL], "have no result"),
        ([USER, RESPONSES_RESULT], "has no call"),
        ([USER, RESPONSES_CALL, RESPONSES_RESULT], "lacks its reasoning"),
        ([USER, REASONING, USER], "lacks the item"),
    ],
    ("/v1beta/models/m:generateContent", "contents"): [
        ([GEMINI_USER, GEMINI_CALL, GEMINI_RESULT], None),
        ([GEMINI_USER, GEMINI_CALL, GEMINI_USER], "have no result"),
        ([GEMINI_USER, GEMINI_RESULT], "has no call"),
        ([GEMINI_USER, GEMINI_UNSIGNED, GEMINI_RESULT], "no signature"),
    ],
}


CHAT = "/v1/chat/completions"
MESSAGES = "/v1/messages"
RESPONSES = "/v1/responses"


def row(role: str, *blocks: Json) -> Json:
    return {"role": role, "content": list(blocks)}


def messages(*turns: Json) -> Json:
    return {"model": "m", "messages": list(turns)}


def without_thinking(body: Json, *indexes: int) -> Json:
    turns = list(body["messages"])
    for index in indexes:
        turns[index] = row("assistant", *(block for block in turns[index]["content"] if block["type"] != "thinking"))
    return body | {"messages": turns}


def with_edited_request(body: Json) -> Json:
    return body | {"messages": [{"role": "user", "content": "Edited."}, *body["messages"][1:]]}


class ProviderCase(unittest.TestCase):
    """Each test gets a provider whose model always gives `self.reply`."""

    def setUp(self) -> None:
        self.reply = Reply(call=Call("ls", {}, "a"))
        self.provider = self.enterContext(Provider(lambda _: self.reply, window=1000))

    def post(self, path: str, body: Json) -> tuple[int, str]:
        try:
            response = urllib.request.urlopen(self.provider.url + path, json.dumps(body).encode())
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def assert_accepted(self, path: str, body: Json) -> Json:
        """Returns the answer."""
        status, text = self.post(path, body)
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def assert_refused(self, path: str, body: Json, words: str) -> None:
        status, text = self.post(path, body)
        self.assertEqual(status, 400, text)
        self.assertIn(words, text)

    def three_rounds(self, model: str) -> Json:
        """Returns a Messages body whose rows 1, 3 and 5 are the provider's own answers, each with thinking."""
        body = {"model": model, "thinking": {"type": "adaptive"}, "messages": [USER]}
        for _ in range(3):
            answer = self.assert_accepted(MESSAGES, body)
            body["messages"] += [row("assistant", *answer["content"]), ANTHROPIC_RESULT]
        return body


class CommonRulesTest(ProviderCase):
    def test_it_refuses_what_real_providers_refuse(self) -> None:
        for (path, member), cases in CASES.items():
            for number, (turns, refusal) in enumerate(cases):
                with self.subTest(path=path, case=number):
                    status, text = self.post(path, {"model": "m", member: turns})
                    self.assertEqual(status, 400 if refusal else 200, text)
                    self.assertIn(refusal or "ls", text)


class ClaudeThinkingTest(ProviderCase):
    def test_models_from_fable_5_1_on_bind_thinking_to_its_prefix(self) -> None:
        for model in ["claude-fable-5-1", "claude-opus-5-5", "anthropic/claude-sonnet-5.6", "claude-opus-6"]:
            with self.subTest(model):
                body = self.three_rounds(model)
                self.assert_accepted(MESSAGES, body)
                self.assert_refused(MESSAGES, with_edited_request(body), "its prefix has changed")
                self.assert_refused(MESSAGES, body | {"system": "Be brief."}, "its prefix has changed")

    def test_earlier_models_do_not(self) -> None:
        for model in ["claude-opus-5", "claude-sonnet-5-20260630", "claude-opus-4-8", "claude-3-7-sonnet-latest"]:
            with self.subTest(model):
                body = self.three_rounds(model)
                self.assert_accepted(MESSAGES, with_edited_request(body))
                self.assert_accepted(MESSAGES, without_thinking(body, 3))

    def test_bound_thinking_may_go_from_the_front_but_not_from_the_middle(self) -> None:
        body = self.three_rounds("claude-fable-5-1")
        self.assert_accepted(MESSAGES, without_thinking(body, 1))
        self.assert_accepted(MESSAGES, without_thinking(body, 1, 3, 5))
        self.assert_refused(MESSAGES, without_thinking(body, 3), "follows a gap")

    def test_claude_4_wants_the_open_turn_to_start_with_thinking(self) -> None:
        self.assert_refused(MESSAGES, without_thinking(self.three_rounds("claude-sonnet-4-5"), 1), "open turn")
        self.assert_accepted(MESSAGES, without_thinking(self.three_rounds("claude-sonnet-5"), 1))

    def test_a_made_up_signature_is_refused(self) -> None:
        answer = row("assistant", {"type": "thinking", "thinking": "Hm.", "signature": "x"})
        self.assert_refused(MESSAGES, messages(USER, answer, USER), "Invalid `signature`")


class DeepSeekTest(ProviderCase):
    MODEL = "deepseek-v4-pro"

    def test_messages_need_their_thinking_whatever_precedes_it(self) -> None:
        body = self.three_rounds(self.MODEL)
        self.assert_accepted(MESSAGES, with_edited_request(body))
        for index in (1, 3, 5):
            self.assert_refused(MESSAGES, without_thinking(body, index), "content[].thinking")
        self.assert_accepted(MESSAGES, without_thinking(body, 1, 3, 5) | {"thinking": {"type": "disabled"}})

    def test_chat_needs_reasoning_content_even_in_a_finished_turn(self) -> None:
        def body(call: Json) -> Json:
            done = {"role": "assistant", "content": "Done."}
            return {"model": self.MODEL, "messages": [USER, call, CHAT_RESULT, done, USER]}

        answer = self.assert_accepted(CHAT, {"model": self.MODEL, "messages": [USER]})
        self.assert_accepted(CHAT, body(answer["choices"][0]["message"]))
        self.assert_refused(CHAT, body(CHAT_CALL), "reasoning_content")
        self.assert_refused(CHAT, body(CHAT_CALL | {"reasoning_content": ""}), "reasoning_content")
        self.assert_accepted(CHAT, body(CHAT_CALL) | {"thinking": {"type": "disabled"}})

    def test_responses_need_reasoning_text_in_every_round(self) -> None:
        def body(*items: Json) -> Json:
            return {"model": self.MODEL, "input": [USER, *items]}

        reasoning, call = self.assert_accepted(RESPONSES, body())["output"]
        whole_round = [reasoning, call, RESPONSES_RESULT]
        self.assert_accepted(RESPONSES, body(*whole_round, *whole_round))
        self.assert_refused(RESPONSES, body(*whole_round, call, RESPONSES_RESULT), "reasoning_text")
        self.assert_refused(RESPONSES, body(reasoning | {"content": []}, call, RESPONSES_RESULT), "reasoning_text")


class SystemRowsTest(ProviderCase):
    def test_one_may_follow_a_server_tools_result(self) -> None:
        search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
        found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
        words = {"type": "text", "text": "Nothing."}
        self.assert_accepted(MESSAGES, messages(USER, row("assistant", search, found), SYSTEM))
        self.assert_refused(MESSAGES, messages(USER, row("assistant", search, found, words), SYSTEM), "misplaced")

    def test_rows_that_follow_each_other_are_judged_as_one(self) -> None:
        self.assert_accepted(MESSAGES, messages(USER, SYSTEM, TEMPORARY))
        self.assert_refused(MESSAGES, messages(USER, SYSTEM, TEMPORARY, USER), "misplaced")

    def test_a_temporary_row_takes_only_plain_text(self) -> None:
        for extra, refusal in [
            ({"content": [MARKED]}, "no cache mark"),
            ({"content": [{"type": "tool_removal", "tool": {"type": "tool_reference", "name": "ls"}}]}, "only text"),
            ({"output_config": {"effort": "low"}}, "no settings"),
        ]:
            with self.subTest(refusal):
                self.assert_accepted(MESSAGES, messages(USER, SYSTEM | {"clear_at": "never"} | extra))
                self.assert_refused(MESSAGES, messages(USER, TEMPORARY | extra), refusal)

    def test_no_other_row_takes_clear_at(self) -> None:
        self.assert_refused(MESSAGES, messages(USER | {"clear_at": "next_user_message"}), "only a system row")

    def test_a_temporary_row_costs_nothing_once_a_user_row_follows(self) -> None:
        large = TEMPORARY | {"content": "word " * 1000}
        self.assert_refused(MESSAGES, messages(USER, large), "prompt is too long")
        with_row = self.assert_accepted(MESSAGES, messages(USER, large, ANTHROPIC_CALL, ANTHROPIC_RESULT))
        without_row = self.assert_accepted(MESSAGES, messages(USER, ANTHROPIC_CALL, ANTHROPIC_RESULT))
        self.assertEqual(with_row["usage"], without_row["usage"])


class MessagesTest(ProviderCase):
    def test_a_pending_programmatic_call_gets_only_results(self) -> None:
        code = {"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}}
        call = ANTHROPIC_CALL["content"][0] | {"caller": {"type": "code_execution_20260120", "tool_id": "s"}}
        ended = row("assistant", {"type": "code_execution_tool_result", "tool_use_id": "s", "content": {}})
        with_words = row("user", *ANTHROPIC_RESULT["content"], {"type": "text", "text": "Also this."})
        # The code began a round before the call that is now waiting.
        pending = [USER, row("assistant", code, call), ANTHROPIC_RESULT, row("assistant", call)]

        self.assert_accepted(MESSAGES, messages(*pending, ANTHROPIC_RESULT))
        self.assert_refused(MESSAGES, messages(*pending, with_words), "more than results")
        self.assert_refused(MESSAGES, messages(*pending, ANTHROPIC_RESULT, USER), "more than results")
        self.assert_accepted(MESSAGES, messages(*pending, ANTHROPIC_RESULT, ended, USER))
        self.assert_accepted(MESSAGES, messages(USER, ANTHROPIC_CALL, with_words))

    def test_a_result_has_status_or_is_error_but_not_both(self) -> None:
        def body(**fields: object) -> Json:
            return messages(USER, ANTHROPIC_CALL, row("user", ANTHROPIC_RESULT["content"][0] | fields))

        self.assert_accepted(MESSAGES, body(status="failed"))
        self.assert_accepted(MESSAGES, body(is_error=True))
        self.assert_refused(MESSAGES, body(status="completed", is_error=False), "both status and is_error")

    def test_some_blocks_take_no_cache_mark(self) -> None:
        signed = self.three_rounds("m")["messages"][1]["content"][0]
        for block in [signed, {"type": "redacted_thinking"}, {"type": "fallback"}, {"type": "mcp_tool_listing"}]:
            with self.subTest(block["type"]):
                marked = block | {"cache_control": {"type": "ephemeral"}}
                self.assert_accepted(MESSAGES, messages(USER, row("assistant", block, MARKED), USER))
                self.assert_refused(MESSAGES, messages(USER, row("assistant", marked), USER), "takes no cache mark")

    def test_a_fallback_retry_repeats_the_refused_body(self) -> None:
        self.reply = Reply(text="I began", declines=True)
        declined = self.assert_accepted(MESSAGES, messages(USER))
        begun = row("assistant", *declined["content"])
        retry = {"model": "another", "fallback_credit_token": declined["stop_details"]["fallback_credit_token"]}

        self.assert_accepted(MESSAGES, messages(USER) | retry)
        self.assert_accepted(MESSAGES, messages(USER, begun) | retry)
        for changed in [
            with_edited_request(messages(USER)),
            messages(USER) | {"system": "Be brief."},
            messages(USER, USER),
            messages(USER, begun, begun),
        ]:
            self.assert_refused(MESSAGES, changed | retry, "does not repeat the refused body")

    def test_images_are_limited_and_those_in_results_count(self) -> None:
        image = {"type": "image", "source": {"type": "base64", "data": "AA=="}}
        result = row("user", ANTHROPIC_RESULT["content"][0] | {"content": [image]})
        self.assert_accepted(MESSAGES, messages(row("user", *[image] * 99), ANTHROPIC_CALL, result))
        self.assert_refused(MESSAGES, messages(row("user", *[image] * 100), ANTHROPIC_CALL, result), "101 images > 100")


class ResponsesTest(ProviderCase):
    def test_additional_tools_takes_no_cache_mark(self) -> None:
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        tools = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "ls"}]}
        request = row("user", {"type": "input_text", "text": "Go."} | mark)
        body = {"model": "m", "prompt_cache_options": {"mode": "explicit"}}
        self.assert_accepted(RESPONSES, body | {"input": [tools, request]})
        self.assert_refused(RESPONSES, body | {"input": [tools | mark, request]}, "takes no cache mark")

    def test_compact_is_served_within_the_window(self) -> None:
        path = f"{RESPONSES}/compact"
        history = [USER, REASONING, RESPONSES_CALL, RESPONSES_RESULT]
        output = self.assert_accepted(path, {"model": "m", "input": history})["output"]
        self.assertEqual([item.get("type", "message") for item in output], ["message", "compaction"])
        self.assert_accepted(RESPONSES, {"model": "m", "input": [*output, USER]})
        self.assert_refused(path, {"model": "m", "input": "word " * 1000}, "context_length_exceeded")

    def test_the_codex_backend_streams_with_no_content_type(self) -> None:
        body = json.dumps({"model": "m", "input": [USER], "stream": True}).encode()
        for path, content_type in [(RESPONSES, "text/event-stream"), ("/backend-api/codex/responses", None)]:
            with self.subTest(path), urllib.request.urlopen(self.provider.url + path, body) as response:
                self.assertEqual(response.headers["Content-Type"], content_type)
                self.assertIn(b"event: response.completed", response.read())
