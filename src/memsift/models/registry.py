"""The models that one process uses."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from memsift.domain.errors import ModelError
from memsift.models.cache import ModelCache
from memsift.models.encoder import Encoder, LocalEncoder, RemoteEncoder, Scale, scale_of
from memsift.models.entailment import Entailment
from memsift.models.extractor import Ensemble, ExtractorModel
from memsift.models.loading import Model, OnDemand
from memsift.models.manifest import DEBERTA, EXTRACTOR, LARGE_TAGGER, base_model, encoder_recipe
from memsift.models.reranker import Reranker
from memsift.models.tagger import Tagger
from memsift.models.transformer import Floats, Transformer
from memsift.settings import Settings

IDLE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Vector:
    """A text's embedding, with its encoder's name, since vectors of different encoders are never compared."""

    encoder: str
    values: Floats


class Models:
    def __init__(self, settings: Settings) -> None:
        cache, retry = ModelCache(settings.model_cache, settings.model_mirror), settings.model_retry_seconds
        self.backbone = OnDemand(
            "the judge's encoder", lambda: _open(LocalEncoder, cache.converted(base_model(settings))), retry
        )
        """The encoder whose vectors the classifiers were fitted on, whichever encoder recall uses."""
        self.reranker = OnDemand("the reranker", lambda: _open(Reranker, cache.converted(settings.reranker)), retry)
        self.entailment = OnDemand("the entailment model", lambda: _load_entailment(cache, settings.entailment), retry)
        self.extractor = OnDemand(
            "the extractor", lambda: _open(ExtractorModel, cache.converted(base_model(settings), EXTRACTOR)), retry
        )
        self.large_tagger = OnDemand(
            "the large tagger",
            lambda: Tagger(_open(Transformer, cache.converted(settings.entailment, LARGE_TAGGER))),
            retry,
        )
        self.expects_entailment = settings.entailment != "off"
        self.encoder: OnDemand[Encoder]
        if url := settings.embedding_url:
            self.encoder = OnDemand("the embedding endpoint", lambda: _connect(url, settings), retry)
        else:
            self.encoder = OnDemand("the encoder", lambda: _load_encoder(cache, settings.encoder), retry)

    @property
    def problem(self) -> str | None:
        """Why conversations cannot be read just now, if they cannot."""
        problems = [self.extractor.problem, self.backbone.problem]
        problems += [self.entailment.problem, self.large_tagger.problem] if self.expects_entailment else []
        return next(filter(None, problems), None)

    def ensemble(self) -> Ensemble:
        """The taggers for a conversation. Raises `ModelError` if one is missing."""
        small = self.extractor.require().tagger
        return Ensemble(small, self.large_tagger.require() if self.expects_entailment else None)

    def encode(self, texts: Sequence[str], wait: float | None = None) -> Sequence[Vector | None]:
        """A vector for each text, or None for each while there is no encoder."""
        encoder = self.encoder.get(wait)
        try:
            if encoder:
                return [Vector(encoder.name, values) for values in encoder.encode(texts)]
        except ModelError as error:
            self.encoder.give_up(error)
        return [None] * len(texts)

    def encode_query(self, text: str, wait: float | None = None) -> tuple[Vector | None, Scale]:
        """A query's vector, with the scale that calibrates the encoder's similarities."""
        try:
            if text and (encoder := self.encoder.get(wait)):
                return Vector(encoder.name, encoder.encode_query(text)), scale_of(encoder)
        except ModelError as error:
            self.encoder.give_up(error)
        return None, Scale()

    def begin_encoding(self, texts: Sequence[str]) -> None:
        if len(texts) > 1 and isinstance(encoder := self.encoder.get(wait=0), LocalEncoder):
            encoder.begin(texts)

    def unload_idle(self) -> None:
        for model in (self.backbone, self.extractor, self.large_tagger, self.reranker, self.entailment):
            model.unload_if_idle(IDLE_SECONDS)


def _open(kind: Callable[[Path], Model], folder: Path) -> Model:
    """Open a model in an executor, which Python joins at exit. Killing a thread in onnxruntime aborts the process."""
    with ThreadPoolExecutor(1, "open") as executor:
        return executor.submit(kind, folder).result()


def _load_encoder(cache: ModelCache, model: str) -> LocalEncoder:
    return _open(LocalEncoder, cache.converted(model, encoder_recipe(model)))


def _load_entailment(cache: ModelCache, model: str) -> Entailment:
    if model == "off":
        raise ModelError("it is turned off")
    return _open(Entailment, cache.converted(model, DEBERTA))


def _connect(url: str, settings: Settings) -> RemoteEncoder:
    key = settings.embedding_key
    encoder = RemoteEncoder(url, settings.embedding_model, key.get_secret_value() if key else None)
    # The same name may stand for another model tomorrow; its width, at least, can be checked.
    encoder.name += f":{len(encoder.encode(['memsift'])[0])}"
    return encoder
