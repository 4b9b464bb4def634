"""Erasing by text, memory or document: the preview, the act and the receipt."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from memsift.curate.acting import acting
from memsift.curate.erasure import ledger
from memsift.curate.erasure.files import files_holding, files_under
from memsift.curate.erasure.quarry import Quarry, of_memory, search, texts_of
from memsift.curate.erasure.sweep import keep_out, sweep, sweep_document
from memsift.domain.bank import Bank
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Action, Actor
from memsift.domain.memory import Memory
from memsift.language.striking import Phrase, sentences
from memsift.language.text import digest, fold
from memsift.language.words import stem
from memsift.retain.journal import Journal
from memsift.services import Services
from memsift.store.store import Transaction

MUCH = 20
"""More memories or sentences than this are erased only when the request confirms it."""
SAMPLED_SENTENCES = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    text: str | None = None
    memory_id: str | None = None
    document_id: str | None = None
    look_alikes: bool = False
    confirmed: bool = False
    purge_backups: bool = False


@dataclass(frozen=True, slots=True)
class Preview:
    memories: list[Memory]
    sentences: list[str]
    rows: dict[str, int]
    """How many rows of each table hold it."""
    look_alikes: dict[str, int] = field(default_factory=dict)
    """Longer words and names that hold the text, and are left alone."""


@dataclass(frozen=True, slots=True)
class Receipt:
    preview: Preview
    action: Action | None = None
    scanned: list[Path] = field(default_factory=list)
    still_in: list[Path] = field(default_factory=list)
    """Files that still hold the bytes, which a look-alike, another fact or another bank may account for."""
    purged: list[Path] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)


def preview(services: Services, bank_id: str, request: Request) -> Preview:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        return _preview(tx, bank, request, _quarry(tx, bank, request))


def erase(services: Services, bank_id: str, request: Request, actor: Actor) -> Receipt:
    with services.store.paused():
        with services.store.read() as tx:
            bank = tx.banks.named(bank_id)
            quarry = _quarry(tx, bank, request)
            seen = _preview(tx, bank, request, quarry)
        if max(len(seen.memories), len(seen.sentences)) > MUCH and not request.confirmed:
            counts = f"{len(seen.memories)} memories and {len(seen.sentences)} sentences"
            raise ConflictError(f"this would erase {counts}; look at the preview, then confirm it")
        # Even what is no longer in the store may be in a backup, so the ledger learns of it all the same.
        with acting(services, bank_id, "erase", actor, memory_id=request.memory_id) as journal:
            services.backups.append_to_ledger(_carry_out(journal, request, quarry).model_dump_json())
        services.indexes.forget(bank.key)
        stem.cache_clear()
        services.store.scrub()
    purged = [backup.path for backup in services.backups.all()] if request.purge_backups else []
    for path in purged:
        path.unlink()
    longest = sorted(seen.sentences, key=len)[-SAMPLED_SENTENCES:]
    words = [request.text or "", *(phrase.folded for phrase in quarry.phrases), *longest]
    scanned = files_under(services.settings.home)
    return Receipt(seen, journal.action, scanned, files_holding(scanned, words), purged, _out_of_reach(services, bank))


def _quarry(tx: Transaction, bank: Bank, request: Request) -> Quarry:
    if sum(each is not None for each in (request.text, request.memory_id, request.document_id)) != 1:
        raise InvalidError("expected exactly one of text, memory_id and document_id")
    if request.memory_id is not None:
        memory = tx.memories.named(bank.key, request.memory_id)
        if memory.type == "observation":
            raise InvalidError("an observation follows its facts: erase one of those, or clear the observation")
        return of_memory(tx, bank, memory)
    if request.text is not None and sum(map(str.isalnum, request.text)) < 2:
        raise InvalidError("text: expected at least two letters or digits")
    return Quarry([Phrase(request.text)] if request.text else [], request.look_alikes)


def _preview(tx: Transaction, bank: Bank, request: Request, quarry: Quarry) -> Preview:
    if request.document_id is not None:
        return _preview_document(tx, bank, request.document_id)
    finds = search(tx, bank, quarry)
    memories = tx.memories.by_key(
        [quarry.memory, *(f.cell.key for f in finds if (f.cell.table, f.cell.column) == ("memories", "text"))]
    )
    struck = list(dict.fromkeys(sentence for find in finds if find.cell.document for sentence in find.sentences))
    rows = Counter(table for table, _ in {(find.cell.table, find.cell.key) for find in finds})
    if request.text is None or request.look_alikes:
        return Preview(list(memories.values()), struck, dict(rows))
    [phrase] = quarry.phrases
    holding = {sentence for text in texts_of(tx, bank) if phrase.folded in fold(text) for sentence in sentences(text)}
    alike = Counter(word for each in holding if not quarry.is_in(each) for word in phrase.look_alikes(fold(each)))
    return Preview(list(memories.values()), struck, dict(rows), dict(alike))


def _preview_document(tx: Transaction, bank: Bank, document_id: str) -> Preview:
    document = tx.documents.named(bank.key, document_id)
    passages = tx.passages.page(document.key).items
    inside = Counter(link.memory for link in tx.evidence.in_document(document.key))
    alone = [key for key, count in tx.evidence.counts(inside).items() if count == inside[key]]
    rows = {"documents": 1, "passages": len(passages), "memories": len(alone)}
    struck = list(dict.fromkeys(sentence for passage in passages for sentence in sentences(passage.text)))
    return Preview(list(tx.memories.by_key(alone).values()), struck, rows)


def _carry_out(journal: Journal, request: Request, quarry: Quarry) -> ledger.Entry:
    bank = journal.bank
    if request.document_id is None:
        marks = sweep(journal, quarry)
    else:
        marks = sweep_document(journal, journal.tx.documents.named(bank.key, request.document_id))
    keep_out(journal, marks)
    return ledger.Entry(
        action_id=journal.action.id,
        at=journal.now,
        bank_id=bank.id,
        bank_print=digest(bank.id, bank.salt),
        phrases=[ledger.Print.of(phrase.folded, bank.salt) for phrase in quarry.phrases],
        look_alikes=request.look_alikes,
        memory_id=request.memory_id,
        document=request.document_id and digest(request.document_id, bank.salt),
        marks=sorted(marks),
    )


def quarry_again(tx: Transaction, bank: Bank, entry: ledger.Entry) -> Quarry:
    """What a past erasure was after, as far as the bank still holds it."""
    phrases = ledger.recover(entry.phrases, texts_of(tx, bank), bank.salt)
    if entry.memory_id:
        return of_memory(tx, bank, tx.memories.find(bank.key, entry.memory_id), phrases)
    return Quarry([Phrase(phrase) for phrase in phrases], entry.look_alikes)


def erase_again(tx: Transaction, entry: ledger.Entry) -> bool:
    """Apply a past erasure to a store from before it. False if there was no need."""
    bank = tx.banks.find(entry.bank_id)
    if bank is None or digest(bank.id, bank.salt) != entry.bank_print or tx.actions.find(bank.key, entry.action_id):
        return False
    with Journal.begin(tx, bank, "erase", Actor("ledger", "system"), entry.at, id=entry.action_id) as journal:
        marks = {*entry.marks, *sweep(journal, quarry_again(tx, bank, entry))}
        for document_id in tx.documents.ids(bank.key) if entry.document else []:
            if digest(document_id, bank.salt) == entry.document:
                marks |= sweep_document(journal, tx.documents.named(bank.key, document_id))
        keep_out(journal, marks)
    return True


def _out_of_reach(services: Services, bank: Bank) -> list[str]:
    with services.store.read() as tx:
        copies = tx.actions.copies(bank.key)
        copies = [action for action in copies if action.name != "clone" or tx.banks.find(action.copy or "")]
    return [
        *(f"the {action.name} '{action.copy}', made {action.at:%Y-%m-%d}" for action in copies),
        *(f"the backup {backup.path} (a restore erases it again)" for backup in services.backups.all()),
        "any copy that you made of the store, and the agent's own transcripts",
    ]
