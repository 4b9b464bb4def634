"""A message's own words, apart from its code, pastes and what a harness put around it."""

import re
from dataclasses import dataclass, replace

from memsift.text.blocks import INJECTED, OWN_WORDS, Block, blocks
from memsift.text.markdown import Line, lines
from memsift.text.sentences import Span, sentence_spans

LONGEST_SENTENCE, LONGEST_STAMP = 400, 80

# A chat gateway opens a message with a time or a name in brackets, and may add the sender's name after it.
_ENVELOPE = re.compile(
    r"^[ \t]*(?:(?!\[(?:secret|erased)\])[\[【][^\]】\n]{1,300}[\]】](?![(（])[ \t]*)+"
    r"(?:[^\d\s:：，,]{1,16}(?: [A-Z][\w'-]{0,24}){0,2}(?:: |：))?",
    re.MULTILINE,
)
_TIME = re.compile(r"\d:\d\d")
_SPOKEN = re.compile(r"\[The user sent a voice message~")


@dataclass(frozen=True, slots=True)
class Prose:
    text: str
    """The message with all but its prose and code blanked out, so that offsets still match the original."""
    lines: list[Line]
    """The lines of prose."""
    code: list[Line]
    others: list[Block]
    envelopes: list[Span]
    """Tags and names that a gateway added. They say what kind of message it is, and are no part of a statement."""

    def sentences(self) -> list[Span]:
        """The spans of the sentences, in order, without the envelopes that open their lines."""
        after = dict(self.envelopes)
        starts = [(after.get(line.start, line.start), line.end) for line in self.lines]
        return [
            (start + a, start + b)
            for start, end in starts
            for a, b in sentence_spans(self.text[start:end].replace("\n", " "), LONGEST_SENTENCE)
        ]

    def is_question(self, sentence: Span) -> bool:
        return self.text[slice(*sentence)].rstrip("*").endswith(("?", "？"))

    def closing_questions(self) -> list[Span]:
        """The questions in the last line."""
        return [each for each in self.sentences() if each[0] >= self.lines[-1].start and self.is_question(each)]


def read_prose(message: str, *, by_assistant: bool = False) -> Prose:
    """Parse a message. An assistant's rules and quotation marks are only Markdown, and never mark pasted text."""
    others = [
        block for block in blocks(message) if block.kind in INJECTED or (block.kind != "prose" and not by_assistant)
    ]
    text = OWN_WORDS.sub(lambda tag: " " * len(tag[0]), blanked(message, others))
    text = text if by_assistant else _ENVELOPE.sub(_blanked_if_timed, text)
    found = lines(text)
    if len(found) == 1 and found[0].marker[:1].isdigit() and not by_assistant:  # "2. the cheap one" is no list.
        found = [replace(found[0], kind="paragraph", marker="", start=text.index(found[0].marker))]
    return Prose(
        text,
        [line for line in found if line.kind not in ("code", "quote")],
        [line for line in found if line.kind == "code"],
        others,
        [] if by_assistant else [each.span() for each in _ENVELOPE.finditer(text) if not _SPOKEN.search(each[0])],
    )


def _blanked_if_timed(envelope: re.Match[str]) -> str:
    """Blank out a timestamp envelope, which says nothing about the kind of message."""
    return " " * len(envelope[0]) if _TIME.search(envelope[0]) and len(envelope[0]) <= LONGEST_STAMP else envelope[0]


def blanked(text: str, gone: list[Block]) -> str:
    kept, at = [], 0
    for block in gone:
        kept += [text[at : block.start], "\n" * len(block.text)]
        at = block.start + len(block.text)
    return "".join(kept) + text[at:]
