"""Tuning the upper layers of the entailment model with low-rank changes, on one CPU core."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch.nn import functional
from tqdm import tqdm

from memsift.models.checkpoint import Checkpoint
from memsift.models.entailment import pair_tokens
from memsift.models.tokenizer import MOST_TOKENS, sentencepiece_model
from training.judge_pairs import Pair
from training.networks import DEBERTA_DEPTH, SIDES, Layers, entailment

FROZEN, RANK = 5, 16
BATCH = 16
PROJECTIONS = (
    *(f"attention.self.{side}_proj" for side in SIDES),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)


class Tunable:
    """The entailment model with low-rank changes, which reads many pairs at once."""

    def __init__(self, folder: Path, adapter: dict[str, np.ndarray] | None = None) -> None:
        checkpoint = Checkpoint(folder)
        self.tokenizer = SentencePieceProcessor(model_proto=sentencepiece_model(folder / "tokenizer.json"))
        self._table = torch.tensor(checkpoint.token_embeddings()).half()
        self._layers = Layers(checkpoint)
        self.changes = self._layers.tuned
        self.changes["classifier.shift"] = torch.zeros(3)
        upper = [f"deberta.encoder.layer.{number}" for number in range(FROZEN, DEBERTA_DEPTH)]
        for name in [*(f"{layer}.{name}" for layer in upper for name in PROJECTIONS), "pooler.dense", "classifier"]:
            self._layers.add_adapter(name, RANK)
        self.changes |= {name: torch.tensor(values).float() for name, values in (adapter or {}).items()}

    def adapter(self) -> dict[str, np.ndarray]:
        return {name: values.detach().half().numpy() for name, values in self.changes.items()}

    def fit(self, pairs: Sequence[Pair], rate: float, chance: random.Random) -> None:
        """One pass over the pairs."""
        batches = list(self._batches(chance.sample(pairs, len(pairs))))
        chance.shuffle(batches)
        changes = [values.requires_grad_() for values in self.changes.values()]
        optimiser = torch.optim.AdamW(changes, rate, betas=(0.9, 0.98), fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / 25, 1 - n / len(batches)))
        for batch in tqdm(batches, mininterval=30):
            labels = torch.tensor([pair.label for pair in batch])
            loss = functional.cross_entropy(self._forward(batch), labels, label_smoothing=0.02, reduction="sum")
            optimiser.zero_grad()
            (loss / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(changes, 1.0)
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        rows = {
            pair: row for batch in self._batches(pairs) for pair, row in zip(batch, self._forward(batch), strict=True)
        }
        return torch.stack([rows[pair] for pair in pairs]).numpy()

    def _tokens(self, pair: Pair) -> list[int]:
        return pair_tokens(self.tokenizer, pair.old, pair.new)[:MOST_TOKENS]

    def _batches(self, pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
        """Pairs of nearly one length, so that little is spent on padding."""
        ordered = sorted(pairs, key=lambda pair: len(self._tokens(pair)))
        return (ordered[at : at + BATCH] for at in range(0, len(ordered), BATCH))

    def _forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(self._tokens(pair)) for pair in batch], True)
        padding = torch.where(tokens == 0, -1e4, 0.0)[:, None, None]
        return entailment(self._layers, self._table[tokens].float(), padding)
