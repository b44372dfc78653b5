"""A provider that refused nothing would let every row pass."""

import json
import unittest
import urllib.error
import urllib.request

from provider import Call, Provider, Reply

USER = {"role": "user", "content": "Go."}
SYSTEM = {"role": "system", "content": "Be brief."}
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


class ProviderTest(unittest.TestCase):
    def setUp(self):
        self.provider = self.enterContext(Provider(lambda _: Reply(call=Call("ls", {}, "a")), window=1000))

    def post(self, path, body):
        try:
            response = urllib.request.urlopen(self.provider.url + path, json.dumps(body).encode())
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def test_it_refuses_what_real_providers_refuse(self):
        for (path, member), cases in CASES.items():
            for number, (turns, refusal) in enumerate(cases):
                with self.subTest(path=path, case=number):
                    status, text = self.post(path, {"model": "m", member: turns})
                    self.assertEqual(status, 400 if refusal else 200, text)
                    self.assertIn(refusal or "ls", text)

    def test_only_newer_models_refuse_thinking_that_was_signed_over_another_prefix(self):
        for model, status_after_edit in [("claude-opus-5", 400), ("claude-sonnet-4-5", 200)]:
            with self.subTest(model=model):
                body = {"model": model, "thinking": {"type": "adaptive"}, "messages": [USER]}
                answer = {"role": "assistant", "content": json.loads(self.post("/v1/messages", body)[1])["content"]}
                body["messages"] = [USER, answer, ANTHROPIC_RESULT]
                self.assertEqual(self.post("/v1/messages", body)[0], 200)
                body["messages"][0] = {"role": "user", "content": "Edited."}
                self.assertEqual(self.post("/v1/messages", body)[0], status_after_edit)
