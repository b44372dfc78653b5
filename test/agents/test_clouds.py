"""The clouds and logins must refuse what the real ones do, or their rows would prove nothing."""

import json
import unittest
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.message import Message

from provider import Provider, Reply, azure, bedrock, chatgpt, code_assist, sigv4, vertex
from provider.model import Json
from provider.service import Denial, Request, Service


def request(target: str, headers: dict[str, str], body: Json) -> Request:
    message = Message()
    for name, value in headers.items():
        message[name] = value
    return Request("POST", target, message, json.dumps(body).encode())


class Signatures(unittest.TestCase):
    # botocore made this signature.
    TIME = datetime(2026, 12, 31, 7, 13, 1, tzinfo=UTC)
    TARGET = "/model/a%3Ab%2Fc/converse?b=1&a=x%20y"
    AUTHORIZATION = (
        "AWS4-HMAC-SHA256 Credential=MADEUPGATEWAYKEY/20261231/us-east-1/bedrock/aws4_request, "
        "SignedHeaders=content-type;host;x-amz-date;x-amz-security-token, "
        "Signature=d8b3cea5a6cd4fa6678746a6117045d0bfb718b2fd340d060e960e8d5745c3da"
    )

    def signed(self, changes: dict[str, str]) -> Request:
        headers = {
            "Host": "bedrock.test",
            "Content-Type": "application/json",
            "X-Amz-Date": "20261231T071301Z",
            "X-Amz-Security-Token": sigv4.SESSION_TOKEN,
            "Authorization": self.AUTHORIZATION,
        }
        return request(self.TARGET, headers | changes, {})

    def test_a_signature_by_botocore_is_accepted_with_further_headers(self) -> None:
        sigv4.check(self.signed({"Compactd-Hop": "1"}), self.TIME)

    def test_a_change_to_what_is_signed_is_denied(self) -> None:
        good = self.signed({})
        cases = [
            (replace(good, content=b"{ }"), "does not match"),
            (replace(good, method="GET"), "does not match"),
            (replace(good, target=self.TARGET.replace("%3A", ":")), "does not match"),
            (replace(good, target=self.TARGET + "&c=1"), "does not match"),
            (self.signed({"Host": "other.test"}), "does not match"),
            (self.signed({"X-Amz-Content-Sha256": "0"}), "not signed"),
            (self.signed({"X-Amz-Security-Token": "other"}), "missing or wrong"),
            (self.signed({"Authorization": self.AUTHORIZATION.replace("GATEWAY", "CALLER")}), "known key"),
            (self.signed({"Authorization": self.AUTHORIZATION.replace("east", "west")}), "another day, region"),
        ]
        for number, (changed, words) in enumerate(cases):
            with self.subTest(number), self.assertRaisesRegex(Denial, words):
                sigv4.check(changed, self.TIME)

    def test_an_old_signature_is_denied(self) -> None:
        with self.assertRaisesRegex(Denial, "expired"):
            sigv4.check(self.signed({}), self.TIME + timedelta(minutes=6))


USER = {"role": "user", "content": "Go."}
CLAUDE = {"anthropic_version": "any", "messages": [USER]}
CODEX = {"model": "m", "input": [USER], "store": False, "stream": True}
GEMINI = {"contents": [{"role": "user", "parts": [{"text": "Go."}]}]}
ENVELOPE = {"model": "m", "project": vertex.PROJECT, "request": GEMINI}

TEXT = {"text": "Go."}
POINT = {"cachePoint": {"type": "default"}}
ASKS = {"role": "user", "content": [TEXT]}
CALLS = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "ls", "input": {}}}]}
ANSWERS = {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [TEXT]}}]}
TOOLS = {"toolConfig": {"tools": [{"toolSpec": {"name": "ls", "inputSchema": {"json": {}}}}]}}

AWS = {"Authorization": f"Bearer {bedrock.API_KEY}"}
GOOGLE = {"Authorization": f"Bearer {vertex.ACCESS_TOKEN}"}
LOGIN = {"Authorization": f"Bearer {chatgpt.TOKEN}", "Chatgpt-Account-Id": chatgpt.ACCOUNT}
AZURE = {"Authorization": f"Bearer {azure.API_KEY}"}
FOUNDRY = {"X-Api-Key": azure.API_KEY, "Anthropic-Version": "any"}
ON_VERTEX = f"/v1/projects/{vertex.PROJECT}/locations/{vertex.LOCATION}/publishers/anthropic/models/m:rawPredict"

# A service, a request that it accepts, and changes to the body with the words of their refusals.
CASES: list[tuple[Service, str, dict[str, str], Json, list[tuple[Json, str]]]] = [
    (
        bedrock.WITH_KEY,
        "/model/m/invoke",
        AWS,
        CLAUDE,
        [
            ({"model": "m"}, "in the path"),
            ({"stream": True}, "in the path"),
            ({"anthropic_version": ""}, "required"),
            ({"messages": [USER | {"content": "word " * 1000}]}, "Input is too long"),
        ],
    ),
    (
        bedrock.WITH_KEY,
        "/model/m/converse",
        AWS,
        {"messages": [ASKS]},
        [
            ({"max_tokens": 1}, "unknown"),
            ({"messages": [ASKS, ASKS]}, "alternate"),
            ({"messages": [ASKS, CALLS, ANSWERS]}, "toolConfig"),
            ({"messages": [ASKS, CALLS, ASKS], **TOOLS}, "have no result"),
            ({"messages": [ANSWERS], **TOOLS}, "has no call"),
            ({"messages": [ASKS | {"content": [TEXT | {"type": "text"}]}]}, "one member"),
            ({"messages": [ASKS | {"content": [POINT, TEXT]}]}, "follows nothing"),
            ({"messages": [ASKS | {"content": [TEXT, POINT] * 5}]}, "fifth cache mark"),
        ],
    ),
    (vertex.SERVICE, ON_VERTEX, GOOGLE, CLAUDE, [({"model": "m"}, "in the path"), ({"stream": True}, "differ")]),
    (code_assist.SERVICE, "/v1internal:generateContent", GOOGLE, ENVELOPE, [(GEMINI, "unknown members")]),
    (chatgpt.SERVICE, chatgpt.PATH + "responses", LOGIN, CODEX, [({"store": True}, "must be false")]),
    (azure.OPENAI, f"/openai/responses?api-version={azure.API_VERSION}", AZURE, CODEX, []),
    (azure.FOUNDRY, "/anthropic/v1/messages", FOUNDRY, {"model": "m", "messages": [USER]}, []),
]


class Services(unittest.TestCase):
    def test_each_wants_its_credential_its_path_and_its_body(self) -> None:
        for service, target, headers, body, faults in CASES:
            with self.subTest(target), Provider(lambda _: Reply("Done."), 1000, service) as provider:
                self.assertEqual(provider.serve(request(target, headers, body))[0], 200, provider.refused)
                self.assertEqual(provider.serve(request(target, {}, body))[0], 403)
                self.assertEqual(provider.serve(request("/other" + target, headers, body))[0], 404)
                for change, words in faults:
                    status, answer = provider.serve(request(target, headers, body | change))
                    self.assertEqual(status, 400, words)
                    self.assertIn(words, str(answer))
