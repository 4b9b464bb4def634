"""Adding notes to a quoted passage, to mark the sentences that were later replaced or ruled wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memsift.domain.bank import Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import MISREAD, Evidence, Memory
from memsift.domain.source import Passage
from memsift.store.store import Transaction
from memsift.text.normalize import wording_digest
from memsift.text.redaction import sentences

WITHDRAWN = "withdrawn"
"""Its memory was taken back, forgotten, cleaned away or held for approval."""


def marked(tx: Transaction, bank: Bank, passages: Iterable[Passage]) -> dict[int, str]:
    """Each passage's text, with a note after every sentence that no longer holds."""
    passages = list(passages)
    return {
        each.key: with_notes(each.text, notes)
        for each, notes in zip(passages, notes_on(tx, bank, passages), strict=True)
    }


def notes_on(tx: Transaction, bank: Bank, passages: list[Passage]) -> Iterator[dict[str, str]]:
    """For each passage, its notes by the sentence that they follow."""
    rulings = tx.rulings.in_force(bank.key) if passages else []
    links, parts = defaultdict(list), tx.parts.by_key(passage.part for passage in passages)
    for link in tx.evidence.in_passages(passage.key for passage in passages):
        links[link.passage].append(link)
    memories = tx.memories.by_key(link.memory for found in links.values() for link in found)
    for passage in passages:
        part = parts.get(passage.part or 0)
        made = {link.memory for link in links[passage.key]}  # One may have been moved to another project.
        in_scope = [each for each in rulings if each.memory in made or (part and bank.may_come_from(each, part))]
        wrong = _ruled_wrong(passage.text, links[passage.key], in_scope, bank.salt) if in_scope else {}
        yield _ended(links[passage.key], memories) | {
            sentence: f"ruled wrong: {ruling.verdict} on {ruling.made_at:%Y-%m-%d}"
            for sentence, ruling in wrong.items()
        }


def with_notes(text: str, notes: dict[str, str]) -> str:
    for sentence, note in notes.items():
        before, found, after = text.partition(sentence)
        text = f"{before}{found} [{note}]{after}"  # Where the sentence is not found whole, the note goes last.
    return text


def _ended(links: list[Evidence], memories: dict[int, Memory]) -> dict[str, str]:
    notes = {}
    for link in links:
        memory = memories[link.memory]
        if memory.reason in MISREAD:
            continue
        if memory.state == "superseded" and memory.true_until:
            notes[link.sentence] = f"replaced on {memory.true_until:%Y-%m-%d}"
        elif memory.state == "invalidated":
            notes[link.sentence] = WITHDRAWN
    return notes


def _ruled_wrong(text: str, links: list[Evidence], rulings: list[Ruling], salt: str) -> dict[str, Ruling]:
    """Find sentences that were ruled wrong: by the memory that they support, or else by their words."""
    by_words = {ruling.digest: ruling for ruling in rulings}
    unlinked = [
        each for each in sentences(text) if not any(each in link.sentence or link.sentence in each for link in links)
    ]
    wrong = {each: by_words[words] for each in unlinked if (words := wording_digest(each, salt)) in by_words}
    for link in links:
        for ruling in (each for each in rulings if each.memory == link.memory):
            # What is said after an edit may support the edited text.
            if ruling.verdict != "edited" or link.ruled_out or ruling.digest == wording_digest(link.text, salt):
                wrong[link.sentence] = ruling
    return wrong
