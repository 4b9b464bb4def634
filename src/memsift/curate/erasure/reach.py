"""Working out what an erasure must remove and what it must spare, from the text or memory that a person names."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from memsift.curate.erasure import ledger
from memsift.curate.erasure.matching import Matcher, readings_of, search
from memsift.domain.bank import Bank, Scoped
from memsift.domain.memory import Evidence, Memory
from memsift.domain.projects import if_personal
from memsift.store.store import Transaction
from memsift.store.whole_bank import Cell
from memsift.text.dates import without_anchors
from memsift.text.grounding import absent, content_words
from memsift.text.normalize import digest, fold
from memsift.text.redaction import ERASED, Phrase, as_seen, holding, sentences
from memsift.text.transcripts import leading_name
from memsift.text.words import tokens

_FEWEST_COMPOSED = 3


def of_text(tx: Transaction, bank: Bank, texts: Sequence[str], *, look_alikes: bool) -> Matcher:
    """A matcher for texts. No one memory holds a text of several sentences, so each sentence is matched too."""
    # Text that was copied from a recall or a page has dates and marks that its source may lack.
    spellings = {fold(each): each for text in texts for each in (text, as_seen(without_anchors(text)))}
    matcher = Matcher([Phrase(each) for each in spellings if sum(map(str.isalnum, each)) > 1], look_alikes)
    matcher = replace(matcher, located=_composed(tx, bank, matcher))
    reworded = frozenset((*_rewordings(tx, bank, matcher), *_excerpts(tx, bank, matcher)))
    if all(len(sentences(text)) < 2 for text in texts):
        return replace(matcher, whole_sentences=reworded)
    run_over = {each for match in search(tx, bank, matcher) for each in match.sentences if not matcher.is_in(each)}
    evidence = [cell for cell in tx.whole_bank.cells(bank.key) if (cell.table, cell.column) == ("evidence", "sentence")]
    links = tx.evidence.by_key(cell.key for cell in evidence if cell.value in run_over).values()
    return replace(matcher, whole_sentences=reworded.union(map(fold, [*run_over, *(link.text for link in links)])))


def _composed(tx: Transaction, bank: Bank, matcher: Matcher) -> dict[tuple[str, int], frozenset[str]]:
    """The source sentences of matching statements that were composed from pieces, and would be composed again."""
    long = Matcher([each for each in matcher.phrases if len(tokens(each.folded)) >= _FEWEST_COMPOSED])
    cells = (cell for cell in tx.whole_bank.cells(bank.key) if (cell.table, cell.column) == ("evidence", "text"))
    links = (
        list(tx.evidence.by_key(cell.key for cell in cells if long.is_in(cell.value)).values()) if long.phrases else []
    )
    cited = tx.citations.of_evidence(link.key for link in links)
    passages = tx.passages.by_key({*(link.passage for link in links), *(each.passage for each in cited)})
    holding_it = {key for key, passage in passages.items() if long.is_in(passage.text)}
    quoted = {each.evidence for each in cited if each.passage in holding_it}
    return _located(tx, [link for link in links if link.passage not in holding_it and link.key not in quoted])


def _rewordings(tx: Transaction, bank: Bank, matcher: Matcher) -> Iterator[str]:
    """The LLM's paraphrases of matching sentences, which may say the same in other words."""
    words = {word for phrase in matcher.phrases for word in content_words(phrase.folded)}
    for link in tx.evidence.refined(bank.key) if words else ():
        if matcher.is_in(link.sentence) and absent(words, link.text) != words:
            yield from map(fold, sentences(link.text))


def _excerpts(tx: Transaction, bank: Bank, matcher: Matcher) -> Iterator[str]:
    """Statements that hold only part of the text: a clause of a sentence, or a subject quoted from it."""
    cells = (cell for cell in tx.whole_bank.cells(bank.key) if (cell.table, cell.column) == ("passages", "text"))
    texts = {cell.key: fold(as_seen(cell.value)) for cell in cells if matcher.is_in(cell.value)}
    quoted = [(link.passage, link.sentence, link.key) for link in tx.evidence.in_passages(texts)]
    quoted += [(each.passage, each.words, each.evidence) for each in tx.citations.in_passages(texts)]
    touched = (
        key
        for passage, words, key in quoted
        if not matcher.is_in(words)
        and any(_overlap(texts[passage], fold(as_seen(words)), each) for each in matcher.phrases)
    )
    for link in tx.evidence.by_key(touched).values():
        yield from map(fold, sentences(link.text))


def _overlap(text: str, words: str, phrase: Phrase) -> bool:
    at = text.find(words)
    return at >= 0 and any(start < at + len(words) and at < end for start, end in phrase.spans(text))


def of_memory(tx: Transaction, bank: Bank, memory: Memory) -> tuple[Matcher, ledger.Bounds]:
    """A matcher for a memory's words within its scope. Other facts and their sources stay, even with those words."""
    matcher = replace(
        _of_wordings(_wordings(tx, memory), memory.key), located=_located(tx, tx.evidence.of_memories([memory.key]))
    )
    cells = [match.cell for match in search(tx, bank, matcher)]
    holders = tx.memories.by_key(cell.memory for cell in cells if cell.column == "text")
    bounds = ledger.Bounds(
        scopes=sorted(_scope(bank, owner, memory.tags) for owner in bank.ids_of(memory.owner)),
        spared_facts=[each.id for each in holders.values() if each.key != memory.key and each.type != "observation"],
        passages=[link.passage for link in tx.evidence.of_memories([memory.key])],
    )
    return _within(tx, bank, matcher, bounds, cells), bounds


def of_entry(tx: Transaction, bank: Bank, entry: ledger.LedgerEntry) -> Matcher:
    """A matcher for a past erasure, rebuilt from its ledger entry and the text that the bank still holds."""
    phrases = ledger.recover(entry.phrases, readings_of(tx, bank), bank.salt) if entry.phrases else []
    if entry.bounds is None:
        return of_text(tx, bank, phrases, look_alikes=entry.look_alikes)
    memory = tx.memories.find(bank.key, entry.memory_id)
    matcher = _of_wordings([*phrases, *(_wordings(tx, memory) if memory else [])], memory.key if memory else None)
    matcher = replace(matcher, located=_located(tx, tx.evidence.of_memories([memory.key]))) if memory else matcher
    return _within(tx, bank, matcher, entry.bounds, [match.cell for match in search(tx, bank, matcher)])


def _wordings(tx: Transaction, memory: Memory) -> list[str]:
    """Every wording that the memory has had, and the sentences that it was taken from."""
    links = tx.evidence.of_memories([memory.key])
    earlier = [(change.before or {}).get("text", "") for change in tx.changes.of_memory(memory.key)]
    texts = [memory.text, *earlier, *(link.text for link in links)]
    # Words that depend on context, such as "the second", mean other things elsewhere.
    leaning = {each.evidence for each in tx.citations.of_evidence(link.key for link in links)}
    own = [link.sentence for link in links if link.key not in leaning]
    return [*texts, *(leading_name(without_anchors(text))[1] for text in texts), *own]


def _located(tx: Transaction, evidence: list[Evidence]) -> dict[tuple[str, int], frozenset[str]]:
    """The sentences that statements were composed from, by row, except headings and those that other facts need."""
    links = {link.key: link for link in evidence}
    cited = tx.citations.of_evidence(links)
    passages = tx.passages.by_key({*(link.passage for link in evidence), *(each.passage for each in cited)})
    needed = [(each.passage, each.words) for each in tx.citations.in_passages(passages) if each.evidence not in links]
    needed += [(link.passage, link.sentence) for link in tx.evidence.in_passages(passages) if link.key not in links]

    def around(quotes: Iterable[tuple[int, str]]) -> set[tuple[int, str]]:
        return {(key, one) for key, words in quotes for one in holding(passages[key].text, Phrase(words).is_said_in)}

    found = around((link.passage, link.sentence) for link in evidence)
    found |= around((each.passage, each.words) for each in cited if passages[each.passage].role != "text") - around(
        needed
    )
    rows = [(row, one) for key, one in found for row in (("passages", key), ("parts", passages[key].part or 0))]
    return {row: frozenset(one for other, one in rows if other == row) for row, _ in rows}


def _of_wordings(texts: Iterable[str], memory: int | None) -> Matcher:
    pieces = {fold(piece) for text in texts for piece in text.split(ERASED)}
    phrases = [Phrase(piece) for piece in sorted(pieces) if piece]
    return Matcher(phrases, memory=memory, spares=lambda cell: cell.holds == "names")


def _within(tx: Transaction, bank: Bank, matcher: Matcher, bounds: ledger.Bounds, cells: list[Cell]) -> Matcher:
    def is_foreign(found: Scoped) -> bool:
        return _scope(bank, found.owner, found.tags) not in bounds.scopes

    def keys_in(table: str) -> set[int]:
        return {cell.key for cell in cells if cell.table == table}

    others = tx.memories.by_key(cell.memory for cell in cells if cell.memory != matcher.memory).values()
    kept = {memory.key for memory in others if memory.id in bounds.spared_facts or is_foreign(memory)}
    kept.update(*tx.observations.built_on(kept).values())
    ours, theirs = tx.evidence.of_memories([matcher.memory or 0]), tx.evidence.of_memories(kept)
    passages, parts = tx.passages.by_key(keys_in("passages")), tx.parts.by_key(keys_in("parts"))
    parts |= tx.parts.by_key(passage.part for passage in passages.values())
    foreign = {
        key
        for key, part in parts.items()
        if is_foreign(part) and is_foreign(replace(part, tags=if_personal(part.tags)))
    }
    spared = {*(link.passage for link in theirs), *(key for key in passages if passages[key].part in foreign)}
    spared -= {*(link.passage for link in ours), *(key for table, key in matcher.located if table == "passages")}
    swept = [passage for key, passage in passages.items() if key not in spared]
    documents = {passage.document for passage in swept}
    rows: dict[str, Container[int | None]] = {
        "passages": spared,
        "parts": {*foreign, *(passages[key].part for key in spared & passages.keys())} - {each.part for each in swept},
        "episodes": {cell.key for cell in cells if cell.table == "episodes" and cell.document not in documents},
        "rulings": {key for key, ruling in tx.rulings.by_key(keys_in("rulings")).items() if is_foreign(ruling)},
    }
    rows["citations"] = {each.key for each in tx.citations.of_evidence(link.key for link in theirs)}
    their_sentences, our_sentences = ({s for link in some for s in sentences(link.sentence)} for some in (theirs, ours))
    return replace(
        matcher,
        spares=lambda cell: matcher.spares(cell) or cell.memory in kept or cell.key in rows.get(cell.table, ()),
        spared_sentences=frozenset(each for each in their_sentences - our_sentences if not _is_just(matcher, each)),
    )


def _is_just(matcher: Matcher, sentence: str) -> bool:
    return any(phrase.folded == fold(sentence) for phrase in matcher.phrases)


def _scope(bank: Bank, owner: str, tags: list[str]) -> str:
    return digest("\n".join([owner, *sorted(bank.isolating(tags))]), bank.salt)
