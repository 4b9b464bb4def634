"""How like a bank's own examples a text is, by the encoder."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from memsift.models.encoder import LocalEncoder
from memsift.models.transformer import Floats
from memsift.text.normalize import digest

REMEMBERED = 4000

# A bank's examples are the same on every call. They are known here by hash only.
_vectors: OrderedDict[str, Floats] = OrderedDict()
_lock = threading.Lock()


def likeness(texts: Sequence[str], examples: Sequence[str], encoder: LocalEncoder) -> Floats:
    """A row for each text and a column for each example. Neither may be empty."""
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
