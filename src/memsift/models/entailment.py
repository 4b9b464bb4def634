"""An entailment model, tuned for judging, that reads two statements together."""

from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from memsift.domain.errors import ModelError
from memsift.models.tokenizer import MOST_TOKENS
from memsift.models.transformer import Floats, open_graph
from memsift.text.normalize import simplify

START, SEPARATOR = 1, 2


def pair_tokens(tokenizer: SentencePieceProcessor, old: str, new: str) -> list[int]:
    return [START, *tokenizer.encode(simplify(old)), SEPARATOR, *tokenizer.encode(simplify(new)), SEPARATOR]


class Entailment:
    def __init__(self, folder: Path) -> None:
        try:
            self._session = open_graph(folder / "graph.onnx")
            self._tokenizer = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
            self._table = folder / "tokens.npy"
            mapped = np.load(self._table, mmap_mode="r")
            self._offset, self._width = mapped.offset, mapped.shape[1]
            with np.load(folder / "extras.npz") as extras:
                self._scales = extras["scales"]
        except Exception as error:  # onnxruntime's errors have no other common base class.
            raise ModelError(f"the model in {folder} is damaged; delete that folder to fetch it again") from error

    def logits(self, old: str, new: str) -> Floats | None:
        """The logits for same, both and replaces. None if the pair is too long: truncating could hide the change."""
        tokens = pair_tokens(self._tokenizer, old, new)
        if len(tokens) > MOST_TOKENS:
            return None
        return np.asarray(self._session.run(None, {"embedded": self._embed(tokens)[None]})[0][0], np.float32)

    def _embed(self, tokens: list[int]) -> Floats:
        # Read, not memory-mapped: the kernel maps nearby pages too, so most of the 190 MB would soon be resident.
        rows = np.empty((len(tokens), self._width), np.int8)
        with self._table.open("rb", buffering=0) as table:
            for token, row in zip(tokens, rows, strict=True):
                table.seek(self._offset + token * self._width)
                table.readinto(row)
        return np.asarray(rows * self._scales[tokens, None], np.float32)
