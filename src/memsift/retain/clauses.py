"""Cutting passages into clauses, and having the classifier read each in its context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from memsift.domain.source import Passage
from memsift.models import gate
from memsift.models.encoder import LocalEncoder
from memsift.models.sentence import KEPT, PASSING, Reading, Sentence, Voice
from memsift.text.blocks import INJECTED, Block, blocks
from memsift.text.outline import outline, title
from memsift.text.sentences import pieces, sentence_spans

LONGEST = 400  # Leaves room in a statement for its dates.
LONGEST_TAG = 14  # In bytes, which makes two English words or three Chinese characters.
WORTH_SPLITTING = 0.2
SURE_SEAM = 0.75
SURE_TO_LEAN = 0.4
_VOICES: dict[str, Voice] = {"user": "user", "assistant": "assistant", "text": "note"}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a clause stands in its passage."""

    heading: str = ""
    """The heading and the introduction of the list that it is under."""
    line: int = 0
    """Equal for the clauses of one line or list item."""
    gap: str = " "
    """What stood between it and the clause before."""
    introduces: bool = False
    """It is the heading of what follows."""


@dataclass(frozen=True, slots=True)
class Clause:
    """A sentence, or one of the statements that a sentence runs together."""

    sentence: Sentence
    place: Place
    reading: Reading

    @property
    def text(self) -> str:
        return self.sentence.text


Unread = tuple[Sentence, Place] | Block


def read_passages(
    passages: Sequence[tuple[Passage, Passage | None]], encoder: LocalEncoder | None
) -> list[list[Clause | Block]]:
    """Each passage, given with the one it answers, as clauses and as the blocks that are not its own prose."""
    whole = _read([list(_cut(passage, _last_words(earlier))) for passage, earlier in passages], encoder)
    seamed = [part for parts in whole for part in parts if isinstance(part, Clause) and _runs_on(part)]
    split = iter(_read([list(_at_seams(clause)) for clause in seamed], encoder))
    return [
        [
            piece
            for part in parts
            for piece in (_better(part, next(split)) if isinstance(part, Clause) and _runs_on(part) else [part])
        ]
        for parts in whole
    ]


def closing_sentences(passage: Passage | None) -> list[str]:
    """The last sentences of a message, if it ends in its own prose."""
    if passage is None or passage.role not in ("user", "assistant"):
        return []
    found = blocks(own_words(passage))
    tail = found[-1].text[-3 * LONGEST :] if found and found[-1].kind == "prose" else ""
    return [tail[start:end] for start, end in sentence_spans(tail, LONGEST)]


def _last_words(passage: Passage | None) -> str:
    """What a reply answers. A bare "OK?" asks about the sentence before it."""
    sentences = closing_sentences(passage)
    is_tag = sentences and sentences[-1].endswith(("?", "？")) and len(sentences[-1].encode()) <= LONGEST_TAG
    return " ".join(sentences[-2 if is_tag else -1 :])


def own_words(passage: Passage) -> str:
    """The text without its speaker's label."""
    for label in (f"{passage.speaker}:", f"{passage.speaker}：") if passage.speaker else ():
        if passage.text.startswith(label):
            return passage.text.removeprefix(label).lstrip()
    return passage.text


def _cut(passage: Passage, before: str) -> Iterator[Unread]:
    voice = "friend" if passage.speaker and passage.role == "user" else _VOICES[passage.role]
    longest, opens, heading, number = LONGEST - len(passage.speaker), True, "", 0
    found = blocks(own_words(passage))
    for block, following in zip_longest(found, found[1:]):
        if block.kind in INJECTED or (block.kind != "prose" and voice != "note"):
            yield block
        elif block.kind in ("code", "output"):
            for text in pieces(block.text, longest):
                number += 1
                yield Sentence(text, voice), Place(heading, number, "\n")
        else:
            lines, heading = outline(block.text), ""
            if lines and lines[-1].text.endswith((":", "：")) and following and following.kind in ("code", "output"):
                lines[-1], heading = replace(lines[-1], introduces=True), title(lines[-1].text)
            for line in lines:
                number, at = number + 1, 0
                for start, end in sentence_spans(line.text, longest):
                    text, gap = line.text[start:end], line.text[at:start] if at else "\n"
                    # A heading is only the end of its line: "We met on Monday. Decisions:".
                    introduces = line.introduces and end == len(line.text)
                    yield Sentence(text, voice, before, opens), Place(line.heading, number, gap, introduces)
                    before, opens, at = text, False, end


def _read(passages: list[list[Unread]], encoder: LocalEncoder | None) -> list[list[Clause | Block]]:
    sentences = [part[0] for parts in passages for part in parts if not isinstance(part, Block)]
    readings = iter(gate.read(sentences, encoder))
    return [
        [part if isinstance(part, Block) else Clause(*part, next(readings)) for part in parts] for parts in passages
    ]


def _runs_on(clause: Clause) -> bool:
    return bool(clause.reading.seams) and clause.reading.share(KEPT) >= WORTH_SPLITTING


def _at_seams(clause: Clause) -> Iterator[Unread]:
    sentence, place = clause.sentence, clause.place
    for start, end in pairwise([0, *_likely_seams(clause.reading), len(clause.text)]):
        text = clause.text[start:end].rstrip()
        yield replace(sentence, text=text), replace(place, introduces=place.introduces and end == len(clause.text))
        sentence = replace(sentence, before=text, opens=False)
        place = replace(place, gap=clause.text[start + len(text) : end])


def _likely_seams(reading: Reading) -> list[int]:
    """Those that are sure, or else the best."""
    seams = reading.seams
    return [place for place in seams if seams[place] >= SURE_SEAM] or [max(seams, key=seams.__getitem__)]


def _better(whole: Clause, split: list[Clause | Block]) -> list[Clause | Block]:
    readings = [part.reading for part in split if isinstance(part, Clause)]
    worths = [reading.share(KEPT) for reading in readings]
    if any(reading.leans >= SURE_TO_LEAN and reading.share(KEPT) > 0.5 for reading in readings[1:]):
        return [whole]
    if max(whole.reading.seams.values()) >= SURE_SEAM:
        # A split must not lose what the whole sentence was sure of.
        return split if max(worths) >= min(whole.reading.share(KEPT), 0.6) else [whole]
    # A doubtful one is taken only if it parts a lasting statement from a passing one.
    passing = [reading.share(PASSING) for reading in readings]
    return split if min(worths) > 0.5 and min(passing) < 0.2 and max(passing) > 0.6 else [whole]
