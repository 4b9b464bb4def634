"""What the extractor's weights were trained on, and the thresholds that were chosen for them."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from memsift.models.cache import BERT
from memsift.settings import Settings

WEIGHTS = Path(__file__).with_name("weights")


class Manifest(BaseModel, frozen=True):
    base_model: str
    revision: str
    width: int
    layers: int
    """How many of the base model's layers are used."""
    frozen_layers: int
    """The pointer reads the states after these, so the tagger can be tuned again without it."""
    keep: dict[str, float]
    """By voice, the probability from which a claim is kept; and higher ones for long messages and for choices."""
    sure: float
    """The probability from which it lasts. Below it, it must be said again."""
    worth: dict[str, float]
    """The probability from which a finished statement is kept. Most picks are routine, so a choice needs more."""
    outcome: float
    """The probability from which words count as the cause or the fix of a problem."""
    leans: float
    """The probability from which a claim is given a subject from elsewhere."""
    pointed: dict[str, float]
    """By slot, the probability from which the pointer's words are used. The wrong option is worse than none."""

    def least_worth(self, label: str) -> float:
        return self.worth.get(label, self.worth["any"])


MANIFEST = Manifest.model_validate_json((WEIGHTS / "extractor.json").read_bytes())
EXTRACTOR = replace(
    BERT, adapter=WEIGHTS / "tagger.npz", revision=MANIFEST.revision, depths=(MANIFEST.frozen_layers, MANIFEST.layers)
)


def base_model(settings: Settings) -> str:
    """Where the extractor's base model is. It is the default encoder, so a folder with that serves for both."""
    is_shared = Path(settings.encoder).name == Path(MANIFEST.base_model).name
    return settings.extractor or (settings.encoder if is_shared else MANIFEST.base_model)
