"""Erasing by text, memory or document, and reapplying erasures to a restored store."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsift.curate.erasure import ledger, reach
from memsift.curate.erasure.files import files_holding, files_under
from memsift.curate.erasure.look_alikes import look_alikes
from memsift.curate.erasure.matching import CellMatch, Matcher, holders_of, search, texts_of
from memsift.curate.erasure.residue import bare
from memsift.curate.erasure.sweep import keep_out, sweep, sweep_document
from memsift.domain.access import Grant
from memsift.domain.bank import Bank
from memsift.domain.errors import AccessError, ConflictError, InvalidError
from memsift.domain.history import SYSTEM, Action, Actor
from memsift.domain.memory import Memory
from memsift.domain.source import Document
from memsift.retain.journal import Journal
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import digest
from memsift.text.redaction import Phrase, sentences
from memsift.text.words import stem

CONFIRM_ABOVE = 20
"""More memories or sentences than this are erased only when the request confirms it."""
_SAMPLED_SENTENCES = 10
_LEDGER = "/ledger"
"""Locked like a bank, so that two servers do not append to the ledger at once. No bank's id has a slash."""


@dataclass(frozen=True, slots=True)
class Preview:
    sentences: list[str]
    rows: dict[str, int]
    """How many rows of each table hold the text."""
    memories: list[Memory] = field(default_factory=list)
    """The memories that are deleted."""
    shortened: list[Memory] = field(default_factory=list)
    """Chunks that lose some sentences and keep the rest."""
    look_alikes: dict[str, list[str]] = field(default_factory=dict)
    """Each look-alike, with the sentences or ids that hold it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ErasureTarget:
    text: str | None = None
    memory_id: str | None = None
    document_id: str | None = None
    look_alikes: bool = False
    also: Sequence[str] = ()
    """Look-alikes of the text to erase as well."""
    confirmed: bool = False
    purge_backups: bool = False


@dataclass(frozen=True, slots=True)
class Receipt:
    preview: Preview
    action: Action | None = None
    scanned: list[Path] = field(default_factory=list)
    still_in: list[Path] = field(default_factory=list)
    """Files that still hold the bytes. A look-alike, another fact or another bank may explain them."""
    purged: list[Path] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Plan:
    preview: Preview
    matcher: Matcher
    matches: list[CellMatch]
    bounds: ledger.Bounds | None = None
    document: Document | None = None
    memory_id: str | None = None
    """The full id, whereas the request may give a prefix."""


class _RollBackError(Exception):
    """Raised to roll back the transaction of a preview."""


def preview(services: Services, bank_id: str, request: ErasureTarget) -> Preview:
    """Run the erasure and roll it back, so that the preview cannot differ from the real result."""
    with suppress(_RollBackError), journaled(services, bank_id, "erase", SYSTEM) as journal:
        seen, _ = _carry_out(journal, request, _plan(journal.tx, journal.bank, request))
        raise _RollBackError
    return seen


def erase(services: Services, bank_id: str, request: ErasureTarget, actor: Actor, grant: Grant | None) -> Receipt:
    if request.purge_backups and not (grant and grant.allows(None, "admin")):
        raise AccessError("deleting the backups needs an admin key for all banks")
    # Text that is no longer in the store may be in a backup, so the ledger records it even with no match.
    with journaled(services, bank_id, "erase", actor, _LEDGER) as journal:
        plan = _plan(journal.tx, journal.bank, request)
        journal.tx.actions.update(journal.action.key, memory_id=plan.memory_id)
        seen, entry = _carry_out(journal, request, plan)
        _require_consent(seen, request)
        services.backups.append_to_ledger(entry.model_dump_json())
    services.backups.drop_unfinished()
    services.indexes.forget(journal.bank.key)
    stem.cache_clear()
    purged = services.backups.purge() if request.purge_backups else []
    unscrubbed = services.store.scrub()
    longest = sorted(seen.sentences, key=len)[-_SAMPLED_SENTENCES:]
    words = [request.text or "", *(phrase.folded for phrase in plan.matcher.phrases), *longest]
    scanned = files_under(services.settings.home)
    still_in = files_holding(scanned, words, services.store.path)
    out_of_reach = [*unscrubbed, *_out_of_reach(services, journal.bank)]
    return Receipt(seen, journal.action, scanned, still_in, purged, out_of_reach)


def erase_again(tx: Transaction, entry: ledger.LedgerEntry) -> bool:
    """Apply a past erasure to a store from before it. False if it does not apply or was already applied."""
    bank = tx.banks.find(entry.bank_id)
    if (
        bank is None
        or entry.bank_fingerprint != ledger.bank_fingerprint(bank)
        or tx.actions.find(bank.key, entry.action_id)
    ):
        return False
    about = {"id": entry.action_id, "memory_id": entry.memory_id}
    with Journal.begin(tx, bank, "erase", Actor("ledger", "system"), entry.at, **about) as journal:
        marks = {*entry.marks, *sweep(journal, reach.of_entry(tx, bank, entry))}
        for document in ledger.documents_among(tx, bank, [entry.document]):
            marks |= sweep_document(journal, document)
        keep_out(journal, marks, by_id=bool(entry.memory_id or entry.document))
    return True


def _plan(tx: Transaction, bank: Bank, request: ErasureTarget) -> _Plan:
    if request.also and not request.text:
        raise InvalidError("also: it goes with text")
    match request.text, request.memory_id, request.document_id:
        case str(text), None, None:
            if any(sum(map(str.isalnum, each)) < 2 for each in (text, *request.also)):
                raise InvalidError("text: expected at least two letters or digits")
            matcher = reach.of_text(tx, bank, [text, *request.also], look_alikes=request.look_alikes)
            matches = search(tx, bank, matcher)
            return _Plan(_preview_matches(matches), matcher, matches)
        case None, str(memory_id), None:
            memory = tx.memories.named(bank.key, memory_id)
            if memory.type == "observation":
                raise InvalidError("an observation follows its facts: erase one of those, or clear the observation")
            matcher, bounds = reach.of_memory(tx, bank, memory)
            matches = search(tx, bank, matcher)
            return _Plan(_preview_matches(matches), matcher, matches, bounds, memory_id=memory.id)
        case None, None, str(document_id):
            document = tx.documents.named(bank.key, document_id)
            passages = tx.passages.page(document.key).items
            erased = dict.fromkeys(sentence for passage in passages for sentence in sentences(passage.text))
            seen = Preview(list(erased), {"documents": 1, "passages": len(passages)})
            return _Plan(seen, Matcher([]), [], document=document)
    raise InvalidError("expected exactly one of text, memory_id and document_id")


def _preview_matches(matches: list[CellMatch]) -> Preview:
    erased = (sentence for match in matches if match.cell.document for sentence in match.sentences)
    rows = sorted({(match.cell.table, match.cell.key) for match in matches})
    return Preview(list(dict.fromkeys(erased)), dict(Counter(table for table, _ in rows)))


def _require_consent(seen: Preview, request: ErasureTarget) -> None:
    if max(len(seen.memories), len(seen.sentences)) > CONFIRM_ABOVE and not request.confirmed:
        counts = f"{len(seen.memories)} memories and {len(seen.sentences)} sentences"
        raise ConflictError(f"this would erase {counts}; look at the preview, then confirm it")


def _carry_out(journal: Journal, request: ErasureTarget, plan: _Plan) -> tuple[Preview, ledger.LedgerEntry]:
    tx, bank = journal.tx, journal.bank
    holders, memory = holders_of(tx, plan.matches), plan.matcher.memory
    said = [request.text or "", *(link.sentence for link in tx.evidence.of_memories([memory or 0]))]
    marks = sweep_document(journal, plan.document) if plan.document else sweep(journal, plan.matcher, plan.matches)
    keep_out(journal, marks, by_id=request.text is None)
    seen = replace(
        plan.preview,
        rows=plan.preview.rows | ({"memories": journal.removed} if plan.document else {}),
        memories=list(journal.gone.values()),
        shortened=[each for each in holders.values() if each.id not in journal.gone],
        look_alikes=look_alikes(Phrase(request.text), texts_of(tx, bank)) if request.text else {},
    )
    return seen, ledger.LedgerEntry(
        action_id=journal.action.id,
        at=journal.now,
        bank_id=bank.id,
        bank_fingerprint=ledger.bank_fingerprint(bank),
        phrases=[ledger.Fingerprint.of(phrase.folded, bank.salt) for phrase in plan.matcher.phrases],
        bare_phrases=[ledger.Fingerprint.of(words, bank.salt) for words in map(bare, said) if words.strip()],
        look_alikes=plan.matcher.look_alikes,
        memory_id=plan.memory_id,
        bounds=plan.bounds,
        document=request.document_id and digest(request.document_id, bank.salt),
        marks=sorted(marks),
    )


def _out_of_reach(services: Services, bank: Bank) -> list[str]:
    with services.store.read() as tx:
        copies = tx.actions.copies(bank.key)
        copies = [action for action in copies if action.name != "clone" or tx.banks.find(action.copy or "")]
    return [
        *(f"the {action.name} '{action.copy}', made {action.at:%Y-%m-%d}" for action in copies),
        *(f"the backup {backup.path} (a restore erases it again)" for backup in services.backups.all()),
        "any copy that you made of the store, and the agent's own transcripts",
    ]
