"""An entailment model, tuned for judging, that reads two statements together."""

from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from memsift.domain.errors import ModelError
from memsift.models.tokenizer import MOST_TOKENS, sentencepiece
from memsift.models.transformer import Floats, TokenTable, open_graph
from memsift.text.normalize import simplify

START, SEPARATOR = 1, 2


def pair_tokens(tokenizer: SentencePieceProcessor, old: str, new: str) -> list[int]:
    return [START, *tokenizer.encode(simplify(old)), SEPARATOR, *tokenizer.encode(simplify(new)), SEPARATOR]


class Entailment:
    def __init__(self, folder: Path) -> None:
        try:
            self._session = open_graph(folder / "graph.onnx")
            self._tokenizer, self._table = sentencepiece(folder), TokenTable(folder)
        except Exception as error:  # onnxruntime's errors have no other common base class.
            raise ModelError(f"the model in {folder} is damaged; delete that folder to fetch it again") from error

    def logits(self, old: str, new: str) -> Floats | None:
        """The logits for same, both and replaces. None if the pair is too long: truncating could hide the change."""
        tokens = pair_tokens(self._tokenizer, old, new)
        if len(tokens) > MOST_TOKENS:
            return None
        return np.asarray(self._session.run(None, {"embedded": self._table[tokens][None]})[0][0], np.float32)
