"""Removing the matched text from the tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from memsift.curate.documents import remove_document
from memsift.curate.erasure.ledger import Mark
from memsift.curate.erasure.matching import CellMatch, Matcher, holders_of, search
from memsift.domain.config import BankConfig
from memsift.domain.errors import InvalidError
from memsift.domain.history import Erasure
from memsift.domain.mental_model import Trigger
from memsift.domain.source import Document
from memsift.domain.time import EARLIEST
from memsift.retain.item import passage_digest
from memsift.retain.journal import Journal
from memsift.retain.support import withdraw
from memsift.text.entities import find_entities
from memsift.text.normalize import digest, wording_digest
from memsift.text.redaction import ERASED, Phrase, is_redacted, sentences


def sweep(journal: Journal, matcher: Matcher, matches: list[CellMatch] | None = None) -> set[Mark]:
    """Erase what the matcher finds, and return the erased sentences' marks. `matches` skips the first search."""
    tx = journal.tx
    matches = search(tx, journal.bank, matcher) if matches is None else matches
    documents = tx.documents.by_key(match.cell.document for match in matches)
    marks = {
        mark
        for match in matches
        if match.cell.document
        for mark in _marks(journal, documents[match.cell.document], match.sentences)
    }
    emptied = [match.cell for match in matches if match.cell.column == "text" and is_redacted(match.rest)]
    # A partial statement may mean something else, so it is deleted whole. A chunk is a source, and keeps the rest.
    statements = [key for key, memory in holders_of(tx, matches).items() if memory.kind]
    for key in [matcher.memory, *statements, *(cell.key for cell in emptied if cell.table == "memories")]:
        journal.remove(key or 0)
    _withdraw(journal, [cell.key for cell in emptied if cell.table == "evidence"])
    _redact_problems(journal, matches)
    # Removing a memory rewrites others, so what is left is looked for afresh.
    rows: dict[tuple[str, int], list[CellMatch]] = defaultdict(list)
    for match in search(tx, journal.bank, matcher) if matches else []:
        rows[match.cell.table, match.cell.key].append(match)
    for (table, key), found in rows.items():
        _rewrite(journal, table, key, found)
    journal.consolidate()
    return marks


def sweep_document(journal: Journal, document: Document) -> set[Mark]:
    tx = journal.tx
    passages = [*tx.passages.page(document.key).items, *tx.passages.withdrawn([document.key])]
    links = tx.evidence.in_document(document.key)
    remove_document(journal, document)
    journal.consolidate()
    # A fact that has other evidence stays, but its history may quote this document's wording.
    remaining = tx.evidence.of_memories(link.memory for link in links)
    survivors = {link.memory for link in remaining}
    wordings = {link.text for link in links if link.memory in survivors} - {link.text for link in remaining}
    survivors.update(*tx.observations.built_on(survivors).values())
    phrases = [Phrase(text) for text in wordings if not is_redacted(text)]
    past = ("changes", "rulings")
    sweep(journal, Matcher(phrases, spares=lambda cell: cell.table not in past or cell.memory not in survivors))
    return _marks(journal, document, (sentence for passage in passages for sentence in sentences(passage.text)))


def keep_out(journal: Journal, marks: set[Mark], *, by_id: bool) -> None:
    """Record erased sentences, so that later retains redact them.

    A sentence that was spared in another document is blocked only in its own, so that the other can be resent.
    """
    bank = journal.bank
    cells = journal.tx.whole_bank.cells(bank.key) if marks and by_id else ()
    texts = {cell.value for cell in cells if (cell.table, cell.column) == ("passages", "text")}
    spared = {wording_digest(sentence, bank.salt) for text in texts for sentence in sentences(text)}
    journal.tx.erasures.add_all(
        [
            Erasure(bank=bank.key, sentence=words, document=home, made_at=EARLIEST if words in spared else journal.now)
            for words, home in sorted(marks)
        ]
    )


def _withdraw(journal: Journal, keys: list[int]) -> None:
    """Delete evidence, except that of memories which a person has edited and so vouches for."""
    links = journal.tx.evidence.by_key(keys).values()
    memories = journal.tx.memories.by_key(link.memory for link in links)
    withdraw(journal, [link for link in links if not memories[link.memory].edited_at])


def _redact_problems(journal: Journal, matches: list[CellMatch]) -> None:
    """Redact episodes' problems. Each quotes only the start of a long sentence, so the search may miss it."""
    for match in (match for match in matches if match.cell.table == "passages" and match.cell.document):
        for episode in journal.tx.episodes.of(match.cell.document or 0):
            if any(sentence.startswith(episode.problem) for sentence in match.sentences):
                journal.tx.episodes.update(episode.key, problem=ERASED)
                _drop_summary(journal, episode.key)


def _drop_summary(journal: Journal, episode: int) -> None:
    if observation := journal.tx.memories.observation_of(episode):
        journal.remove(observation.key)
        journal.episodes.add(episode)


def _marks(journal: Journal, document: Document, erased: Iterable[str]) -> set[Mark]:
    salt = journal.bank.salt
    return {
        (wording_digest(sentence, salt), digest(document.id, salt)) for sentence in erased if not is_redacted(sentence)
    }


def _rewrite(journal: Journal, table: str, key: int, matches: list[CellMatch]) -> None:
    tx, values = journal.tx, {match.cell.column: match.rest for match in matches}
    if table == "memories":
        _rewrite_memory(journal, key, values)
    elif table == "passages" and (passage := tx.passages.get(key)):
        tx.passages.update(key, **values, digest=passage_digest(passage.role, values.get("text", passage.text)))
        _keep_what_lost_its_words(journal, key, values.get("text", passage.text))
    elif table == "mental_models":
        _rewrite_model(journal, key, values)
    elif table == "model_versions":
        tx.model_versions.delete([key])
    elif table == "citations":
        tx.citations.delete([key])
    elif table == "checks":
        tx.checks.delete([key])
    elif table == "changes" and values.keys() != {"reason"}:
        tx.changes.delete([key])  # Undoing it would bring back half a sentence.
    else:
        for match in matches:
            tx.whole_bank.overwrite(match.cell, _valid(match.rest) if match.cell.column == "overrides" else match.rest)
    if table == "rulings" and values.keys() & {"text", "replacement"}:
        tx.rulings.forget_words_of([key])
    elif table == "evidence":
        tx.evidence.update(key, promoted=True)  # The fact stays, though extraction would now miss it.
        if link := tx.evidence.get(key):
            _forget_what_is_above(journal, link.memory, only_retired=True)
    elif table == "episodes":
        _drop_summary(journal, key)


def _keep_what_lost_its_words(journal: Journal, passage: int, text: str) -> None:
    """Mark as promoted the evidence whose sentence was erased, so that its fact survives a later extraction."""
    tx = journal.tx
    lost = [each for each in tx.citations.in_passages([passage]) if each.words not in text]
    tx.citations.delete(each.key for each in lost)
    own = (link.key for link in tx.evidence.in_passages([passage]) if link.sentence not in text)
    for key in {*own, *(each.evidence for each in lost)}:
        tx.evidence.update(key, promoted=True)


def _rewrite_memory(journal: Journal, key: int, values: dict[str, Any]) -> None:
    memory = journal.tx.memories.get(key)
    if memory is None:
        return
    if memory.type == "observation":
        journal.remove(key)
        journal.episodes.update([memory.episode] if memory.episode else [])
        return
    _forget_what_is_above(journal, key, only_retired="text" not in values)
    text = values.get("text", memory.text)
    names = [name for name in values.get("entities", memory.entities) if name in memory.entities]
    names = [name for name in names if name in text or name not in memory.text]
    values["entities"] = names if "text" not in values else list(dict.fromkeys([*names, *find_entities(text)]))
    journal.tx.memories.save(memory, replace(memory, **values, updated_at=journal.now))
    journal.without_vector.update([key] if "text" in values else [])


def _forget_what_is_above(journal: Journal, fact: int, *, only_retired: bool) -> None:
    """Delete the mental models and LLM observations built on a fact, which may paraphrase the erased words."""
    tx = journal.tx
    tx.mental_models.forget_built_on(fact)
    for observation in tx.memories.by_key(tx.observations.built_on([fact]).get(fact, [])).values():
        if observation.episode is None and not (only_retired and observation.state == "valid"):
            journal.remove(observation.key)


def _valid(overrides: dict[str, Any]) -> dict[str, Any]:
    """The settings that are still valid. Any that the erasure broke revert to their defaults."""
    kept = {}
    for name, value in overrides.items():
        try:
            BankConfig.of({name: value})
        except InvalidError:
            continue
        kept[name] = value
    return kept


def _rewrite_model(journal: Journal, key: int, values: dict[str, Any]) -> None:
    try:
        Trigger.model_validate(values.get("trigger", {}))
    except ValidationError:
        values["trigger"] = {}
    journal.tx.mental_models.update(key, **values)
    journal.tx.mental_models.forget([key])
