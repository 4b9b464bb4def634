"""A bank at a glance: its health, what the audit found, and its charts."""

from datetime import datetime, time, timedelta

from starlette.responses import PlainTextResponse, Response

from memsift.curate.audit import progress, statistics
from memsift.curate.audit.findings import UNUSED_AFTER, AuditFinding
from memsift.curate.audit.overview import get_overview, refresh_findings
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.translation import Translator
from memsift.server.console.visit import Visit

DAYS_CHARTED, AUDITS_CHARTED, REASONS_SHOWN = 60, 30, 6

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


@page(BANK)
def overview(visit: Visit) -> Response:
    zone = visit.zone(visit.bank)
    midnight = datetime.combine(visit.now.astimezone(zone), time(), zone)
    days = [midnight + timedelta(days=ahead) for ahead in range(1 - DAYS_CHARTED, 2)]
    found = get_overview(visit.services, visit.bank_id, days)
    last_of_each_day = {at.astimezone(zone).date(): (at, shares) for at, shares in found.audits}
    return visit.show(
        "overview",
        overview=found,
        census=found.census,
        days=days,
        reasons=found.left_out.most_common(REASONS_SHOWN),
        trend=[*last_of_each_day.values()][-AUDITS_CHARTED:],
        findings=found.findings and [(finding, *_fix(visit, finding)) for finding in found.findings],
        starts_audit=found.is_audit_due and visit.text("said") != "audited",
        basis=statistics.BASIS,
    )


@action(f"{BANK}/audit", "write")
def run_audit(visit: Visit) -> Response:
    visit.run(refresh_findings(visit.services, visit.bank_id))
    return visit.go(visit.url(said="audited"))


@page(f"{BANK}/progress")
def say_progress(visit: Visit) -> Response:
    step = progress.current(visit.services, visit.bank_id)
    doing = Translator(visit.language, visit.now, visit.zone(visit.bank)).relay(step.doing) if step else ""
    return PlainTextResponse(f"{doing} {step.done:,} / {step.total:,}" if step and step.total else doing)


def _fix(visit: Visit, finding: AuditFinding) -> tuple[str, str]:
    """Where to go, and the button's label. A cleaning is what adds items to the review queue."""
    if finding.name == "old_backup":
        return "/backups", "Back up"
    if finding.name == "never_recalled":
        return visit.url("/memories", unused=1, to=(visit.now - UNUSED_AFTER).date()), "See them"
    path, label = _CLEAN if finding.fix.startswith("memsift clean") else _FIXES.get(finding.name, _CLEAN)
    return visit.url(path), label
