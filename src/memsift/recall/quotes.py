"""What was said about a question that no memory answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memsift.domain.memory import Memory
from memsift.domain.source import Passage
from memsift.recall.marking import notes_on, with_notes
from memsift.recall.recall import Recall
from memsift.recall.sources import around, likely_sources
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.blocks import INJECTED, blocks
from memsift.text.striking import sentences

MOST_QUOTES = 3


@dataclass(frozen=True, slots=True)
class Quote:
    passage: Passage
    text: str
    """The part that bears on the question, with a note if it no longer holds."""


def quotes(services: Services, found: Recall, besides: Sequence[Memory] = ()) -> list[Quote]:
    """`besides` are memories that were of no use, so that their sources are none either."""
    matches = likely_sources(services, found.bank, found.reading, found.audience, 4 * MOST_QUOTES)
    matches = [each for each in matches if all(each.passage.key != memory.passage for memory in besides)]
    said = [Quote(each.passage, each.excerpt) for each in matches if _may_answer(each.passage, each.excerpt)]
    with services.store.read() as tx:
        return [replace(each, text=_with_notes(tx, found, each)) for each in said[:MOST_QUOTES]]


def _may_answer(passage: Passage, excerpt: str) -> bool:
    """A bare question answers nothing. What a harness injected, nobody said."""
    is_bare_question = excerpt.rstrip().endswith(("?", "？")) and len(sentences(excerpt)) == 1
    is_injected = passage.role == "system" or any(block.kind in INJECTED for block in blocks(passage.text))
    return not (is_bare_question or is_injected)


def _with_notes(tx: Transaction, found: Recall, quote: Quote) -> str:
    """A reply tends to repeat the message that it answers, so it takes on that one's notes."""
    passage = quote.passage
    asked = around(tx, passage, 1, found.audience)[0] if passage.role == "assistant" else []
    own, *others = notes_on(tx, found.bank, [passage, *asked])
    inside = {sentence: note for sentence, note in own.items() if sentence in quote.text}
    rest = [f"part of this message was {note}" for sentence, note in own.items() if sentence not in inside]
    rest += [f"what this answers was {note}" for notes in others for note in notes.values()]
    return " ".join([with_notes(quote.text, inside), *(f"[{note}]" for note in dict.fromkeys(rest))])
