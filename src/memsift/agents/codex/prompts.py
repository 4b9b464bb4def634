"""Telling what a person typed from what Codex writes in their name. Hooks use it, so it has no dependencies."""

import re
from collections.abc import Iterable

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
# Codex logs a custom prompt as its expanded template. Spec Kit's templates, newer and older, mark their arguments.
_TEMPLATES = (
    re.compile(r"## User Input\s+```(?:text)?\n(.*?)```\s+You \*\*MUST\*\* consider the user input", re.DOTALL),
    re.compile(
        r"The user input (?:to you )?can be provided directly by the agent[^\n]*\s+User input:\n\n(.*?)(?:\n\n|\Z)",
        re.DOTALL,
    ),
)
_FRONT_MATTER = re.compile(r"\A---\n.{0,2000}?\n---\s+", re.DOTALL)
_PLACEHOLDER = re.compile(r"(?<!\$)(\$(?:[1-9]|[A-Z][A-Z0-9_]*))")
_SHORTEST_TEMPLATE = 40
"""In characters of fixed text. A person may well type the words of a shorter one."""


def typed(text: str, templates: Iterable[str] = ()) -> str:
    """The part of a prompt that the person typed, or '' if none. Of a custom prompt, that is its arguments."""
    text = _INJECTED.sub("", text).strip()
    text = _BEFORE_REQUEST.sub("", text).strip()
    body = _FRONT_MATTER.sub("", text)
    for template in templates:
        if (arguments := _arguments(body, template)) is not None:
            return "\n".join(arguments)
    if expanded := next(filter(None, (pattern.match(body) for pattern in _TEMPLATES)), None):
        return expanded[1].strip().removeprefix("$ARGUMENTS")
    return "" if text.startswith(_NOTICES) else text


def _arguments(text: str, template: str) -> list[str] | None:
    """What stands in the template's placeholders, without repeats. None if the text was not made from it."""
    pieces = _PLACEHOLDER.split(_FRONT_MATTER.sub("", template))
    # Codex's versions differ in whether `$$` stays as it is.
    fixed = [piece.strip() if piece.strip() in text else piece.strip().replace("$$", "$") for piece in pieces[::2]]
    if sum(map(len, fixed)) < _SHORTEST_TEMPLATE or not text.startswith(fixed[0]):
        return None
    rest, values = text.removeprefix(fixed[0]), []
    for piece in filter(None, fixed[1:]):
        value, found, rest = rest.partition(piece)
        if not found:
            return None
        values.append(value)
    return [value for value in dict.fromkeys(map(str.strip, [*values, rest])) if value and value not in pieces[1::2]]
