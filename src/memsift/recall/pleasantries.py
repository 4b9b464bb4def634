"""A greeting, a thank-you or a go-ahead asks nothing of memory, though its vector is fairly near every short text."""

from functools import lru_cache

import numpy as np

from memsift.domain.errors import ModelError
from memsift.models.encoder import Encoder
from memsift.models.registry import Models, Vector
from memsift.models.transformer import Floats

NEAR = 0.65

_EXAMPLES = (
    *("OK.", "Yes, please.", "No.", "Thank you.", "Hello!", "Good morning.", "Good night, bye.", "Carry on."),
    *("Tell me more.", "That's fine by me.", "Great, well done.", "Haha.", "Wait a moment.", "Never mind."),
    *("Are you there?", "好的。", "谢谢。", "继续。", "你好。", "嗯，知道了。"),
)


def pleasantness(vector: Vector | None, models: Models) -> float:
    """The cosine to the nearest example, or 0 if none is near."""
    encoder = models.encoder.get(wait=0)
    if vector is None or encoder is None or vector.encoder != encoder.name:
        return 0
    try:
        cosine = float((_examples(encoder) @ vector.values).max())
    except ModelError:
        return 0
    return cosine if cosine >= NEAR else 0


@lru_cache(maxsize=1)
def _examples(encoder: Encoder) -> Floats:
    return np.stack(encoder.encode(_EXAMPLES))
