"""How each agent is run offline, and what its tools are called. Its set-up for compactd is in docs/agents.md."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from project import SKILL, TODOS
from provider import Call, deepseek, thinking
from provider.model import Json

ANY_KEY = "no-key-is-needed"


@dataclass(frozen=True)
class Driver:
    # The row's name, which is also the agent's heading in docs/agents.md unless `heading` gives another.
    name: str
    version: list[str]
    # Arguments that make it take one request from standard input, in a new session and in the last one.
    start: list[str]
    resume: list[str]
    shell: Callable[[str], Call]
    load_skill: Call
    open_todos: list[Call]
    rule_file: str = "AGENTS.md"
    skills_folder: str = ".agents/skills"
    # Settings that turn off telemetry, updates and questions. Paths are relative to the scratch home.
    environment: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    # A file in programs/ that is copied into the project, for an agent that is built on a library.
    program: str = ""
    # Whether its set-up is for a gateway that is already running, and not for `gateway run`.
    needs_server: bool = False
    # What the agent leaves at the end of an old result that it has cut by itself, if no setting stops that.
    own_cut: str = ""
    # How often it changes the start of its history by itself, in the scenario.
    own_rewrites: int = 0
    heading: str = ""
    # For a row that is there to meet one of the provider's rules: whether that rule applies to a request's body.
    is_under_rule: Callable[[Json], bool] | None = None
    # For an agent that `gateway run` gives the MCP tool: makes a call from the name in the handoff and the arguments.
    mcp: Callable[[str, Json], Call] | None = None
    # Arguments that resume with the agent's default permissions, if `resume` grants more. The search runs with them.
    resume_unprivileged: list[str] | None = None
    # Arguments that resume and make the agent's own compactor run, and the request to go with them.
    compact: tuple[list[str], str] | None = None
    # Whether the fleet has a model. Otherwise summaries are asked of the agent's own.
    has_fleet_model: bool = False
    # Whether it has a subscription's login, with which the gateway must make no request of its own.
    has_subscription: bool = False


def _todos(key: str) -> list[dict[str, str]]:
    return [{key: todo, "status": "pending"} for todo in TODOS]


def _in_code_mode(tool: str, arguments: object) -> Call:
    return Call("exec", f"const result = await tools.{tool}({json.dumps(arguments)});\ntext(result.output ?? 'ok');")


def _mcp_in_code_mode(name: str, arguments: Json) -> Call:
    """Prints the whole result, so the gateway has to find the echo inside JSON."""
    return Call("exec", f"text(await {name}({json.dumps(arguments)}));")


_CLAUDE = ["-p", "--allowedTools", "Bash,Skill,TaskCreate,TodoWrite"]
CLAUDE_CODE = Driver(
    name="Claude Code",
    version=["claude", "--version"],
    start=_CLAUDE,
    resume=["-c", *_CLAUDE],
    shell=lambda command: Call("Bash", {"command": command}),
    load_skill=Call("Skill", {"skill": SKILL}),
    open_todos=[Call("TaskCreate", {"subject": todo, "description": todo}) for todo in TODOS],
    rule_file="CLAUDE.md",
    skills_folder=".claude/skills",
    environment={
        "ANTHROPIC_API_KEY": ANY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "ENABLE_TOOL_SEARCH": "true",  # `gateway run` sets this only when the upstream is Anthropic's own
    },
    # Its default model binds thinking to the prefix.
    is_under_rule=lambda body: thinking.is_on(body) and thinking.is_bound(body),
    mcp=Call,
    resume_unprivileged=["-c", "-p"],
    compact=(["-c", "-p"], "/compact"),
)

_CODEX_SETTINGS = """
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_auto_start = false }
tools.update_plan.enabled = true
"""
_CODEX = ["exec", "--skip-git-repo-check"]
_CODEX_UNCONFINED = [*_CODEX, "--sandbox", "danger-full-access"]
_CODEX_RESUME = ["resume", "--last", "-"]
CODEX = Driver(
    name="Codex",
    version=["codex", "--version"],
    start=[*_CODEX_UNCONFINED, "-"],
    resume=[*_CODEX_UNCONFINED, *_CODEX_RESUME],
    shell=lambda command: _in_code_mode("exec_command", {"cmd": command}),
    load_skill=_in_code_mode("exec_command", {"cmd": f"cat .agents/skills/{SKILL}/SKILL.md"}),
    open_todos=[_in_code_mode("update_plan", {"plan": _todos("step")})],
    environment={"CODEX_API_KEY": ANY_KEY},
    files={".codex/config.toml": _CODEX_SETTINGS},
    mcp=_mcp_in_code_mode,
    resume_unprivileged=[*_CODEX, *_CODEX_RESUME],
    compact=(["-c", "model_auto_compact_token_limit=20000", *_CODEX, *_CODEX_RESUME], "Sum it up."),
)

_OPENCODE = ["run", "--model", "anthropic/claude-sonnet-4-5"]
OPENCODE = Driver(
    name="OpenCode",
    version=["opencode", "--version"],
    start=_OPENCODE,
    resume=[*_OPENCODE, "-c"],
    shell=lambda command: Call("bash", {"command": command, "description": "Reads a log"}),
    load_skill=Call("skill", {"name": SKILL}),
    open_todos=[Call("todowrite", {"todos": [todo | {"priority": "high"} for todo in _todos("content")]})],
    environment={
        "ANTHROPIC_API_KEY": ANY_KEY,
        "OPENCODE_CONFIG_CONTENT": json.dumps({"share": "disabled"}),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
    },
    mcp=Call,
)

_PI = ["-p", "--model", "anthropic/claude-sonnet-4-5"]
PI = Driver(
    name="pi",
    version=["pi", "--version"],
    start=_PI,
    resume=[*_PI, "-c"],
    shell=lambda command: Call("bash", {"command": command}),
    load_skill=Call("read", {"path": f".agents/skills/{SKILL}/SKILL.md"}),
    open_todos=[],
    environment={"ANTHROPIC_API_KEY": ANY_KEY, "PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
    needs_server=True,
)

# DeepSeek also serves the Messages API, so pi's set-up for Anthropic reaches it.
_PI_DEEPSEEK = ["-p", "--model", "anthropic/deepseek-v4-pro", "--thinking", "high"]
PI_WITH_DEEPSEEK = replace(
    PI,
    name="pi with DeepSeek",
    heading=PI.name,
    start=_PI_DEEPSEEK,
    resume=[*_PI_DEEPSEEK, "-c"],
    is_under_rule=deepseek.is_thinking,
)

_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}
# It offers its todo tool only to some models.
_GEMINI = ["--yolo", "--model", "gemini-2.5-pro"]
GEMINI_CLI = Driver(
    name="Gemini CLI",
    version=["gemini", "--version"],
    start=_GEMINI,
    resume=[*_GEMINI, "--resume", "latest"],
    shell=lambda command: Call("run_shell_command", {"command": command}),
    load_skill=Call("activate_skill", {"name": SKILL}),
    open_todos=[Call("write_todos", {"todos": _todos("description")})],
    rule_file="GEMINI.md",
    environment={"GEMINI_API_KEY": ANY_KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
    files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
    own_cut="... [Tool output collapsed from previous turn",
    own_rewrites=1,  # its first resume loses the first request
)


def _library(name: str, program: str, version: list[str]) -> Driver:
    """The programs have the same tools, and always go on with the session that they have saved."""
    return Driver(
        name=name,
        version=version,
        start=[],
        resume=[],
        shell=lambda command: Call("shell", {"command": command}),
        load_skill=Call("load_skill", {"name": SKILL}),
        open_todos=[Call("write_todos", {"todos": _todos("content")})],
        environment={"OPENAI_API_KEY": ANY_KEY, "LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"},
        program=program,
    )


def _python_version(package: str) -> list[str]:
    return ["python", "-c", f"import importlib.metadata as m; print(m.version({package!r}))"]


LANGCHAIN = _library("LangChain", "langchain_agent.py", _python_version("langchain"))

DRIVERS = [
    CLAUDE_CODE,
    CODEX,
    OPENCODE,
    PI,
    PI_WITH_DEEPSEEK,
    GEMINI_CLI,
    LANGCHAIN,
    replace(LANGCHAIN, name="LangChain with a fleet model", heading=LANGCHAIN.name, has_fleet_model=True),
    _library("OpenAI Agents SDK", "openai_agent.py", _python_version("openai-agents")),
    _library("AI SDK", "ai_sdk_agent.mjs", ["node", "-p", "require('ai/package.json').version"]),
]
