"""An entailment model, tuned for judging, that reads two statements together."""

from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from memsift.domain.errors import ModelError
from memsift.models.cache import Recipe
from memsift.models.transformer import Floats, open_graph
from memsift.text.normalize import simplify

MOST_TOKENS = 128  # Up to this length, each relative distance has its own bucket, which keeps the graph simple.
START, SEPARATOR = 1, 2

DEBERTA = Recipe(
    "memsift.models.entailment_graph",
    ("config.json", "tokenizer.json", "model.safetensors"),
    adapter=Path(__file__).with_name("weights") / "judge_adapter.npz",
)


def pair_tokens(tokenizer: SentencePieceProcessor, old: str, new: str) -> list[int]:
    return [START, *tokenizer.encode(simplify(old)), SEPARATOR, *tokenizer.encode(simplify(new)), SEPARATOR]


class Entailment:
    def __init__(self, folder: Path) -> None:
        try:
            self._session = open_graph(folder / "graph.onnx")
            self._tokenizer = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
            self._table = folder / "tokens.int8"
            self._scales = np.load(folder / "scales.npy")
        except Exception as error:  # onnxruntime's errors have no other common base class.
            raise ModelError(f"the model in {folder} is damaged; delete that folder to fetch it again") from error
        embedded, _, distances = self._session.get_inputs()
        self._width, self._heads = embedded.shape[1], distances.shape[0]

    def logits(self, old: str, new: str) -> Floats | None:
        """The logits for same, both and replaces. None if the pair is too long: truncating could hide the change."""
        tokens = pair_tokens(self._tokenizer, old, new)
        size = len(tokens)
        if size > MOST_TOKENS:
            return None
        places = np.arange(size, dtype=np.int64)
        inputs = {
            "embedded": self._embed(tokens),
            "reach": np.arange(MOST_TOKENS - size, MOST_TOKENS + size - 1, dtype=np.int64),
            "distances": np.tile(places[:, None] - places + size - 1, (self._heads, 1, 1)),
        }
        return np.asarray(self._session.run(None, inputs)[0][0], np.float32)

    def _embed(self, tokens: list[int]) -> Floats:
        # Read, not memory-mapped: the kernel maps nearby pages too, so most of the 190 MB would soon be resident.
        rows = np.empty((len(tokens), self._width), np.int8)
        with self._table.open("rb", buffering=0) as table:
            for token, row in zip(tokens, rows, strict=True):
                table.seek(token * self._width)
                table.readinto(row)
        return np.asarray(rows * self._scales[tokens, None], np.float32)
