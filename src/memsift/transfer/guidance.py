"""Importing directives and the definitions of mental models."""

from datetime import datetime

from memsift.curate.mental_models import MOST_DIRECTIVES, MOST_MODELS
from memsift.domain.bank import Bank
from memsift.domain.mental_model import Directive, MentalModel
from memsift.store.store import Transaction
from memsift.transfer.bundle import Bundle, Tally


def adopt_guidance(tx: Transaction, bank: Bank, bundle: Bundle, tally: Tally, now: datetime) -> None:
    """Import directives and mental models. A model starts empty, since corrections could not reach its content."""
    rules = {directive.content for directive in tx.directives.page(bank.key).items}
    for rule in (each for each in bundle.directives if each.content not in rules):
        if len(rules) >= MOST_DIRECTIVES:
            tally.skipped["a directive past the bank's limit"] += 1
            continue
        rules.add(rule.content)
        tx.directives.add(Directive(bank=bank.key, created_at=now, updated_at=now, **rule.model_dump()))
    models = {model.id for model in tx.mental_models.page(bank.key).items}
    for model in (each for each in bundle.mental_models if each.id not in models):
        if len(models) >= MOST_MODELS:
            tally.skipped["a mental model past the bank's limit"] += 1
            continue
        models.add(model.id)
        tx.mental_models.add(MentalModel(bank=bank.key, created_at=now, **model.model_dump()))
