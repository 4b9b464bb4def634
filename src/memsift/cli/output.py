"""Printing for people. Users' text is never read as markup, and its control characters are not sent on."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from threading import Timer
from typing import Any

import typer
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from memsift.domain.json import Json

Piece = str | tuple[str, str]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(*pieces: Piece, indent: int = 0, aside: bool = False) -> None:
    """Print a line of pieces, each text or (text, style). An aside goes to stderr."""
    styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
    text = Text.assemble(*((_CONTROL.sub("\ufffd", words), style) for words, style in styled))
    console = Console(stderr=aside, highlight=False)
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:
        console.print(Text(" " * indent) + text, soft_wrap=True)


def show(reply: Any, as_json: bool, for_people: Callable[[Any], object]) -> None:
    if as_json:
        typer.echo(json.dumps(reply, ensure_ascii=False, indent=2))
    else:
        for_people(reply)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(("warning: ", "yellow"), warning, aside=True)


@contextmanager
def if_slow(hint: str, seconds: float = 5) -> Iterator[None]:
    """Show a likely reason if the work takes long."""
    timer = Timer(seconds, lambda: say((hint, "dim"), aside=True))
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def confirm(question: str, *, yes: bool) -> None:
    if not yes and not typer.confirm(question, err=True):
        raise typer.Abort


def can_ask() -> bool:
    return sys.stdin.isatty()


def agrees(question: str, *, default: bool = False) -> bool:
    """Ask a yes/no question. Returns False when not interactive."""
    return can_ask() and typer.confirm(_CONTROL.sub("\ufffd", question), default, err=True)


def read_input(text: str) -> str:
    if text != "-":
        return text
    with suppress(UnicodeDecodeError):
        text = sys.stdin.buffer.read().decode("utf-8-sig")
        if 4 * text.count("\x00") <= len(text):  # UTF-16 with no mark can pass for UTF-8 that is full of NULs.
            return text
    raise typer.BadParameter("the input is not UTF-8; save or convert it as UTF-8")


def local_time(typed: str) -> str:
    """Add the local UTC offset if the time has none. Invalid input is passed on for the server to reject."""
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.now() if typed == "now" else datetime.fromisoformat(typed.strip().upper())  # noqa: DTZ005
        return (moment if moment.tzinfo else moment.astimezone()).isoformat()
    return typed


def when(stamp: str | None, *, day: bool = False) -> str:
    return (
        datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d" if day else "%Y-%m-%d %H:%M")
        if stamp
        else "undated"
    )


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def labels(memory: Json) -> str:
    return "/".join(filter(None, (memory.get(name) for name in ("kind", "topic", "stage"))))


def memory(shown: Json, indent: int = 0) -> None:
    status = shown.get("status", "valid")
    notes = [
        shown["id"],
        when(shown["mentioned_at"], day=True),
        "observation" if shown.get("type") == "observation" else labels(shown),
        f"in {shown['project']}" if shown.get("project") else "",
        "pinned" if shown.get("pinned") else "",
        f"expires {when(shown['expires_at'], day=True)}" if shown.get("expires_at") and status == "valid" else "",
    ]
    say(*([] if status == "valid" else [(f"[{status}] ", "red")]), (shown["text"], "bold"), indent=indent)
    say(("  ".join(filter(None, notes)), "dim"), indent=indent + 2)
    if successor := shown.get("superseded_by_text"):
        say("Replaced by: ", successor, (f"  {shown['superseded_by']}", "dim"), indent=indent + 2)


def memories(found: list[Json], none: str = "No memories.") -> None:
    for each in found:
        memory(each)
    if not found:
        say(none)


def passage(shown: Json, style: str = "", indent: int = 2) -> None:
    who = shown["speaker"] or ("note" if shown["role"] == "text" else shown["role"])
    say((f"{when(shown['said_at'])} {who}: ", "cyan"), (shown["chunk_text"], style), indent=indent)
