"""Wording the kept clauses of one passage so that each statement stands alone. No word is changed or invented."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from memsift.domain.statement import Segment
from memsift.models.sentence import Reading
from memsift.retain.clauses import LONGEST, SURE_TO_LEAN, Clause
from memsift.retain.verdicts import MEANINGS, STEPS, Verdict
from memsift.text.blocks import Block, BlockKind
from memsift.text.normalize import HAN, has_han
from memsift.text.pronouns import refers_back

SURE_OF_PASTE = 0.6
PASTE_BELOW = 0.2  # Less is needed when the rest starts on a new line.
LONGEST_HEADING = 160
LONGEST_ASIDE = 3  # In words: more than this is trimmed only where a pause sets it apart.

BLOCK_REASONS: dict[BlockKind, str] = {
    "recalled": "memories that were recalled into the prompt",
    "summary": "a summary of earlier turns",
    "skill": "a skill's instructions",
    "system": "the system's text",
    "scheduled": "the text of a scheduled job",
    "code": "code",
    "output": "a log or a tool's output",
    "quoted": "someone else's text, quoted or pasted",
    "media": "the description of a picture or a file",
}

_NEVER_FILLER = re.compile(r"\d|\[secret\]|[/@_]|\b(?:not|never|dont|cant)\b|n['’]t\b|[不没沒别別]", re.IGNORECASE)
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\s{HAN}]+")
_PAUSE = re.compile(r"[,，:：;；!！—–…~]|\s-\s|\.\.|[^\x00-\x7f]\s")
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


def draft(parts: Sequence[tuple[Clause, Verdict] | Block], person: str = "") -> Iterator[Draft | Segment]:
    """A draft for each statement of a passage, and a fate for everything else, in order.

    `person` is the sentence in which the same speaker last brought someone up.
    """
    held: Draft | None = None
    previous: Clause | None = None
    antecedent = ""
    for part in _under_headings(_without_pastes(parts)):
        if isinstance(part, Segment):
            if held:
                yield held
            yield part
            held = None
            continue
        clause, verdict = part
        leans = clause.reading.leans >= SURE_TO_LEAN
        same_line = previous is not None and previous.place.line == clause.place.line
        antecedent = antecedent if previous else clause.sentence.before
        # An item of a list leans on its heading, not on the item above it.
        antecedent = "" if clause.place.heading and not same_line else antecedent
        if held and verdict.keep and same_line and _belongs(clause, verdict, held):
            held = _joined(held, clause, verdict)
        else:
            yield from [held] if held else []
            # "She" is more often someone whom the user brought up than someone in the assistant's last words.
            means_person = previous is None and person and refers_back(trimmed(clause), antecedent)
            antecedent = person if means_person else antecedent
            carried = antecedent if leans else ""
            held = _started(clause, verdict, carried) if verdict.keep else None
            if not held:
                yield Segment(sentence=clause.text, label=verdict.label, why=verdict.why, confidence=verdict.confidence)
        # A run of pronouns all point back to the sentence that named their subject.
        antecedent = antecedent if leans and verdict.keep and antecedent else trimmed(clause)
        previous = clause
    yield from [held] if held else []


def trimmed(clause: Clause) -> str:
    """The clause without its filler."""
    text, (start, end) = clause.text, clause.reading.core
    start = start if _can_go(text[:start], text[max(start - 3, 0) : start]) else 0
    end = end if _can_go(text[end:], text[max(end - 3, 0) : end + 2]) else len(text)
    return text[start:end].strip(_LOOSE_ENDS) or text


def _can_go(filler: str, edge: str) -> bool:
    """A value or a negation is never filler, whatever the model says, and a wrong trim is worse than none."""
    return not _NEVER_FILLER.search(filler) and (
        len(_WORD.findall(filler)) <= LONGEST_ASIDE or bool(_PAUSE.search(edge))
    )


def _without_pastes(parts: Sequence[tuple[Clause, Verdict] | Block]) -> Iterator[tuple[Clause, Verdict] | Segment]:
    """What follows "summarise this:" is not the speaker's own, up to the end of a block that encloses it, if any."""
    pasted: list[str] | None = None
    announced = 0.0
    for part in parts:
        if isinstance(part, Block):
            yield from _pasted(pasted)
            pasted, announced = [] if pasted else None, 0.0
            yield _block_fate(part)
            continue
        clause, verdict = part
        if pasted is None and announced >= (PASTE_BELOW if clause.place.gap == "\n" else SURE_OF_PASTE):
            pasted = []
        if pasted is not None:
            pasted += [clause.place.gap, clause.text]
        else:
            yield part
            announced = 0.0 if verdict.keep else clause.reading.labels["paste"]
    yield from _pasted(pasted)


def _under_headings(parts: Iterable[tuple[Clause, Verdict] | Segment]) -> Iterator[tuple[Clause, Verdict] | Segment]:
    """A heading is no memory alone. If a user's is worth keeping ("I can't eat:"), so are its bare items."""
    inherited: Verdict | None = None
    for part in parts:
        if isinstance(part, Segment):
            yield part
            continue
        clause, verdict = part
        if clause.place.introduces:
            inherited = verdict if verdict.keep and clause.sentence.voice != "assistant" else None
        if clause.place.introduces and verdict.keep and len(clause.text) <= LONGEST_HEADING:
            yield Segment(sentence=clause.text, label="heading", why="a heading, which lends its words to its items")
        elif inherited and clause.place.heading and not verdict.keep and verdict.label != "ask":
            yield clause, inherited
        else:
            yield part


def _pasted(texts: list[str] | None) -> list[Segment]:
    return [_block_fate(Block("quoted", "".join(texts).strip()))] if texts else []


def _block_fate(block: Block) -> Segment:
    return Segment(sentence=block.text, label=block.kind, why=BLOCK_REASONS[block.kind])


def _started(clause: Clause, verdict: Verdict, carried: str) -> Draft:
    is_note = clause.sentence.voice == "note"
    text = clause.text.rstrip(",，;；") if is_note else trimmed(clause)
    heading = clause.place.heading[-LONGEST_HEADING:]
    carried = "" if carried.rstrip(_LOOSE_ENDS) in heading else carried
    return Draft(clause.text, text, verdict, clause.reading, heading, carried)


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
