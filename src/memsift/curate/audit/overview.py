"""A bank's figures at a glance, with the findings of its last audit in this process."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from weakref import WeakKeyDictionary

from memsift.curate.audit import report
from memsift.curate.audit.findings import AuditFinding
from memsift.curate.audit.progress import Work
from memsift.curate.audit.reread import is_outdated
from memsift.domain.bank import Bank
from memsift.domain.selection import Paging
from memsift.recall.listing import take_census
from memsift.services import Services
from memsift.store.index import Census
from memsift.store.store import Transaction

AUDITS_READ = PASSAGES_COUNTED = 500
AUDITED_UNASKED = 2000
"""Memories. The audit of a larger bank takes long enough that a person should start it."""

_audits: WeakKeyDictionary[Services, dict[int, tuple[object, list[AuditFinding]]]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    census: Census
    kept: int
    left_out: Counter[str]
    """Of the latest passages, by reason."""
    audits: list[tuple[datetime, dict[str, int]]]
    findings: list[AuditFinding] | None
    is_stale: bool
    is_empty: bool
    is_outdated: bool

    @property
    def is_audit_due(self) -> bool:
        return self.is_stale and self.census.states["valid"] <= AUDITED_UNASKED and not self.is_outdated


def get_overview(services: Services, bank_id: str, days: list[datetime]) -> Overview:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        census, reasons = take_census(services, tx, bank, days), tx.passages.latest_reasons(bank.key, PASSAGES_COUNTED)
        audited_state, findings = _audits.get(services, {}).get(bank.key, (None, None))
        return Overview(
            census=census,
            kept=reasons[None],
            left_out=Counter(why.partition("; ")[0] for why in reasons.elements() if why),
            audits=tx.audits.latest(bank.key, AUDITS_READ),
            findings=findings,
            is_stale=audited_state != _state(services, tx, bank),
            is_empty=not any(census.states.values()) and not tx.documents.last_written(bank.key),
            is_outdated=is_outdated(tx, bank),
        )


def refresh_findings(services: Services, bank_id: str) -> Work[None]:
    """Audit the bank and keep the findings, without their examples: an erasure could not reach those here."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        state = _state(services, tx, bank)
    audited = yield from report.audit(services, bank_id)
    _audits.setdefault(services, {})[bank.key] = state, [replace(each, examples=[]) for each in audited.findings]


def _state(services: Services, tx: Transaction, bank: Bank) -> object:
    """A value that changes whenever the findings could."""
    failed, latest = tx.jobs.page(bank.key, "failed", None, Paging(20)), tx.actions.newest_key(bank.key)
    return bank.salt, bank.revision, latest, failed, services.backups.all()[:1], services.clock().date()
