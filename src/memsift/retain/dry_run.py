"""A dry run of retain: what would be extracted from an item, with nothing stored."""

from dataclasses import dataclass, replace
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.source import Passage
from memsift.domain.statement import Quote, Segment
from memsift.retain.extract.extractor import extract
from memsift.retain.extract.windows import unstored_windows
from memsift.retain.item import Item, passages_of
from memsift.retain.screening import screen
from memsift.services import Services

WITHDRAWN = "a later turn revised it or took it back"


@dataclass(frozen=True, slots=True)
class DryRun:
    bank: int | None
    config: BankConfig
    sifted: list[tuple[Passage, list[Segment]]]


def dry_run(services: Services, bank_id: str, item: Item, overrides: dict[str, Any]) -> DryRun:
    """`overrides` are settings to try. A bank that does not exist yet has the defaults."""
    with services.store.read() as tx:
        bank, now = tx.banks.find(bank_id), services.clock()
    config = BankConfig.of((bank.overrides if bank else {}) | overrides)
    owning = bank or Bank(id=bank_id, name=bank_id, created_at=now, updated_at=now)
    passages = passages_of(screen(services, owning, services.recent_secrets.shared(owning), item), config, now)
    windows = unstored_windows([passages], config.for_strategy(item.strategy))
    segments = without_withdrawn(extract(windows, services.models))
    sifted = [
        (passage, [replace(each, statement=None) if each.label == "forget" else each for each in segments[passage.key]])
        for window in windows
        for passage in window.wanted
    ]
    return DryRun(bank.key if bank else None, config.for_strategy(item.strategy), sifted)


def without_withdrawn(segments: dict[int, list[Segment]]) -> dict[int, list[Segment]]:
    """Drop the statements that a later turn retracts or revises, as a real retain would."""
    withdrawn = {each.withdraws for found in segments.values() for each in found}
    return {
        key: [
            replace(each, statement=None, why=WITHDRAWN) if Quote(key, each.sentence) in withdrawn else each
            for each in found
        ]
        for key, found in segments.items()
    }
