"""Reading the labelled turns, and the variants of them that the tagger is trained on."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from memsift.models import tagger
from memsift.models.tagger import LABELS, TOPICS, Voice
from memsift.text.dates import find_dates
from memsift.text.normalize import has_han
from training.splits import split_of

DATA = Path(__file__).parent / "data"
Part = Literal["train", "tuning", "test"]

LASTING = (*tagger.LASTING, "cause", "fix")
KEPT = (*LASTING, *tagger.PASSING)
VOICES: dict[str, Voice] = {"u": "user", "a": "assistant", "n": "note", "f": "friend"}
_IDLE = (("echo",), ("chat",), ("info",))
_ANY_DAY = datetime(2026, 1, 1, tzinfo=UTC)
_STOPS = ".。!！"


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    voice: Voice
    labels: tuple[str, ...]
    """Its label, or several when all that is known is that one of them is right."""
    topic: str | None = None
    before: str = ""
    opens: bool = True
    elliptical: bool | None = None
    core: tuple[int, int] | None = None
    """The characters that are not filler."""


def conversations(part: Part) -> list[list[Example]]:
    """A conversation's part follows from its first words, so new data moves nothing from one part to another."""
    found = []
    for path in sorted((DATA / "turns").glob("*.txt")):
        for block in path.read_text("utf-8").strip().split("\n\n"):
            rows = [line.split(" | ", 2) for line in block.splitlines()]
            if part == split_of(rows[0][2].lstrip("^")):
                found.append(list(_examples(rows)))
    return found


def _examples(rows: list[list[str]]) -> Iterator[Example]:
    voice: Voice | None = None
    before = ""
    for speaker, tag, text in rows:
        if speaker != "+":
            voice = VOICES.get(speaker)
        if voice is None:
            continue
        label, _, topic = tag.partition(":")
        if label not in LABELS or (topic and topic not in TOPICS):
            raise ValueError(f"unknown label in: {speaker} | {tag} | {text}")
        example = Example(text.removeprefix("^"), voice, (label,), topic or None, before, speaker != "+")
        example = marked(example, elliptical=text.startswith("^"))
        yield example
        before = example.text


def marked(example: Example, *, elliptical: bool) -> Example:
    """Read the marks around a sentence's core out of its text."""
    text = example.text.replace("«", "").replace("»", "")
    core = (example.text.index("«"), example.text.index("»") - 1) if "«" in example.text else (0, len(text))
    # Its full stop belongs to it.
    core = core if text[core[1] :].strip(_STOPS) else (core[0], len(text))
    if example.labels[0] not in KEPT:
        return replace(example, text=text)
    return replace(example, text=text, elliptical=elliptical, core=core)


def _luck(example: Example) -> random.Random:
    """Seeded by the text, so that a variant stays the same when data is added."""
    return random.Random(example.text)


def restyled(example: Example) -> Example:
    """The same words typed with more care or with less, so that the manner of typing decides nothing."""
    text, rng = example.text, _luck(example)
    if text[-1] in ".。!！?？":
        text = text[:-1].lower() if rng.random() < 0.7 else text[:-1] + _other_stop(text)
    elif text[-1].isalnum():
        stops = "？。" if has_han(text) else "?."
        text = text[0].upper() + text[1:] + stops[example.labels != ("ask",)]
    text = _mistyped(text, rng) if example.voice == "user" and rng.random() < 0.3 else text
    core = example.core and (example.core[0], len(text) if example.core[1] == len(example.text) else example.core[1])
    return replace(example, text=text or example.text, core=core)


def _other_stop(text: str) -> str:
    return {".": "!", "!": ".", "。": "！", "！": "。"}.get(text[-1], "")


def _mistyped(text: str, rng: random.Random) -> str:
    if not (words := list(re.finditer("[a-z]{5,}", text))):
        return text
    word = rng.choice(words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def paired_statements(conversations: list[list[Example]]) -> Iterator[Example]:
    """The pair judge's statements, for their variety. They are worth keeping, though their kind is not labelled."""
    lines = [line for path in sorted((DATA / "pairs").glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
    replies = [one.text for said in conversations for one in said if one.voice == "assistant" and one.labels in _IDLE]
    asides = [one.text for said in conversations for one in said if one.labels in (("task",), ("chat",), ("ask",))]
    notes = [one.text for said in conversations for one in said if one.voice == "note"]
    for text in sorted(
        {line.split(" | ", 1)[1] for line in lines if line.startswith(("old |", "replaces |", "both |"))}
    ):
        rng = random.Random(text)
        voice: Voice = rng.choice(["user"] * 5 + ["note"])
        opens = rng.random() < 0.75
        before = rng.choice(notes if voice == "note" else replies if opens else asides)
        before = "" if opens and rng.random() < 0.4 else before
        # A tenth is held out. Only a statement that names a time can be a passing one.
        if split_of(text) != "test":
            yield Example(text, voice, KEPT if find_dates(text, _ANY_DAY) else LASTING, before=before, opens=opens)
