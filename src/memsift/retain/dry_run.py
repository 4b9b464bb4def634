"""What a retain would make of an item, with nothing stored."""

from dataclasses import dataclass, replace
from typing import Any

from memsift.domain.config import BankConfig
from memsift.domain.source import Passage
from memsift.domain.statement import Segment
from memsift.retain.fates import fates_of, in_own_context
from memsift.retain.item import Item, cut
from memsift.retain.masking import without_secrets
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class DryRun:
    bank: int | None
    config: BankConfig
    sifted: list[tuple[Passage, list[Segment]]]


def dry_run(services: Services, bank_id: str, item: Item, overrides: dict[str, Any]) -> DryRun:
    """`overrides` are settings to try. A bank that does not exist yet has the defaults."""
    with services.store.read() as tx:
        bank = tx.banks.find(bank_id)
    config = BankConfig.of((bank.overrides if bank else {}) | overrides)
    cuts = cut(without_secrets(services, bank_id, item), config, services.clock())
    passages = [replace(piece.passage, position=position) for position, piece in enumerate(cuts)]
    sifted = list(zip(passages, fates_of(in_own_context(passages), config, services.models), strict=True))
    return DryRun(bank.key if bank else None, config.for_strategy(item.strategy), sifted)
