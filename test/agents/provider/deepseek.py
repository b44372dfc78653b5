"""DeepSeek's one rule of its own: in thinking mode, each turn that called a tool must come back with its reasoning.

DeepSeek serves Chat Completions, Responses and Messages, so each of those formats applies the rule to its own field.
"""

from provider.model import Json, require


def is_thinking(body: Json) -> bool:
    """Whether the body asks for a DeepSeek model in thinking mode, which is on unless the body turns it off."""
    mode = (body.get("thinking") or {}).get("type")
    effort = (body.get("reasoning") or {}).get("effort")
    return "deepseek" in body.get("model", "").lower() and mode != "disabled" and effort != "none"


def require_reasoning(reasoning: str | None, field: str) -> None:
    """Reports differ on whether DeepSeek accepts empty reasoning, so this provider does not."""
    require(reasoning, f"The `{field}` in the thinking mode must be passed back to the API.")
