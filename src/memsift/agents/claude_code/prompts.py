"""Telling what a person typed from what Claude Code writes in their name. Hooks use it, so it has no dependencies."""

import re

_INJECTED = re.compile(
    r"<(system-reminder|ide_\w+|[a-z-]+-hook|local-command-\w+|bash-(?:input|stdout|stderr))>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
_NOTICE = re.compile(
    r"""
    \[Request\ interrupted\ by\ user | \[SYSTEM\ NOTIFICATION | \[Image:\ (?:source|original)
    | Stop\ hook\ (?:feedback|blocking) | Operation\ stopped\ by\ hook: | Unknown\ (?:skill|slash\ command):
    | Implement\ the\ following\ plan: | This\ session\ is\ being\ continued\ from | Base\ directory\ for\ this\ skill:
    | Caveat:\ The\ messages\ below | Continue\ from\ where\ you\ left\ off\.\Z | Warmup\Z
    | The\ user\ wants\ to\ clarify\ these\ questions\. | The\ user\ has\ indicated\ they\ have\ provided\ enough
    | Another\ Claude\ session\ sent\ a\ message
    | <(?:[a-z-]+-(?:notification|message)|channel|scheduled-task|tick)[\s>]
    """,
    re.VERBOSE,
)
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
# A hook gets a slash command as it was typed. A path has a second slash, or is a well-known folder.
_COMMAND = re.compile(r"\A/(?!(?:bin|dev|etc|home|mnt|opt|root|srv|tmp|usr|var|api|app)\s)[a-z][\w:-]*(?:\s+|\Z)")
_NOTE_TO_SELF = re.compile(r"</?user-memory-input>")


def typed(text: str) -> str:
    """The part of a prompt that the person typed, or '' if none. Of a slash command, that is its arguments."""
    text = _NOTE_TO_SELF.sub("", _INJECTED.sub(_unless_mentioned, text)).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = _ARGUMENTS.search(text)
        return arguments[1].strip() if arguments else ""
    return "" if _NOTICE.match(text) else _COMMAND.sub("", text)


def _unless_mentioned(span: re.Match[str]) -> str:
    """A tag that is opened in the middle of a line and never closed is a person talking about it."""
    starts_line = span.start() == 0 or span.string[span.start() - 1] == "\n"
    return "" if starts_line or span[0].endswith(f"</{span[1]}>") else span[0]
