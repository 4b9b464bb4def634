"""Shortening long text."""

import re

LONGEST_MESSAGE = 20_000
_LONGEST_COMMAND, _LONGEST_OUTPUT = 200, 600
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL)


def ends_of(text: str, longest: int) -> str:
    """The start and end of a long text, since a request or an error may come before or after a paste."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}\n[…]\n{text[-half:]}"


def failure_text(command: str, output: str) -> str:
    """A failed command, with the end of its output, where the error usually is. Hooks and imports store the same."""
    # The server would not recognise a key whose first lines were cut off.
    command, output = (_KEY_BLOCK.sub("[secret]", _COLOUR.sub("", each)).strip() for each in (command, output))
    return f"$ {_start(command)}\n{_end(output)}"


def _start(command: str) -> str:
    """Cut between words, since half a secret would not be recognised and masked."""
    return command if len(command) <= _LONGEST_COMMAND else re.sub(r"\S*\Z", "…", command[:_LONGEST_COMMAND], count=1)


def _end(output: str) -> str:
    """Cut between lines, for the same reason."""
    return output if len(output) <= _LONGEST_OUTPUT else "…\n" + output[-_LONGEST_OUTPUT:].partition("\n")[2]
