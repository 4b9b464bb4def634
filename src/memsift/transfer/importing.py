"""Bringing an archive into a bank. All of it is read and checked before anything is written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from memsift.curate.erasure import ledger
from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.errors import InvalidError
from memsift.domain.history import Actor
from memsift.domain.job import Job
from memsift.domain.memory import new_id
from memsift.retain import intake
from memsift.retain.journal import Journal
from memsift.services import Services
from memsift.store.memories import vector_columns
from memsift.store.store import Transaction
from memsift.transfer import restoring, retaining, screening
from memsift.transfer.adopting import Adoption, Conflict
from memsift.transfer.archive import Archive
from memsift.transfer.bundle import Bundle, Tally
from memsift.transfer.guidance import adopt_guidance
from memsift.transfer.packing import unpack, unpack_settings


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportOptions:
    bank_id: str
    actor: Actor
    asked_of: str | None = None
    """Set when the bank must be a new one: the existing bank that the operation is recorded against."""
    conflict: Conflict = "merge"
    data: bool = True
    settings: bool = True
    dry_run: bool = False

    @property
    def banks(self) -> list[str]:
        """The banks that the import writes to."""
        return [self.bank_id, *([self.asked_of] if self.asked_of else [])]


@dataclass(frozen=True, slots=True)
class Imported:
    tally: Tally
    job: Job | None
    """The import's job, pending while conversations and notes are being extracted. None after a dry run."""
    restored: bool = False


class _DryRunError(Exception):
    """Raised to roll back the transaction of a dry run."""


def import_archive(services: Services, archive: Archive, request: ImportOptions) -> Imported:
    with services.store.read() as tx:
        found = _target(tx, request)
        is_blank = found is None or restoring.is_blank(tx, found)
    origin = restoring.origin_of(archive)
    if origin and is_blank and request.data:
        imported = _restore(services, restoring.read(archive, origin), request)
    else:
        imported = _merge(services, unpack(archive) if request.data else unpack_settings(archive), origin, request)
    if imported.job:
        _embed_rulings(services, request.bank_id)
        services.worker.wake()
    return imported


def _target(tx: Transaction, request: ImportOptions) -> Bank | None:
    bank = tx.banks.find(request.bank_id)
    if request.asked_of:
        tx.banks.named(request.asked_of)
        if bank:
            raise InvalidError(f"target_bank_id: the bank '{bank.id}' already exists")
    return bank


def _restore(services: Services, dump: restoring.Dump, request: ImportOptions) -> Imported:
    tally, job, erased = Tally(), None, False
    with suppress(_DryRunError), services.store.write(*request.banks) as tx:
        now, operation_id = services.clock(), new_id()
        bank = _target(tx, request) or tx.banks.find_or_add(request.bank_id, now)
        bank = restoring.load(tx, bank, dump, tally, now, settings=request.settings)
        erased = restoring.erase_since(tx, bank, _erased_by(services, dump.origin.bank_fingerprint), tally, now)
        Journal.begin(tx, bank, "import", request.actor, now, operation_id=operation_id, added=tally.kept)
        if request.dry_run:
            raise _DryRunError
        job = _done(tx, request, operation_id, now)
    if job:
        services.indexes.forget(bank.key)
    if job and erased:
        services.store.scrub()
    return Imported(tally, job, restored=True)


def _merge(services: Services, bundle: Bundle, origin: restoring.Origin | None, request: ImportOptions) -> Imported:
    tally, operation_id = Tally(secrets=screening.mask(bundle)), new_id()
    with suppress(_DryRunError), services.store.write(*request.banks) as tx:
        now = services.clock()
        bank = _target(tx, request) or tx.banks.find_or_add(request.bank_id, now)
        screening.redact_erased(
            bundle, bank, tx.erasures.of(bank.key), _erased_by(services, ledger.bank_fingerprint(bank))
        )
        if origin:
            screening.redact_erased(
                bundle, replace(bank, salt=origin.salt), [], _erased_by(services, origin.bank_fingerprint)
            )
        tally.skipped += bundle.skipped
        bank = _set_up(tx, replace(bank, updated_at=now), bundle, tally, settings=request.settings)
        with Journal.begin(tx, bank, "import", request.actor, now, operation_id=operation_id) as journal:
            adoption = Adoption(journal, request.conflict, tally)
            for document in bundle.documents:
                adoption.document(document)
            for observation in bundle.observations:
                adoption.observation(observation)
        adopt_guidance(tx, bank, bundle, tally, now)
        if request.dry_run:
            raise _DryRunError
    unstored = retaining.unstored_in(services, bank, bundle.notes, tally)
    if request.dry_run:
        retaining.rehearse(services, bank, unstored, tally)
        return Imported(tally, None)
    if unstored.items:
        job = intake.retain(
            services, bank.id, unstored.items, request.actor, wait=False, job_id=operation_id, is_import=True
        )
        return Imported(tally, job)
    with services.store.write(*request.banks) as tx:
        return Imported(tally, _done(tx, request, operation_id, services.clock()))


def _erased_by(services: Services, bank_fingerprint: str) -> list[ledger.LedgerEntry]:
    return [
        entry for entry in ledger.read(services.backups.ledger).entries if entry.bank_fingerprint == bank_fingerprint
    ]


def _set_up(tx: Transaction, bank: Bank, bundle: Bundle, tally: Tally, *, settings: bool) -> Bank:
    """Apply the bundle's settings to a bank that has no documents. Settings that the bank already has win."""
    if settings and not tx.documents.count(bank.key):
        usable = {name: value for name, value in bundle.settings.items() if _is_setting(name, value)}
        tally.skipped["a setting that memsift cannot use"] += len(bundle.settings) - len(usable)
        tally.settings = sorted(usable.keys() - bank.overrides.keys())
        name = bundle.name if bundle.name and bank.name == bank.id else bank.name
        bank = replace(bank, name=name, overrides=usable | bank.overrides)
    tx.banks.update(bank.key, name=bank.name, overrides=bank.overrides, updated_at=bank.updated_at)
    return bank


def _is_setting(name: str, value: object) -> bool:
    try:
        config = BankConfig.of({name: value})
        for strategy in config.retain_strategies or {}:
            config.for_strategy(strategy)
    except InvalidError:
        return False
    return value is not None


def _done(tx: Transaction, request: ImportOptions, operation_id: str, now: datetime) -> Job:
    home = tx.banks.named(request.asked_of or request.bank_id)
    done = Job.new(home.key, "import_bank" if request.asked_of else "import_documents", now, id=operation_id)
    return tx.jobs.add(replace(done, status="completed", completed_at=now))


def _embed_rulings(services: Services, bank_id: str) -> None:
    """Encode the imported rulings, so that they catch rewordings. The worker encodes the memories."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        vectors = tx.rulings.vectors(bank.key)
        lacking = {each.key: each.text for each in tx.rulings.in_force(bank.key) if each.text and not vectors[each.key]}
    if lacking:
        made = dict(zip(lacking, services.models.encode(list(lacking.values()), services.model_wait), strict=True))
        with services.store.write(bank_id) as tx:
            for key, ruling in tx.rulings.by_key(lacking).items():
                if ruling.text == lacking[key]:
                    tx.rulings.update(key, **vector_columns(made[key]))
