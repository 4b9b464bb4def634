"""The banks and messages of `RECALL.md`."""

import random
import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from memsift.text.requests import UserRequest, read_request
from memsift.text.words import STOP_WORDS, tokens
from training.splits import split_of

DATA = Path(__file__).with_name("data")
_MEMORY = re.compile(r"(\d+) (fact|taste|scoped|rule!?|said): (.+)")
_MESSAGE = re.compile(r"(-|[?\d ]+?) \| (.+)")


@dataclass(frozen=True)
class Message:
    request: UserRequest
    needs: frozenset[int]
    may: frozenset[int] = frozenset()


@dataclass
class Bank:
    name: str
    texts: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)


def banks(folder: str, part: str) -> list[Bank]:
    found = [bank for path in sorted((DATA / folder).glob("*.txt")) for bank in _read(path)]
    return [bank for bank in found if _split_of(bank) == part]


def varied(bank: Bank, chance: random.Random) -> Bank:
    """With chatter, searches by keyword as an agent's tools make them, and turns before that have no bearing."""
    words = [[word for word in tokens(text) if word not in STOP_WORDS and len(word) > 1] for text in bank.texts]
    messages = []
    chatter = [Message(each, frozenset()) for each in chance.sample(_chatter(_split_of(bank)), 3)]
    for message in (*bank.messages, *chatter):
        before = read_request(message.request.words, chance.choice(bank.messages).request.words).before
        is_given = not message.request.before and chance.random() < 0.2
        messages.append(replace(message, request=UserRequest(message.request.words, before)) if is_given else message)
    wordy = [each for each in words if len(each) > 2]
    for own in chance.sample(wordy, min(len(wordy), 3)):
        wanted = sorted(chance.sample(own, chance.choice((1, 2, 2, 3))), key=own.index)
        needs = frozenset(row for row, held in enumerate(words) if set(wanted) <= set(held))
        may = frozenset(row for row, held in enumerate(words) if set(wanted) & set(held)) - needs
        messages.append(Message(UserRequest(" ".join(wanted)), needs, may))
    return replace(bank, messages=messages)


def _split_of(bank: Bank) -> str:
    return split_of(bank.name, 20, tuning=2)


@cache
def _chatter(part: str) -> list[UserRequest]:
    lines = (DATA / "chatter.txt").read_text("utf-8").splitlines()
    return [request for line in lines if split_of(line) == part and (request := read_request(line)).words]


def _read(path: Path) -> list[Bank]:
    found: list[Bank] = []
    for line in path.read_text("utf-8").split("\n"):
        if line.startswith("=== "):
            found.append(Bank(f"{path.stem} {line}"))
            rows: dict[str, int] = {}
        elif memory := _MEMORY.fullmatch(line):
            rows[memory[1]] = len(rows)
            found[-1].texts.append(memory[3].replace("\\n", "\n"))
            found[-1].kinds.append(memory[2])
        elif message := _MESSAGE.fullmatch(line):
            previous, _, text = message[2].replace("\\n", "\n").rpartition(" >> ")
            needs = frozenset(rows[name] for name in re.findall(r"(?<![?\d])\d+", message[1]))
            may = frozenset(rows[name] for name in re.findall(r"\?(\d+)", message[1]))
            if (request := read_request(text, previous)).words:
                found[-1].messages.append(Message(request, needs, may - needs))
        elif line.strip() not in ("", "---"):
            raise ValueError(f"{path.name}: {line}")
    return found
