"""The audit report. An audit changes no memory, and stores only its counts, for the trend."""

import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsift.audit import figures
from memsift.audit.figures import Burst, Day
from memsift.audit.findings import Examiner, Example, Finding, Surroundings, examples
from memsift.audit.plan import Plan, make_plan, read_bank
from memsift.audit.progress import Step, Work
from memsift.audit.review import waiting
from memsift.audit.snapshot import Snapshot, of_stored
from memsift.domain.selection import ALL
from memsift.services import Services

STUCK_AFTER = timedelta(hours=1)
TREND_POINTS = 52


@dataclass(frozen=True, slots=True)
class Point:
    at: datetime
    shares: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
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
    useful_examples: list[Example]
    findings: list[Finding]
    topic_by_stage: dict[str, dict[str, int]]
    growth: list[Day]
    bursts: list[Burst]
    tags_used_once: int
    contexts_used_once: int
    never_recalled: int | None
    last_backup_at: datetime | None
    trend: list[Point]


def audit(services: Services, bank_id: str) -> Work[Report]:
    return report_on(services, (yield from plan_for(services, bank_id)))


def plan_for(services: Services, bank_id: str) -> Work[Plan]:
    yield Step("Looking for secrets")
    readings = yield from read_bank(services, of_stored(services, bank_id))
    return (yield from make_plan(services, readings))


def _surroundings(services: Services, snapshot: Snapshot) -> Surroundings:
    bank, now = snapshot.bank, snapshot.now
    with services.store.read() as tx:
        last_review = tx.actions.last_named(bank.key, "review")
        return Surroundings(
            failed=[job.id for job in tx.jobs.page(bank.key, "failed", None, ALL).items],
            stuck=[job.id for job in tx.jobs.unfinished(bank.key) if now - job.updated_at > STUCK_AFTER],
            last_backup=next((backup.taken_at for backup in services.backups.all()), None),
            waiting=len(waiting(tx, bank, now)),
            last_review=last_review.at if last_review else None,
        )


def report_on(services: Services, plan: Plan, around: Surroundings | None = None) -> Report:
    """Build the report for a plan. `around` is given only for a remote bank."""
    snapshot = plan.snapshot
    around = around or _surroundings(services, snapshot)
    shares, bursts, bank_id = figures.shares_of(plan), figures.bursts(plan), snapshot.bank.id
    counts, recalls = figures.count_shares(shares), snapshot.recalls
    return Report(
        bank_id=bank_id,
        audited_at=snapshot.now,
        source=around.source,
        import_command=around.source and shlex.join(["memsift", "import", around.source, "--bank", bank_id]),
        total=len(shares),
        retired=len(snapshot.memories) - len(shares),
        shares=counts,
        basis=figures.BASIS,
        useful_examples=examples(plan, shares, "useful"),
        findings=Examiner(plan, shares, bursts, around).findings(),
        topic_by_stage=figures.topic_by_stage(plan),
        growth=figures.growth(plan),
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
    with services.store.write() as tx:
        if tx.banks.get(bank) is None:
            return []
        for at, earlier in tx.audits.latest(bank, 1):
            if earlier == counts and now - at < timedelta(days=1):
                tx.audits.delete_since(bank, at)
        tx.audits.add(bank, now, counts)
        return [Point(*point) for point in tx.audits.latest(bank, TREND_POINTS)]
