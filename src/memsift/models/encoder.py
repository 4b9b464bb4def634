"""Encoding texts as unit vectors, with a local model or an OpenAI-compatible endpoint."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import httpx2
import numpy as np

from memsift.domain.errors import ModelError
from memsift.models.manifest import RELEVANCE, WEIGHTS, Spread
from memsift.models.remote import Route
from memsift.models.transformer import POOL, Floats, Transformer, in_parallel
from memsift.text.normalize import digest, simplify
from memsift.text.sentences import pieces

WINDOW = 126  # The models were tuned on 128 tokens, their start and end marks included.
MOST_BEGUN, REMEMBERED = 500, 4000
LEAST_GAP = 0.01


class Encoder(Hashable, Protocol):
    @property
    def name(self) -> str:
        """The encoder's identity. Vectors are comparable only if their encoders have the same name."""

    @property
    def is_tuned(self) -> bool:
        """Whether this is the default encoder, on whose similarities relevance was fitted."""

    def encode(self, texts: Sequence[str]) -> list[Floats]: ...

    def encode_query(self, text: str) -> Floats: ...


def unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)


class LocalEncoder:
    """An encoder on a local model, with an LRU cache: successive statements are compared with much the same texts."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.model = Transformer(folder)
        self.is_tuned = "query" in self.model.extras
        self._made: OrderedDict[str, Floats | Future[Floats]] = OrderedDict()
        self._lock = threading.Lock()

    def begin(self, texts: Sequence[str]) -> None:
        """Start encoding texts in the background, so that the cores work while the caller writes."""
        fresh = {name: text for text in texts[:MOST_BEGUN] if (name := digest(text)) not in self._made}
        self._remember({name: POOL.submit(self._encode_one, text) for name, text in fresh.items()})

    def encode(self, texts: Sequence[str]) -> list[Floats]:
        names = list(map(digest, texts))
        known = {name: made for name in names if (made := self._made.get(name)) is not None}
        fresh = {name: text for name, text in zip(names, texts, strict=True) if name not in known}
        vectors = dict(zip(fresh, in_parallel(self._encode_one, list(fresh.values())), strict=True))
        vectors |= {name: made.result() if isinstance(made, Future) else made for name, made in known.items()}
        self._remember(vectors)
        return [vectors[name] for name in names]

    def encode_query(self, text: str) -> Floats:
        return self._encode_one(text, self.model.extras.get("query", 0.0))

    def cosines(self, texts: Sequence[str], others: Sequence[str]) -> Floats:
        """The similarity matrix, with a row for each of `texts` and a column for each of `others`. Neither may be
        empty.
        """
        return np.asarray(np.stack(self.encode(texts)) @ np.stack(self.encode(others)).T, np.float32)

    def _remember(self, made: Mapping[str, Floats | Future[Floats]]) -> None:
        with self._lock:
            for name, vector in made.items():
                self._made[name] = vector
                self._made.move_to_end(name)
            while len(self._made) > REMEMBERED:
                self._made.popitem(last=False)

    def _encode_one(self, text: str, mark: Floats | float = 0) -> Floats:
        # Convert to Simplified Chinese, so that a sentence has the same vector in both scripts.
        tokens = self.model.tokenize(simplify(text))
        windows = np.array_split(np.array(tokens, np.intp), max(1, -(-len(tokens) // WINDOW)))
        pooled = slice(1 if self.model.extras.get("pools_first") else None)
        return unit(np.sum([self.model.states(w.tolist(), mark=mark)[pooled].sum(axis=0) for w in windows], axis=0))


class RemoteEncoder:
    # Within every common server's limits: some take 10 inputs at a time, and some models 512 tokens of Chinese.
    INPUTS_AT_ONCE = 10
    LONGEST_INPUT = 480
    SECONDS = 20
    is_tuned = False

    def __init__(self, url: str, model: str, key: str | None) -> None:
        self.name = f"remote:{model}"
        self._model, self._width = model, 0
        self._route = Route(url, "/embeddings", key, self.SECONDS)

    def encode(self, texts: Sequence[str]) -> list[Floats]:
        cut = [pieces(text, self.LONGEST_INPUT) or ["."] for text in texts]
        inputs = [piece for text in cut for piece in text]
        batches = (inputs[at : at + self.INPUTS_AT_ONCE] for at in range(0, len(inputs), self.INPUTS_AT_ONCE))
        vectors = (vector for batch in batches for vector in self._request(batch))
        return [unit(np.sum([next(vectors) * len(piece) for piece in text], axis=0)) for text in cut]

    def encode_query(self, text: str) -> Floats:
        return self.encode([text])[0]

    def _request(self, inputs: list[str]) -> list[Floats]:
        try:
            with self._route.post({"model": self._model, "input": inputs}) as reply:
                reply.read()
            if not reply.is_success:
                raise ModelError(f"the embedding endpoint answered {reply.status_code}")
            # Gemini leaves the index out where it is 0.
            rows = {row.get("index", 0): row["embedding"] for row in reply.json()["data"]}
            vectors = np.array([rows[number] for number in range(len(inputs))], np.float32)
            if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError("a row is empty, or holds what is no number")
        except httpx2.HTTPError as error:
            raise ModelError(f"cannot reach the embedding endpoint ({type(error).__name__})") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError("the embedding endpoint's reply is not a list of embeddings") from error
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise ModelError("the embedding endpoint now serves a model of another size")
        return list(map(unit, vectors))


@dataclass(frozen=True, slots=True)
class Scale:
    """Puts an encoder's similarities on the scale of the default encoder, on which relevance was fitted."""

    factor: float = 1
    shift: float = 0

    def __call__(self, cosines: Floats) -> Floats:
        return np.asarray(cosines * self.factor + self.shift, np.float32)


@lru_cache(maxsize=1)
def scale_of(encoder: Encoder) -> Scale:
    """The encoder's linear calibration. A weaker one cannot match both recall and precision, so this compromises."""
    if encoder.is_tuned or (own := spread_of(encoder)).gap < LEAST_GAP:
        return Scale()
    tuned = RELEVANCE.spread
    factor = float(np.sqrt(tuned.gap / own.gap * tuned.deviation / max(own.deviation, LEAST_GAP)))
    return Scale(factor, tuned.unrelated - factor * own.unrelated)


def spread_of(encoder: Encoder) -> Spread:
    """How the encoder scores a few messages against the memory that each needs, and against the others."""
    pairs = [line.split(" | ") for line in (WEIGHTS / "probes.txt").read_text("utf-8").splitlines()]
    messages, memories = zip(*pairs, strict=True)
    # Only the default encoder marks a query, and an endpoint is faster when it is asked for many texts at once.
    asked = list(map(encoder.encode_query, messages)) if encoder.is_tuned else encoder.encode(messages)
    cosines = np.stack(asked) @ np.stack(encoder.encode(memories)).T
    others = cosines[~np.eye(len(pairs), dtype=np.bool_)]
    return Spread(unrelated=others.mean(), deviation=others.std(), gap=cosines.diagonal().mean() - others.mean())
