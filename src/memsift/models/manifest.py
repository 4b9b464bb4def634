"""What the packaged weights were trained on, and the thresholds and coefficients that were fitted for them."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from memsift.models.cache import ANY_ENCODER, BERT, Recipe
from memsift.settings import DEFAULT_ENCODER, Settings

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
    elliptical: float
    """The probability from which a claim is given a subject from elsewhere."""
    pointed: dict[str, float]
    """By slot, the probability from which the pointer's words are used. The wrong option is worse than none."""
    stored: dict[str, float]
    """For a memory that is read alone, the probability from which it is `noise`, a `doubt` or a `fragment`; from which
    it is `lasting`; and from which it is `sure` to be good, even if its source does not give it.

    For an entry of a memory file, the probability from which it is about the `user` or in `conflict`; and the cosine
    from which it is an `echo` of the user's sentence, which is lower if they share its telling words."""

    def least_worth(self, label: str) -> float:
        return self.worth.get(label, self.worth["any"])


class Spread(BaseModel, frozen=True):
    """An encoder's cosines between messages and memories."""

    unrelated: float
    deviation: float
    """Of the unrelated ones."""
    gap: float
    """How much higher they are for a memory that is needed."""


class Relevance(BaseModel, frozen=True):
    """Logistic regressions for whether a memory helps, with its vector and without."""

    by_meaning: dict[str, float]
    by_words: dict[str, float]
    spread: Spread


RELEVANCE = Relevance.model_validate_json((WEIGHTS / "relevance.json").read_bytes())
MANIFEST = Manifest.model_validate_json((WEIGHTS / "extractor.json").read_bytes())
EXTRACTOR = replace(
    BERT, adapter=WEIGHTS / "tagger.npz", revision=MANIFEST.revision, depths=(MANIFEST.frozen_layers, MANIFEST.layers)
)


ENCODER = Recipe(
    BERT.program,
    ("config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"),
    adapter=WEIGHTS / "encoder.npz",
    revision="d0638e6c9b1f30388df3fd3187951b547c422883",
)


def encoder_recipe(model: str) -> Recipe:
    """The default encoder is tuned, also when it is read from a folder of its name. Others run as published."""
    return ENCODER if Path(model).name == Path(DEFAULT_ENCODER).name else ANY_ENCODER


def base_model(settings: Settings) -> str:
    """Where the base model of the extractor and the judge is. An `encoder` of that name serves for them too."""
    is_shared = Path(settings.encoder).name == Path(MANIFEST.base_model).name
    return settings.extractor or (settings.encoder if is_shared else MANIFEST.base_model)
