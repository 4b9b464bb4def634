"""Quoting stored passages when no memory answers a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from memsift.domain.memory import Memory
from memsift.domain.source import ASKS_TO_FORGET, Passage
from memsift.recall.marking import WITHDRAWN, notes_on, with_notes
from memsift.recall.recall import Recall
from memsift.recall.sources import PassageMatch, around, likely_sources
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.blocks import INJECTED, blocks
from memsift.text.redaction import sentences

MOST_QUOTES = 3


@dataclass(frozen=True, slots=True)
class QuotedPassage:
    passage: Passage
    text: str
    """The part that bears on the question, with a note on what no longer holds."""
    is_marked: bool


def quotes(services: Services, found: Recall, besides: Sequence[Memory] = ()) -> list[QuotedPassage]:
    """Find passages that may answer the query, leaving out the sources of the memories in `besides`."""
    matches = likely_sources(services, found.bank, found.reading, found.audience, 4 * MOST_QUOTES)
    useless = {memory.passage for memory in besides}
    with services.store.read() as tx:
        quoted = (_quote(tx, found, each) for each in matches if each.passage.key not in useless and _may_answer(each))
        return [*islice(filter(None, quoted), MOST_QUOTES)]


def _may_answer(match: PassageMatch) -> bool:
    """False for a bare question, and for text that a harness injected."""
    passage, excerpt = match.passage, match.excerpt
    is_bare_question = excerpt.rstrip().endswith(("?", "？")) and len(sentences(excerpt)) == 1
    is_injected = passage.role == "system" or any(block.kind in INJECTED for block in blocks(passage.text))
    return not (is_bare_question or is_injected)


def _quote(tx: Transaction, found: Recall, match: PassageMatch) -> QuotedPassage | None:
    """None for what was withdrawn. A reply tends to repeat its message, and so shares its notes."""
    passage, text = match.passage, match.excerpt
    asked = around(tx, passage, 1, found.audience)[0] if passage.role == "assistant" else []
    own, *others = notes_on(tx, found.bank, [passage, *asked])
    is_forgetting = any(ASKS_TO_FORGET in (each.left_out or "") for each in (passage, *asked))
    if is_forgetting or any(WITHDRAWN in notes.values() for notes in (own, *others)):
        return None
    inside = {sentence: note for sentence, note in own.items() if sentence in text}
    rest = [f"part of this message was {note}" for sentence, note in own.items() if sentence not in inside]
    rest += [f"what this answers was {note}" for notes in others for note in notes.values()]
    text = " ".join([with_notes(text, inside), *(f"[{note}]" for note in dict.fromkeys(rest))])
    return QuotedPassage(passage, text, is_marked=bool(inside or rest))
