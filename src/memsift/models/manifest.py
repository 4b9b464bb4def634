"""What the packaged weights were trained on, and the thresholds and coefficients that were fitted for them."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from memsift.models.cache import ANY_ENCODER, BERT, Recipe
from memsift.settings import DEFAULT_ENCODER, Settings

WEIGHTS = Path(__file__).with_name("weights")


class Manifest(BaseModel, frozen=True):
    base_model: str
    width: int
    layers: int
    """How many of the base model's layers are used."""
    frozen_layers: int
    """The pointer reads the states after this many layers, so the tagger can be tuned without retraining it."""
    large_layers: int
    """How many of the entailment model's layers the large tagger uses."""
    large_share: float
    """The large tagger's weight in the ensemble."""
    keep: dict[str, float]
    """The minimum probability to keep a claim, by voice, with higher ones for long messages and for choices."""
    sure: float
    """The minimum probability for a claim to be lasting. Below it, the memory expires unless it is said again."""
    worth: dict[str, float]
    """The minimum probability to keep a finished statement. Most choices are routine, so a choice needs more."""
    outcome: float
    """The minimum probability for words to count as the cause or the fix of a problem."""
    elliptical: float
    """The minimum probability for a claim to be given a subject from elsewhere."""
    pointed: dict[str, float]
    """The minimum probability to use the pointer's words, by slot. A wrong option is worse than none."""
    stored: dict[str, float]
    """Thresholds for a memory that is read alone: the minimum probability for `noise`, a `doubt`, a `fragment`,
    `lasting`, and `sure` to be good even if its source does not give it.

    For an entry of a memory file: the minimum probability for being about the `user` or in `conflict`, and the minimum
    similarity for an `echo` of the user's sentence, which is lower if they share distinctive words.
    """

    def least_worth(self, label: str) -> float:
        return self.worth.get(label, self.worth["any"])


class Spread(BaseModel, frozen=True):
    """Statistics of an encoder's similarities between messages and memories."""

    unrelated: float
    deviation: float
    """The standard deviation of the unrelated pairs' similarities."""
    gap: float
    """How much higher the mean similarity is for a relevant memory."""


class Relevance(BaseModel, frozen=True):
    """Logistic regressions for whether a memory helps, with its vector and without."""

    by_meaning: dict[str, float]
    by_words: dict[str, float]
    spread: Spread


RELEVANCE = Relevance.model_validate_json((WEIGHTS / "relevance.json").read_bytes())
MANIFEST = Manifest.model_validate_json((WEIGHTS / "extractor.json").read_bytes())
EXTRACTOR = replace(
    BERT,
    adapter=WEIGHTS / "tagger.npz",
    graph="tagger",
    outputs=((f"layer{MANIFEST.frozen_layers}",), ("logits", f"layer{MANIFEST.layers}")),
    version=2,
)
ENCODER = Recipe(
    ("config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"), adapter=WEIGHTS / "encoder.npz"
)
DEBERTA = Recipe(
    ("config.json", "tokenizer.json", "model.safetensors"),
    adapter=WEIGHTS / "judge_adapter.npz",
    graph="deberta",
    outputs=(("logits",),),
    version=2,
)
LARGE_TAGGER = Recipe(
    DEBERTA.files,
    adapter=WEIGHTS / "large_tagger.npz",
    graph="large_tagger",
    outputs=(("logits", f"layer{MANIFEST.large_layers}"),),
)


def encoder_recipe(model: str) -> Recipe:
    """The default encoder is tuned, also when it is read from a folder of its name. Others run as published."""
    return ENCODER if Path(model).name == Path(DEFAULT_ENCODER).name else ANY_ENCODER


def base_model(settings: Settings) -> str:
    """Where the base model of the extractor and the judge is. An `encoder` of that name serves for them too."""
    is_shared = Path(settings.encoder).name == Path(MANIFEST.base_model).name
    return settings.extractor or (settings.encoder if is_shared else MANIFEST.base_model)
