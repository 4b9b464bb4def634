"""The weekly audit, which the worker does a step at a time, between jobs."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from memsift.audit import review
from memsift.audit.findings import WEEK
from memsift.audit.plan import Plan
from memsift.audit.progress import Step
from memsift.audit.report import plan_for, report_on
from memsift.curate.transaction import journaled
from memsift.domain.bank import Bank
from memsift.domain.errors import NotFoundError
from memsift.domain.history import SYSTEM
from memsift.services import Services

log = logging.getLogger(__name__)


class WeeklyAudit:
    """A chore: each call takes one step, and says whether more remain."""

    def __init__(self, services: Services) -> None:
        self._services = services
        # The first round is empty, so that a single command, which runs the worker too, does not start an audit.
        self._round: Iterator[Step] = iter(())

    def __call__(self) -> bool:
        if next(self._round, None):
            return True
        self._round = self._audit_due_banks()
        return False

    def _audit_due_banks(self) -> Iterator[Step]:
        with self._services.store.read() as tx:
            banks = tx.banks.page().items
        for bank in filter(self._is_due, banks):
            with suppress(NotFoundError):  # The bank was deleted between steps.
                plan = yield from plan_for(self._services, bank.id)
                self._fill_review_queue(plan)
                report = report_on(self._services, plan)
                if pressing := [f"{each.name}={each.count}" for each in report.findings if each.severity != "note"]:
                    log.warning("Bank %r needs attention (%s); see `memsift audit`", bank.id, ", ".join(pressing))

    def _fill_review_queue(self, plan: Plan) -> None:
        stored = {memory.key: memory.key for memory in plan.snapshot.valid}
        if doubts := [
            each for each in review.most_harmful(plan) if {each.memory, each.other} - {None} <= stored.keys()
        ]:
            with journaled(self._services, plan.snapshot.bank.id, "audit", SYSTEM) as journal:
                review.ask(journal, doubts, stored)

    def _is_due(self, bank: Bank) -> bool:
        with self._services.store.read() as tx:
            last = next((at for at, _ in tx.audits.latest(bank.key, 1)), bank.created_at)
        return self._services.clock() - last >= WEEK
