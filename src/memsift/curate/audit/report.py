"""The audit report. An audit changes no memory, and stores only its counts, for the trend."""

import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsift.curate.audit import statistics
from memsift.curate.audit.findings import AuditContext, AuditExample, AuditFinding, Examiner, examples
from memsift.curate.audit.plan import Plan, plan_for
from memsift.curate.audit.progress import Work
from memsift.curate.audit.review import waiting
from memsift.curate.audit.snapshot import Snapshot
from memsift.curate.audit.statistics import Burst, DailyGrowth
from memsift.domain.selection import ALL
from memsift.services import Services

STUCK_AFTER = timedelta(hours=1)
TREND_POINTS = 52


@dataclass(frozen=True, slots=True)
class Point:
    at: datetime
    shares: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditReport:
    bank_id: str
    audited_at: datetime
    source: str | None
    """The remote server that holds the bank, if any."""
    import_command: str | None
    """The import command to run before the findings' commands can be used."""
    total: int
    """The number of facts in recall."""
    retired: int
    shares: dict[str, int]
    basis: str
    """How the useful share is estimated."""
    useful_examples: list[AuditExample]
    findings: list[AuditFinding]
    topic_by_stage: dict[str, dict[str, int]]
    growth: list[DailyGrowth]
    bursts: list[Burst]
    tags_used_once: int
    contexts_used_once: int
    never_recalled: int | None
    last_backup_at: datetime | None
    trend: list[Point]


def audit(services: Services, bank_id: str) -> Work[AuditReport]:
    return report_on(services, (yield from plan_for(services, bank_id)))


def _context(services: Services, snapshot: Snapshot) -> AuditContext:
    bank, now = snapshot.bank, snapshot.now
    with services.store.read() as tx:
        last_review = tx.actions.last_named(bank.key, "review")
        return AuditContext(
            failed=[job.id for job in tx.jobs.page(bank.key, "failed", None, ALL).items],
            stuck=[job.id for job in tx.jobs.unfinished(bank.key) if now - job.updated_at > STUCK_AFTER],
            last_backup=next((backup.taken_at for backup in services.backups.all()), None),
            waiting=len(waiting(tx, bank, now)),
            last_review=last_review.at if last_review else None,
        )


def report_on(services: Services, plan: Plan, around: AuditContext | None = None) -> AuditReport:
    """Build the report for a plan. `around` is given only for a remote bank."""
    snapshot = plan.snapshot
    around = around or _context(services, snapshot)
    shares, bursts, bank_id = statistics.shares_of(plan), statistics.bursts(plan), snapshot.bank.id
    counts, recalls = statistics.count_shares(shares), snapshot.recalls
    return AuditReport(
        bank_id=bank_id,
        audited_at=snapshot.now,
        source=around.source,
        import_command=around.source and shlex.join(["memsift", "import", around.source, "--bank", bank_id]),
        total=len(shares),
        retired=len(snapshot.memories) - len(shares),
        shares=counts,
        basis=statistics.BASIS,
        useful_examples=examples(plan, shares, "useful"),
        findings=Examiner(plan, shares, bursts, around).findings(),
        topic_by_stage=statistics.topic_by_stage(plan),
        growth=statistics.growth(plan),
        bursts=bursts,
        tags_used_once=len(plan.folds.lone_tags),
        contexts_used_once=len(plan.folds.lone_contexts),
        never_recalled=sum(not recalls.get(key) for key in shares) if snapshot.is_stored else None,
        last_backup_at=around.last_backup,
        trend=_trend(services, snapshot, counts) if snapshot.is_stored else [],
    )


def _trend(services: Services, snapshot: Snapshot, counts: dict[str, int]) -> list[Point]:
    """Record this audit's counts and return the trend. The same counts within a day replace the last point."""
    bank, now = snapshot.bank.key, snapshot.now
    with services.store.write(bank) as tx:
        if tx.banks.get(bank) is None:
            return []
        for at, earlier in tx.audits.latest(bank, 1):
            if earlier == counts and now - at < timedelta(days=1):
                tx.audits.delete_since(bank, at)
        tx.audits.add(bank, now, counts)
        return [Point(*point) for point in tx.audits.latest(bank, TREND_POINTS)]
