"""Telling what a person typed from what Codex writes in their name. Hooks use it, so it has no dependencies."""

import re

_INJECTED = re.compile(
    r"^(?:# AGENTS\.md instructions[^\n]*\s*)?"
    r"<(INSTRUCTIONS|\w+_(?:context|instructions|notification)|turn_aborted|hook_prompt|recommended_plugins|skill"
    r"|user_shell_command|user_action|heartbeat|codex_delegation|in-app-browser-context)(?:\s[^>]*)?>.*?(?:</\1>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_NOTICES = (
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "A previous agent produced the plan below",
    "PLEASE IMPLEMENT THIS PLAN:",
    "Generate a file named AGENTS.md that serves as a contributor guide",
    "The following is the Codex agent history",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
)
# The editor's extension and the app put open files and selections before the request.
_BEFORE_REQUEST = re.compile(r"\A(?:#.*?\n)?## My request(?: for Codex)?:", re.DOTALL)


def typed(text: str) -> str:
    """The part of a prompt that the person typed, or '' if none."""
    text = _INJECTED.sub("", text).strip()
    text = _BEFORE_REQUEST.sub("", text).strip()
    return "" if text.startswith(_NOTICES) else text
