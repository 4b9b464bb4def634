"""Reading the labelled turns, and the variants of them that the gate is trained on."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from memsift.inference.sentence import KEPT, LABELS, TOPICS, Sentence, Voice
from memsift.language.text import has_han

DATA = Path(__file__).parent / "data"
Part = Literal["train", "tuning", "test"]

_VOICES: dict[str, Voice] = {"u": "user", "a": "assistant", "n": "note", "f": "friend"}
LASTING = ("fact", "pref", "decision", "event")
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
    leans: bool | None = None
    core: tuple[int, int] | None = None
    """The characters that are not filler."""
    seam: int | None = None
    """Where a second statement starts; 0 if there is none."""

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.text, self.voice, self.before, self.opens)


def conversations(part: Part) -> list[list[Example]]:
    """A conversation's part follows from its first words, so new data moves nothing from one part to another."""
    found = []
    for path in sorted((DATA / "turns").glob("*.txt")):
        for block in path.read_text("utf-8").strip().split("\n\n"):
            rows = [line.split(" | ", 2) for line in block.splitlines()]
            share = zlib.crc32(rows[0][2].lstrip("^").encode()) % 10
            if part == {0: "test", 1: "tuning"}.get(share, "train"):
                found.append(list(_examples(rows)))
    return found


def _examples(rows: list[list[str]]) -> Iterator[Example]:
    speakers = [row[0] for row in rows]
    among_friends = "a" not in speakers and speakers.count("u") > 3
    voice: Voice | None = None
    before = ""
    for speaker, tag, marked in rows:
        if speaker != "+":
            voice = "friend" if speaker == "u" and among_friends else _VOICES.get(speaker)
        if voice is None:
            continue
        label, _, topic = tag.partition(":")
        if label not in LABELS or (topic and topic not in TOPICS):
            raise ValueError(f"unknown label in: {speaker} | {tag} | {marked}")
        leans, marked = marked.startswith("^"), marked.removeprefix("^")
        text = marked.replace("«", "").replace("»", "")
        core = (marked.index("«"), marked.index("»") - 1) if "«" in marked else (0, len(text))
        # These two speakers write lists: a line has nothing to do with the line above it.
        before = "" if speaker in "nf" else before
        example = Example(text, voice, (label,), topic or None, before, speaker != "+", seam=0)
        yield replace(example, leans=leans, core=core) if label in KEPT else example
        before = text


def run_together(conversation: list[Example], rng: random.Random) -> Iterator[Example]:
    """Neighbours with different labels as one sentence, which teaches where to split it."""
    for first, second in pairwise(conversation):
        both = first.labels + second.labels
        kept = tuple(label for label in both if label in KEPT)
        if second.opens or not kept or both[0] == both[1] or second.leans or first.text.endswith(("?", "？")):
            continue
        # The assistant and people who punctuate seldom run on.
        if first.text[-1] in _STOPS and rng.random() < 0.6:
            continue
        head, tail = first.text.rstrip(_STOPS), second.text
        if head[-1] not in ",，;；":
            head += rng.choice(["，", "，", " "] if has_han(head) else [", ", ", ", " "])
        elif head[-1] in ",;":
            head += " "
        if not re.match(r"I\b|.[A-Z]", tail):
            tail = tail[0].lower() + tail[1:]
        yield Example(head + tail, first.voice, kept, None, first.before, first.opens, seam=len(head))


def restyled(example: Example, rng: random.Random) -> Example:
    """The same words typed with more care or with less, so that the manner of typing decides nothing."""
    text = example.text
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


def paired_statements() -> Iterator[Example]:
    """Some of the pair judge's statements. They are worth keeping, though their kind is not labelled."""
    lines = [line for path in sorted((DATA / "pairs").glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
    for text in sorted({line.split(" | ", 1)[1] for line in lines if line.startswith(("old | ", "replaces | "))}):
        if (rng := random.Random(text)).random() < 0.5:
            yield Example(text, rng.choice(["user", "user", "user", "note"]), LASTING)


def training_groups() -> list[list[Example]]:
    """Each group is one sentence and its variants, of which an epoch sees one."""
    groups = [[example] for example in paired_statements()]
    for conversation in conversations("train"):
        # Seeded by the text, so that a variant stays the same, and cached, when data is added.
        groups += [[example] for example in run_together(conversation, random.Random(conversation[0].text))]
        for example in conversation:
            groups.append([example, restyled(example, random.Random(example.text))])
    return groups
