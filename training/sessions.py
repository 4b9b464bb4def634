"""Reading the labelled sessions. Run as a program, it checks the files that it is given."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).with_name("data") / "sessions"
LABELS = {"fact", "pref", "decision", "choice", "event", "lesson", "now", "ref", "retract", "frame"}
WORK = {"problem", "cause", "fix", "slip", "failed", "worked"}
FIELDS = ("subject", "value", "reason", "project")
LONG_REPLY = 700  # In bytes.

_ROLE = re.compile(r"@(session|user|assistant|tool|friend|note)\s*")
_FIELD = re.compile(rf" \| ({'|'.join(FIELDS)}): ")


@dataclass
class Label:
    name: str
    mark: str
    """`!`, `?` or nothing."""
    claim: str
    fields: dict[str, str]
    line: int


@dataclass
class Message:
    role: str
    text: str = ""
    labels: list[Label] = field(default_factory=list)


def read(path: Path) -> list[list[Message]]:
    sessions: list[list[Message]] = []
    for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
        if role := _ROLE.fullmatch(line):
            if role[1] == "session":
                sessions.append([])
            else:
                sessions[-1].append(Message(role[1]))
        elif line.startswith("= ") and " | " in line:
            name, rest = line[2:].split(" | ", 1)
            claim, *fields = map(str.strip, _FIELD.split(rest))
            named = dict(zip(fields[::2], fields[1::2], strict=True))
            bare = name.rstrip("!?")
            sessions[-1][-1].labels.append(Label(bare, name.removeprefix(bare), claim, named, number))
        elif sessions and sessions[-1]:
            sessions[-1][-1].text += f"{line}\n"
    for message in (message for session in sessions for message in session):
        message.text = message.text.strip()
    return sessions


def places(text: str, words: str) -> list[tuple[int, int]]:
    """Where a quotation is: as whole words, if it can be."""
    whole = [found.span() for found in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(words)}(?![A-Za-z0-9])", text)]
    return whole or [found.span() for found in re.finditer(re.escape(words), text)]


def faults(session: list[Message]) -> Iterator[str]:
    for at, message in enumerate(session):
        reply_ends = next((n for n in range(at + 1, len(session)) if session[n].role == "user"), len(session))
        said = [each.text for each in session[:reply_ends] if each.role != "tool"]
        for label in message.labels:
            if label.name not in ({"cause", "fix", "slip"} if message.role == "assistant" else LABELS | WORK):
                yield f"{label.line}: {label.name} is no label for this speaker"
            if label.claim not in message.text:
                yield f"{label.line}: the claim is not in the message above"
            if label.name == "choice" and "value" not in label.fields:
                yield f"{label.line}: a choice needs a value"
            for name, words in label.fields.items():
                if not any(words in text for text in said):
                    yield f"{label.line}: nobody said this {name}"


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        sessions = read(path)
        messages = [message for session in sessions for message in session]
        print(*(f"{path.name}:{fault}\n" for session in sessions for fault in faults(session)), end="", sep="")
        counts = Counter(label.name for message in messages for label in message.labels)
        print(path.name, sum(message.role not in ("assistant", "tool") for message in messages), "turns", dict(counts))
        replies = [len(message.text.encode()) for message in messages if message.role == "assistant"]
        print(sum(size >= LONG_REPLY for size in replies), "of", len(replies), "replies are of real length")
