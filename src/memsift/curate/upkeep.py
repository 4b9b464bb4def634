"""The chores that the worker does on a schedule."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from memsift.curate import checks
from memsift.curate.audit import review
from memsift.curate.audit.findings import WEEK
from memsift.curate.audit.plan import Plan, plan_for
from memsift.curate.audit.progress import Progress
from memsift.curate.audit.report import report_on
from memsift.curate.loss import find_loss
from memsift.domain.bank import Bank
from memsift.domain.errors import NotFoundError
from memsift.domain.history import SYSTEM
from memsift.retain.transaction import journaled
from memsift.services import Services

log = logging.getLogger(__name__)

_DAY = timedelta(days=1)


def count_recalls(services: Services) -> None:
    if not services.recalled:
        return
    by_bank: dict[int, dict[int, int]] = defaultdict(dict)
    with services.store.read() as tx:
        generations = {bank.key: bank.generation for bank in tx.banks.page().items}
        counts = Counter(services.recalled.popleft() for _ in range(len(services.recalled)))
        for key, bank_key in tx.memories.banks_of(counts).items():
            by_bank[bank_key][key] = counts[key]
    for bank_key, own in by_bank.items():
        with services.store.write(bank_key) as tx:
            # After a restore, the same keys may name other memories.
            if (bank := tx.banks.get(bank_key)) and bank.generation == generations[bank_key]:
                tx.memories.add_recalls(own)


def purge_expired(services: Services) -> None:
    """Permanently delete expired memories, in banks that set `purge_expired_after_days`."""
    with services.store.read() as tx:
        banks = tx.banks.page().items
    for bank in banks:
        if days := bank.config.purge_expired_after_days:
            before = services.clock() - timedelta(days=days)
            with services.store.read() as tx:
                if not tx.memories.expired_before(bank.key, before):
                    continue
            with journaled(services, bank.id, "purge", SYSTEM) as journal:
                for memory in journal.tx.memories.expired_before(bank.key, before):
                    journal.remove(memory.key, was_true=True)


def back_up_daily(services: Services) -> None:
    """Take the daily backup. An empty store is skipped, and after a loss the old backups are not rotated out."""
    now = services.clock()
    if any(backup.occasion == "daily" and abs(now - backup.taken_at) < _DAY for backup in services.backups.all()):
        return
    with services.store.read() as tx:
        has_content = any(tx.documents.count(bank.key) for bank in tx.banks.page().items)
    if not has_content or not services.backups.kept:
        return
    if find_loss(services):
        services.backups.create("daily", now)
    else:
        services.backups.create_automatic("daily", now)


def rerun_checks(services: Services) -> None:
    with services.store.read() as tx:
        saved = [(bank, check) for bank in tx.banks.page().items for check in tx.checks.of(bank.key)]
    for bank, check in saved:
        is_due = check.ran_at is None or services.clock() - check.ran_at >= _DAY
        if is_due and not checks.run(services, bank.id, check).passed:
            log.warning("Saved check %s of bank %r fails; see `memsift check run`", check.id, bank.id)


class WeeklyAudit:
    """A chore: each call takes one step, and says whether more remain."""

    def __init__(self, services: Services) -> None:
        self._services = services
        # The first round is empty, so that a single command, which runs the worker too, does not start an audit.
        self._round: Iterator[Progress] = iter(())

    def __call__(self) -> bool:
        if next(self._round, None):
            return True
        self._round = self._audit_due_banks()
        return False

    def _audit_due_banks(self) -> Iterator[Progress]:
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
