"""Saying which of a bank's settings were accepted but change nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.labels import label_groups
from memsift.domain.strategies import Strategy
from memsift.services import Services

_STEERING = ("retain_mission", "retain_custom_instructions")
_LABELS_READ = ("topic", "stage")


def ignored_settings(services: Services, bank: Bank) -> list[str]:
    strategies, has_llm = bank.config.retain_strategies or {}, services.llm is not None
    warnings = list(ignored_among(bank.overrides, has_llm=has_llm))
    for name, settings in strategies.items():
        warnings += (f"in the strategy '{name}', {warning}" for warning in ignored_among(settings, has_llm=has_llm))
    if bank.config.retain_default_strategy not in (None, *strategies):
        warnings.append("retain_default_strategy has no effect, since retain_strategies has none of that name")
    return warnings


def ignored_among(settings: Mapping[str, Any], *, has_llm: bool) -> Iterator[str]:
    for key, value in settings.items():
        if key in BankConfig.ignored_keys():
            yield f"{key} is stored, but has no effect in memsift"
        elif not has_llm:
            yield from _without_llm(key, value)
        elif key == "consolidation_strategies":
            unread = {name for strategy in value or () for name in strategy} - Strategy.model_fields.keys()
            yield from (f"{key}: {name} is stored, but has no effect in memsift" for name in sorted(unread))


def _without_llm(key: str, value: Any) -> Iterator[str]:
    if key in _STEERING:
        yield f"{key} needs an LLM to be followed; steer the extractor with keep_examples and ignore_examples"
    elif key in BankConfig.llm_keys():
        yield f"{key} has no effect until an LLM is set"
    elif key == "retain_extraction_mode" and value in ("verbose", "custom"):
        yield f"{key} '{value}' needs an LLM; without one it is the same as 'concise'"
    elif key == "entity_labels" and (unread := [name for name in label_groups(value) if name not in _LABELS_READ]):
        yield f"{key}: without an LLM only the groups topic and stage have an effect, not {', '.join(unread)}"
