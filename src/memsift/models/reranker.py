"""A cross-encoder that reads a query and a text together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memsift.models.tokenizer import END
from memsift.models.transformer import Floats, Transformer, in_parallel
from memsift.text.normalize import simplify

QUERY_TOKENS, TEXT_TOKENS = 64, 160


class Reranker:
    def __init__(self, folder: Path) -> None:
        self._model = Transformer(folder)

    def logits(self, query: str, texts: Sequence[str]) -> Floats:
        """How well each text answers the query, as log-odds."""
        model, head = self._model, self._model.extras
        asked = model.tokenize(simplify(query))[:QUERY_TOKENS]

        def score(text: str) -> float:
            states = model.states([*asked, END, END, *model.tokenize(simplify(text))[:TEXT_TOKENS]])
            hidden = np.tanh(head["classifier.dense.weight"] @ states[0] + head["classifier.dense.bias"])
            return float((head["classifier.out_proj.weight"] @ hidden + head["classifier.out_proj.bias"])[0])

        return np.array(in_parallel(score, texts), np.float32)
