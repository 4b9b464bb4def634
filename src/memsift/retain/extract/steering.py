"""Matching sentences against a bank's `keep_examples` and `ignore_examples`."""

from collections.abc import Sequence

from memsift.domain.config import BankConfig
from memsift.models.registry import Models

LIKE_AN_EXAMPLE = 0.6
LIKE_KEPT, LIKE_IGNORED = "like one of the bank's keep examples", "like one of the bank's ignore examples"


def steering(texts: Sequence[str], config: BankConfig, models: Models) -> list[bool | None]:
    """For each text, whether the nearest of the bank's examples is one to keep; None if none is near."""
    examples = [*config.keep_examples, *config.ignore_examples]
    if not (examples and texts and (encoder := models.backbone.get())):
        return [None] * len(texts)
    rows = encoder.cosines(texts, examples)
    return [bool(row.argmax() < len(config.keep_examples)) if row.max() >= LIKE_AN_EXAMPLE else None for row in rows]
