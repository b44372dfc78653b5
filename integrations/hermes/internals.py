"""Reaches into Hermes for what its plugin interface lacks. A version may have none of these names."""

import importlib
import json
import logging
from typing import Any

_log = logging.getLogger(__name__)


def _internal(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def rough_tokens(rows: list[dict[str, Any]]) -> int:
    """Counts as Hermes does, so that the result can be set against its own counts."""
    estimate = _internal("agent.model_metadata", "estimate_messages_tokens_rough")
    return int(estimate(rows)) if estimate else len(json.dumps(rows)) // 4


def configured_threshold() -> int | None:
    """Returns compression.threshold_tokens, which Hermes passes only to its own engine."""
    load_config = _internal("hermes_cli.config", "load_config")
    try:
        section = load_config().get("compression") if load_config else None
    except Exception as error:  # the default threshold still works
        _log.warning("compactd could not read compression.threshold_tokens: %s", error)
        return None
    value = section.get("threshold_tokens") if isinstance(section, dict) else None
    if not value:
        return None
    if not str(value).isdecimal():
        _log.warning("compression.threshold_tokens is %r, which is no number of tokens; it is ignored", value)
        return None
    return int(value)


def has_skill_safety_rule() -> bool:
    """Whether Hermes's system prompt has the rule already, as it does from 0.20."""
    return "Skill Safety Rule" in str(_internal("agent.prompt_builder", "SKILLS_GUIDANCE"))


def forget_what_was_read() -> None:
    """Stops Hermes from answering "unchanged" when the model asks again for a file or a skill that has been pruned.

    Hermes does so itself, but after /compress for the wrong task. The engine is not told
    the right one, so it clears them all: at worst another session gets a file's text twice.
    """
    for module, name in [("tools.file_tools", "reset_file_dedup"), ("tools.skills_tool", "reset_skill_view_dedup")]:
        try:
            if reset := _internal(module, name):
                reset(None)
        except Exception as error:  # the compaction is still worth having
            _log.warning("compactd could not call %s, so a pruned text may not load again: %s", name, error)
