"""Counts of what a bank, or the whole store, holds."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from memsift.curate.audit.reread import is_outdated
from memsift.domain.access import Grant
from memsift.domain.bank import Bank
from memsift.domain.memory import STATES
from memsift.domain.selection import MemoryFilter, Page, Paging, Window
from memsift.services import Services
from memsift.store.whole_store import Totals


@dataclass(frozen=True, slots=True)
class BankSummary:
    bank: Bank
    written_at: datetime | None
    last_audit: dict[str, int] | None
    memories: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Stats:
    bank: Bank
    memories_by: dict[str, dict[str, int]]
    """By type, stage, topic and state. Only the last counts memories that are out of recall."""
    jobs_by_status: dict[str, int]
    evidence: int
    documents: int
    written_at: datetime | None
    open_reviews: int
    failing_checks: int


def list_banks(
    services: Services, grant: Grant, words: str | None, paging: Paging, *, count: bool = False
) -> Page[BankSummary]:
    """The banks that a grant reaches. Counting their memories is slow in a large bank, so it must be asked for."""
    with services.store.read() as tx:
        page, summaries = tx.banks.page(words, paging, only=grant.banks), []
        for bank in page.items:
            audit = next((figures for _, figures in tx.audits.latest(bank.key, 1)), None)
            size = tx.memories.page(bank.key, MemoryFilter(), services.clock(), Paging(0)).total if count else None
            summaries.append(BankSummary(bank, tx.documents.last_written(bank.key), audit, size))
    return Page(summaries, page.total)


def get_stats(services: Services, bank_id: str) -> Stats:
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        filters = dict.fromkeys(("type", "stage", "topic"), MemoryFilter()) | {"state": MemoryFilter(states=STATES)}
        return Stats(
            bank=bank,
            memories_by={by: tx.memories.count_by(by, bank.key, wanted, now) for by, wanted in filters.items()},
            jobs_by_status=tx.jobs.count_by_status(bank.key),
            evidence=tx.evidence.count(bank.key),
            documents=tx.documents.count(bank.key),
            written_at=tx.documents.last_written(bank.key),
            open_reviews=tx.reviews.open(bank.key, Paging(0)).total,
            failing_checks=sum(check.passed is False for check in tx.checks.of(bank.key)),
        )


def count_tags(
    services: Services, bank_id: str, like: str, owner: str | None, *, of_models: bool
) -> list[tuple[str, int]]:
    """The tags of memories or of mental models that match a pattern, the most used first."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        if of_models:
            counts = dict(Counter(tag for model in tx.mental_models.page(bank.key).items for tag in set(model.tags)))
        else:
            wanted = MemoryFilter(audience=bank.audience(owner=owner))
            counts = tx.memories.count_tags(bank.key, wanted, services.clock())
    pattern = re.sub(r"[?\[]", r"[\g<0>]", like.casefold())  # Only the star is a wildcard.
    matching = [(tag, count) for tag, count in counts.items() if fnmatchcase(tag.casefold(), pattern)]
    return sorted(matching, key=lambda each: (-each[1], each[0]))


def memory_times(services: Services, bank_id: str, window: Window) -> list[tuple[datetime, str]]:
    """The time and type of each memory in a window."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        return tx.memories.times(window.field, bank.key, MemoryFilter(window=window), services.clock())


def get_totals(services: Services) -> Totals:
    with services.store.read() as tx:
        return tx.whole_store.totals()


def count_missing_vectors(services: Services, encoder: str) -> int:
    with services.store.read() as tx:
        of_passages = tx.passage_entries.count_without_vectors(encoder)
        return of_passages + tx.memories.count_without_vector(encoder) + tx.rulings.count_without_vector(encoder)


def outdated_banks(services: Services) -> list[str]:
    """The ids of the banks in which an earlier extractor made memories."""
    with services.store.read() as tx:
        return [bank.id for bank in tx.banks.page().items if is_outdated(tx, bank)]
