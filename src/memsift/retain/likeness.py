"""How like a bank's own examples a text is: by the encoder, or by shared n-grams when there is none."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from memsift.models.encoder import LocalEncoder, unit
from memsift.models.ngrams import buckets, grams
from memsift.models.transformer import Floats
from memsift.text.normalize import digest

REMEMBERED = 4000
GRAM_WIDTH = 2048
GRAM_GAIN = 1.6  # N-grams overlap far less than meanings do. This lets the same thresholds serve both.

# A bank's examples are the same on every call. They are known here by hash only.
_vectors: OrderedDict[str, Floats] = OrderedDict()
_lock = threading.Lock()


def likeness(texts: Sequence[str], examples: Sequence[str], encoder: LocalEncoder | None) -> Floats:
    """A row for each text and a column for each example. Neither may be empty."""
    if encoder is None:
        overlap = np.stack([_gram_vector(text) for text in texts]) @ np.stack([_gram_vector(e) for e in examples]).T
        return np.asarray(np.minimum(GRAM_GAIN * overlap, 1), np.float32)
    return np.asarray(np.stack(encoder.encode(texts)) @ _example_vectors(examples, encoder).T, np.float32)


def _example_vectors(examples: Sequence[str], encoder: LocalEncoder) -> Floats:
    keys = [digest(f"{encoder.name} {example}") for example in examples]
    with _lock:
        known = {key: _vectors[key] for key in keys if key in _vectors}
    missing = {key: example for key, example in zip(keys, examples, strict=True) if key not in known}
    known.update(zip(missing, encoder.encode(list(missing.values())), strict=True))
    with _lock:
        _vectors.update(known)
        while len(_vectors) > REMEMBERED:
            _vectors.popitem(last=False)
    return np.stack([known[key] for key in keys])


def _gram_vector(text: str) -> Floats:
    rows = buckets([gram for gram in grams(text) if "^" not in gram and "$" not in gram])
    return unit(np.minimum(np.bincount(rows % GRAM_WIDTH, minlength=GRAM_WIDTH), 1).astype(np.float32))
