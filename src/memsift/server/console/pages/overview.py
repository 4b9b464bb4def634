"""A bank at a glance: its health, what the audit found, and its charts."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from weakref import WeakKeyDictionary

from starlette.responses import PlainTextResponse, Response

from memsift.audit import figures, report
from memsift.audit.findings import UNUSED_AFTER, Finding
from memsift.audit.rereading import is_outdated
from memsift.domain.bank import Bank
from memsift.domain.selection import Paging
from memsift.recall.listing import take_census
from memsift.server.console.progress import current_step, watched
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit
from memsift.server.console.wording import Wording
from memsift.services import Services
from memsift.store.store import Transaction

DAYS_CHARTED, AUDITS_CHARTED, AUDITS_READ = 60, 30, 500
PASSAGES_COUNTED, REASONS_SHOWN = 500, 6
AUDITED_UNASKED = 2000
"""Memories. The audit of a larger bank takes long enough that a person should start it."""

_CLEAN, _REVIEW = ("/clean", "Clean"), ("/review", "Review")
_FIXES = {
    "review": _REVIEW,
    "conflicting": _REVIEW,
    "unsure": _REVIEW,
    "fragment": _REVIEW,
    "replaced": ("/memories?state=superseded", "See them"),
    "expiring": ("/memories?stage=reference", "See them"),
    "too_many_decisions": ("/memories?stage=decision", "See them"),
    "failed_operations": ("/operations?status=failed", "Retry"),
    "stuck_operations": ("/operations", "See them"),
    "empty_mission": ("/settings", "Write one"),
}


@dataclass(frozen=True, slots=True)
class _Audit:
    state: object
    findings: list[Finding]
    """With no examples: an erasure could not reach them here."""


_audits: WeakKeyDictionary[Services, dict[int, _Audit]] = WeakKeyDictionary()


@page(BANK)
def overview(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        midnight = datetime.combine(visit.now.astimezone(visit.zone(bank)), time(), visit.zone(bank))
        days = [midnight + timedelta(days=ahead) for ahead in range(1 - DAYS_CHARTED, 2)]
        census = take_census(visit.services, tx, bank, days)
        reasons_counted = tx.browsing.latest_reasons(bank.key, PASSAGES_COUNTED)
        audits = tx.audits.latest(bank.key, AUDITS_READ)
        is_empty = not any(census.states.values()) and not tx.browsing.documents(bank.key, Paging(1))
        outdated = is_outdated(tx, bank)
        audit, state = _audits.get(visit.services, {}).get(bank.key), _state(visit, tx, bank)
    last_of_each_day = {at.astimezone(visit.zone(bank)).date(): (at, shares) for at, shares in audits}
    reasons: Counter[str] = Counter()
    for why, count in reasons_counted.items():
        if why:
            reasons[why.partition("; ")[0]] += count
    is_quick = census.states["valid"] <= AUDITED_UNASKED and not outdated
    is_stale = audit is None or audit.state != state
    return visit.show(
        "overview",
        is_empty=is_empty,
        census=census,
        days=days,
        kept=reasons_counted[None],
        left_out=reasons.total(),
        reasons=reasons.most_common(REASONS_SHOWN),
        trend=[*last_of_each_day.values()][-AUDITS_CHARTED:],
        findings=audit and [(finding, *_fix(visit, finding)) for finding in audit.findings],
        is_stale=is_stale,
        starts_audit=is_stale and visit.text("said") != "audited" and is_quick,
        is_outdated=outdated,
        basis=figures.BASIS,
    )


@action(f"{BANK}/audit", "write")
def run_audit(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        state = _state(visit, tx, bank)
    found = watched(visit, report.audit(visit.services, visit.bank_id)).findings
    _audits.setdefault(visit.services, {})[bank.key] = _Audit(state, [replace(each, examples=[]) for each in found])
    return visit.go(visit.url(said="audited"))


@page(f"{BANK}/progress")
def say_progress(visit: Visit) -> Response:
    step = current_step(visit)
    doing = Wording(visit.language, visit.now, visit.zone(visit.bank)).relay(step.doing) if step else ""
    return PlainTextResponse(f"{doing} {step.done:,} / {step.total:,}" if step and step.total else doing)


def _state(visit: Visit, tx: Transaction, bank: Bank) -> object:
    """All that would change the findings."""
    failed = tx.browsing.jobs(bank.key, "failed", Paging(20))
    backups = visit.services.backups.all()[:1]
    return bank.salt, bank.revision, tx.browsing.actions(bank.key, Paging(1)), failed, backups, visit.now.date()


def _fix(visit: Visit, finding: Finding) -> tuple[str, str]:
    """Where to go, and the button's label. Doubts reach the review queue by way of a cleaning."""
    if finding.name == "old_backup":
        return "/backups", "Back up"
    if finding.name == "never_recalled":
        return visit.url("/memories", unused=1, to=(visit.now - UNUSED_AFTER).date()), "See them"
    path, label = _CLEAN if finding.fix.startswith("memsift clean") else _FIXES.get(finding.name, _CLEAN)
    return visit.url(path), label
