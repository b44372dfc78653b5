"""Agents that reach their model through a cloud or with a subscription's login. Every credential is made up."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import gateway_row
import project
from drivers import CLAUDE_CODE, CODEX, GEMINI_CLI, LANGCHAIN, Driver
from provider import Prompt, Provider, Reply, azure, bedrock, chatgpt, code_assist, sigv4, thinking, vertex
from provider.service import Service
from sandbox import Sandbox, expect, lines_in_manual, wait_until_ready
from script import summarize

_NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
_UPSTREAMS = ["OPENAI", "ANTHROPIC", "GEMINI", "BEDROCK", "VERTEX", "AZURE", "CHATGPT", "CODE_ASSIST"]
_GATEWAY_TOKEN = "made-up-token-of-the-caller"
# In an agent's files, this stands for the URL of a server that refuses everything.
_OUTSIDE = "OUTSIDE_URL"


@dataclass(frozen=True)
class Cloud:
    agent: Driver
    service: Service
    # Which of _UPSTREAMS must get the agent's requests.
    upstream: str
    # The gateway's set-up in docs/agents.md, and the variables that only it has.
    gateway_heading: str = "Through the gateway"
    gateway_environment: dict[str, str] = field(default_factory=dict)


def run(cloud: Cloud, sandbox: Sandbox) -> str:
    project.write(sandbox.project / "tokens.txt", f"auditors {_GATEWAY_TOKEN}\n")
    return gateway_row.run(cloud.agent, sandbox, partial(_serve, cloud, sandbox))


@contextlib.contextmanager
def _serve(cloud: Cloud, sandbox: Sandbox, model: Callable[[Prompt], Reply], window: int) -> Iterator[Provider]:
    """One server stands for the cloud, one for the gateway's other upstreams, and one for the rest of the internet."""
    with (
        Provider(model, window, cloud.service) as provider,
        Provider(summarize) as others,
        Provider(summarize) as outside,
    ):
        sandbox.environment |= _NO_METADATA | {"HTTPS_PROXY": outside.url, "NO_PROXY": "127.0.0.1"}
        for path, text in cloud.agent.files.items():
            project.write(sandbox.home / path, text.replace(_OUTSIDE, outside.url))
        settings = {f"COMPACTD_{name}_UPSTREAM": others.url for name in _UPSTREAMS}
        settings |= {"COMPACTD_UPSTREAM": others.url, f"COMPACTD_{cloud.upstream}_UPSTREAM": provider.url}
        with _gateway(cloud, sandbox, settings):
            yield provider
    strays = [sent.path for sent in others.requests if "Authorization" in sent.headers or "X-Api-Key" in sent.headers]
    expect(not strays, f"the credential went to another provider's upstream, with {strays}")
    leaks = [request.path for request in provider.requests if _GATEWAY_TOKEN in f"{request.target}{request.headers}"]
    expect(not leaks, "the gateway's token went to the provider")


@contextlib.contextmanager
def _gateway(cloud: Cloud, sandbox: Sandbox, upstreams: dict[str, str]) -> Iterator[None]:
    """The gateway gets none of the agent's credentials, and the agent none of the gateway's."""
    shared = {name: value for name, value in sandbox.environment.items() if name not in cloud.agent.environment}
    environment = shared | upstreams | cloud.gateway_environment
    with sandbox.running(["bash", "-ec", lines_in_manual(cloud.gateway_heading)], environment) as gateway:
        wait_until_ready("http://127.0.0.1:9465/readyz", gateway)
        yield


def _standalone(agent: Driver, name: str, environment: dict[str, str]) -> Driver:
    """The agent loses its vendor's key. A standalone gateway attaches no MCP tool, so it searches with its shell."""
    kept = {variable: value for variable, value in agent.environment.items() if not variable.endswith("_API_KEY")}
    return replace(agent, name=name, environment=kept | environment, mcp=None, resume_unprivileged=None)


def _claude_code(cloud: str, environment: dict[str, str]) -> Driver:
    return _standalone(CLAUDE_CODE, f"Claude Code on {cloud}", environment)


_ON_BEDROCK = {"AWS_REGION": sigv4.REGION, "AWS_BEARER_TOKEN_BEDROCK": bedrock.API_KEY}
_ON_VERTEX = {
    "CLOUD_ML_REGION": vertex.LOCATION,
    "ANTHROPIC_VERTEX_PROJECT_ID": vertex.PROJECT,
    # It would otherwise ask Google for the token.
    "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
    "ANTHROPIC_CUSTOM_HEADERS": f"Authorization: Bearer {vertex.ACCESS_TOKEN}",
}
_ON_FOUNDRY = {"ANTHROPIC_FOUNDRY_API_KEY": azure.API_KEY}

_CODEX_CONFIG = ".codex/config.toml"
_CHATGPT_LOGIN = {
    "auth_mode": "chatgpt",
    "last_refresh": datetime.now(UTC).isoformat(),
    "tokens": {
        "id_token": chatgpt.TOKEN,
        "access_token": chatgpt.TOKEN,
        "refresh_token": "made-up",
        "account_id": chatgpt.ACCOUNT,
    },
}
_CODEX_WITH_LOGIN = replace(
    _standalone(CODEX, "Codex with a ChatGPT login", {}),
    files={
        _CODEX_CONFIG: f'{CODEX.files[_CODEX_CONFIG]}chatgpt_base_url = "{_OUTSIDE}"\n',
        ".codex/auth.json": json.dumps(_CHATGPT_LOGIN),
    },
    has_subscription=True,
)
_AZURE_SETTINGS = f"""
model_provider = "azure"
[model_providers.azure]
name = "Azure"
base_url = "{_OUTSIDE}"
env_key = "AZURE_OPENAI_API_KEY"
wire_api = "responses"
query_params = {{ api-version = "{azure.API_VERSION}" }}
"""
_CODEX_ON_AZURE = replace(
    _standalone(CODEX, "Codex on Azure", {"AZURE_OPENAI_API_KEY": azure.API_KEY}),
    files={_CODEX_CONFIG: CODEX.files[_CODEX_CONFIG] + _AZURE_SETTINGS},
)

_GOOGLE_LOGIN = {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": vertex.ACCESS_TOKEN}
_GEMINI_WITH_LOGIN = replace(
    _standalone(GEMINI_CLI, "Gemini CLI with a Google login", _GOOGLE_LOGIN),
    files={path: text.replace("gemini-api-key", "oauth-personal") for path, text in GEMINI_CLI.files.items()},
    has_subscription=True,
)


def _boto3(name: str, arguments: list[str]) -> Cloud:
    """The provider knows only the gateway's key, so every request that it accepts was signed again."""
    agent = replace(
        LANGCHAIN,
        name=name,
        heading="boto3",
        version=["python", "-c", "import boto3; print(boto3.__version__)"],
        start=arguments,
        resume=arguments,
        program="boto3_agent.py",
        environment={
            "PATH": f"{os.environ.get('AGENTS_BOTO3')}/bin:{os.environ['PATH']}",
            "AWS_DEFAULT_REGION": sigv4.REGION,
            "AWS_ACCESS_KEY_ID": "MADEUPCALLERKEY",
            "AWS_SECRET_ACCESS_KEY": "made-up-secret-of-the-caller",
            "AWS_SESSION_TOKEN": "made-up-session-of-the-caller",
            "GATEWAY_TOKEN": _GATEWAY_TOKEN,
        },
        is_under_rule=thinking.is_on,
    )
    credentials = {
        "PATH": os.environ["PATH"],
        "AWS_ACCESS_KEY_ID": sigv4.KEY_ID,
        "AWS_SECRET_ACCESS_KEY": sigv4.SECRET,
        "AWS_SESSION_TOKEN": sigv4.SESSION_TOKEN,
    }
    return Cloud(agent, bedrock.WITH_SIGNATURES, "BEDROCK", "A gateway that signs for AWS", credentials)


# An ARN has colons and a slash, which a signature covers in their encoded form.
_MODEL_ARN = f"arn:aws:bedrock:{sigv4.REGION}:000000000000:inference-profile/us.anthropic.claude-fable-5-1"

CLOUDS = [
    Cloud(_claude_code("Bedrock", _ON_BEDROCK), bedrock.WITH_KEY, "BEDROCK"),
    Cloud(_claude_code("Vertex", _ON_VERTEX), vertex.SERVICE, "VERTEX"),
    # Its requests have nothing that tells them from those for Anthropic's own API.
    Cloud(_claude_code("Foundry", _ON_FOUNDRY), azure.FOUNDRY, "ANTHROPIC"),
    Cloud(_CODEX_WITH_LOGIN, chatgpt.SERVICE, "CHATGPT"),
    Cloud(_CODEX_ON_AZURE, azure.OPENAI, "AZURE"),
    Cloud(_GEMINI_WITH_LOGIN, code_assist.SERVICE, "CODE_ASSIST"),
    _boto3("boto3", ["--model", _MODEL_ARN]),
    _boto3("boto3 with streams", ["--model", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "--stream"]),
]
