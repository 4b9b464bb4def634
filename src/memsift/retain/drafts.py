"""Wording the kept clauses of one passage so that each statement stands alone. No word is changed or invented."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsift.domain.statement import Fate
from memsift.inference.sentence import Reading
from memsift.language.blocks import Block, BlockKind
from memsift.language.text import has_han
from memsift.retain.clauses import LONGEST, Clause
from memsift.retain.verdicts import MEANINGS, STEPS, Verdict

SURE_TO_LEAN = 0.4
SURE_OF_PASTE = 0.6
LONGEST_HEADING = 120

BLOCK_REASONS: dict[BlockKind, str] = {
    "recalled": "memories that were recalled into the prompt",
    "summary": "a summary of earlier turns",
    "skill": "a skill's instructions",
    "system": "the system's text",
    "scheduled": "the text of a scheduled job",
    "code": "code",
    "output": "a log or a tool's output",
    "quoted": "someone else's text, quoted or pasted",
}

_VALUE = re.compile(r"\d|\[secret\]|[/@_]")
_LOOSE_ENDS = " \t\n,，、;；:：—–"


@dataclass(frozen=True, slots=True)
class Draft:
    """A statement before it has its dates, its speaker and its topic."""

    sentence: str
    text: str
    verdict: Verdict
    reading: Reading
    heading: str = ""
    carried: str = ""
    """Earlier words that it cannot be understood without."""


def draft(parts: Sequence[tuple[Clause, Verdict] | Block]) -> Iterator[Draft | Fate]:
    """A draft for each statement of a passage, and a fate for everything else, in order."""
    held: Draft | None = None
    previous: Clause | None = None
    antecedent = ""
    for part in _without_pastes(parts):
        if isinstance(part, Fate):
            yield from [held, part] if held else [part]
            held = None
            continue
        clause, verdict = part
        leans = clause.reading.leans >= SURE_TO_LEAN
        antecedent = antecedent if previous else clause.sentence.before
        same_line = previous is not None and previous.place.line == clause.place.line
        if held and verdict.keep and same_line and _belongs(clause, verdict, held):
            held = _joined(held, clause, verdict)
        else:
            yield from [held] if held else []
            held = _started(clause, verdict, antecedent if leans else "") if verdict.keep else None
            if not held:
                yield Fate(sentence=clause.text, label=verdict.label, why=verdict.why, confidence=verdict.confidence)
        # A run of pronouns all point back to the sentence that named their subject.
        antecedent = antecedent if leans and verdict.keep and antecedent else trimmed(clause)
        previous = clause
    yield from [held] if held else []


def trimmed(clause: Clause) -> str:
    """The clause without its filler. Anything that looks like a value is not filler, whatever the model says."""
    text, (start, end) = clause.text, clause.reading.core
    start = 0 if _VALUE.search(text, 0, start) else start
    end = len(text) if _VALUE.search(text, end) else end
    return text[start:end].strip(_LOOSE_ENDS) or text


def _without_pastes(parts: Sequence[tuple[Clause, Verdict] | Block]) -> Iterator[tuple[Clause, Verdict] | Fate]:
    """What follows "summarise this:" is not the speaker's own, up to the end of a block that encloses it, if any."""
    pasted: list[str] | None = None
    for part in parts:
        if isinstance(part, Block):
            yield from _pasted(pasted)
            pasted = [] if pasted else None
            yield _block_fate(part)
            continue
        clause, verdict = part
        if pasted is not None:
            pasted += [clause.place.gap, clause.text]
        elif clause.place.introduces and verdict.keep:
            yield Fate(sentence=clause.text, label="heading", why="a heading, which lends its words to its items")
        else:
            yield part
            pasted = [] if not verdict.keep and clause.reading.labels["paste"] >= SURE_OF_PASTE else None
    yield from _pasted(pasted)


def _pasted(texts: list[str] | None) -> list[Fate]:
    return [_block_fate(Block("quoted", "".join(texts).strip()))] if texts else []


def _block_fate(block: Block) -> Fate:
    return Fate(sentence=block.text, label=block.kind, why=BLOCK_REASONS[block.kind])


def _started(clause: Clause, verdict: Verdict, carried: str) -> Draft:
    is_note = clause.sentence.voice == "note"
    text = clause.text.rstrip(",，;；") if is_note else trimmed(clause)
    return Draft(clause.text, text, verdict, clause.reading, clause.place.heading[-LONGEST_HEADING:], carried)


def _belongs(clause: Clause, verdict: Verdict, held: Draft) -> bool:
    """Whether a clause only continues the statement before it, and can share its lifetime."""
    if len(held.carried) + len(held.sentence) + len(clause.text) > LONGEST - len(held.heading) - 40:
        return False
    labels = {held.verdict.label, verdict.label}
    if "chat" in labels or labels <= set(STEPS):
        return True
    lifetimes = {MEANINGS[label].stage.replace("decision", "knowledge") for label in labels}
    return clause.reading.leans >= SURE_TO_LEAN and len(lifetimes) == 1 and labels != {"cause", "fix"}


def _joined(held: Draft, clause: Clause, verdict: Verdict) -> Draft:
    sentence = held.sentence + clause.place.gap + clause.text
    # Filler between the two stays, since their punctuation is in it.
    start = max(held.sentence.find(held.text), 0)
    own = _started(clause, verdict, "").text
    end = len(sentence) - len(clause.text) + clause.text.find(own) + len(own)
    takes_over = held.verdict.label == "chat" or verdict.label in ("cause", "fix")
    return replace(held, sentence=sentence, text=sentence[start:end], verdict=verdict if takes_over else held.verdict)


def worded(draft: Draft) -> list[str]:
    """The ways to write a draft, the fullest first."""
    carried = f"{draft.carried}{_pause(draft.carried)}{draft.text}" if draft.carried else draft.text
    colon = "：" if has_han(draft.heading[-1:]) else ": "
    headed = [f"{draft.heading}{colon}{text}" for text in (carried, draft.text) if draft.heading]
    return [*headed, carried, draft.text]


def _pause(text: str) -> str:
    if text[-1].isalnum():
        return "，" if has_han(text) else " — "
    return "" if text[-1] in "。？！" else " "
