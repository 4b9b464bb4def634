"""Texts to vectors of length one: by the local model, or by an OpenAI-compatible endpoint."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

import httpx2
import numpy as np

from memsift.domain.errors import ModelError
from memsift.models.remote import Route
from memsift.models.transformer import POOL, Floats, Transformer, in_parallel
from memsift.text.normalize import digest, simplify
from memsift.text.sentences import pieces

WINDOW = 126  # The model was trained on 128 tokens, its start and end marks included.
MOST_BEGUN = 500


class Encoder(Hashable, Protocol):
    @property
    def name(self) -> str:
        """Differs between any two encoders whose vectors must not be compared."""

    def encode(self, texts: Sequence[str]) -> list[Floats]: ...


def unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)


class LocalEncoder:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.model = Transformer(folder)
        self._begun: dict[str, Future[Floats]] = {}

    def begin(self, texts: Sequence[str]) -> None:
        """Start on texts that will soon be asked for, so that the cores work while the caller writes."""
        if len(self._begun) > MOST_BEGUN:  # They were never asked for.
            self._begun.clear()
        for text in texts[:MOST_BEGUN]:
            if (name := digest(text)) not in self._begun:
                self._begun[name] = POOL.submit(self._encode_one, text)

    def encode(self, texts: Sequence[str]) -> list[Floats]:
        begun = [self._begun.pop(digest(text), None) for text in texts]
        rest = iter(in_parallel(self._encode_one, [text for text, each in zip(texts, begun, strict=True) if not each]))
        return [each.result() if each else next(rest) for each in begun]

    def _encode_one(self, text: str) -> Floats:
        # In one script, so that a sentence and its twin in the other have one vector.
        tokens = self.model.tokenize(simplify(text))
        windows = np.array_split(np.array(tokens, np.intp), max(1, -(-len(tokens) // WINDOW)))
        return unit(np.sum([self.model.states(w.tolist()).sum(axis=0) for w in windows], axis=0))


class RemoteEncoder:
    # Within every common server's limits: some take 10 inputs at a time, and some models 512 tokens of Chinese.
    INPUTS_AT_ONCE = 10
    LONGEST_INPUT = 480
    SECONDS = 20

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

    def _request(self, inputs: list[str]) -> list[Floats]:
        try:
            with self._route.post({"model": self._model, "input": inputs}) as reply:
                reply.read()
            if not reply.is_success:
                raise ModelError(f"the embedding endpoint answered {reply.status_code}")
            rows = {row["index"]: row["embedding"] for row in reply.json()["data"]}
            vectors = np.array([rows[number] for number in range(len(inputs))], np.float32)
            if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError("a row is empty, or holds what is no number")
        except httpx2.HTTPError as error:
            raise ModelError(f"cannot reach the embedding endpoint ({type(error).__name__})") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError("the embedding endpoint's reply is not a list of embeddings") from error
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise ModelError("the embedding endpoint now serves a model of another size")
        return list(map(unit, vectors))
