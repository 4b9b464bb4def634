"""Tuning the upper layers of the entailment model with low-rank changes, on one CPU core."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch.nn import functional
from tqdm import tqdm

from memsift.models.entailment import MOST_TOKENS, pair_tokens
from memsift.models.entailment_graph import TOKEN_TABLE, distance_tables, sentencepiece_model
from memsift.models.graph import Checkpoint
from training.judge_pairs import Pair

FROZEN, DEPTH, HEADS, RANK = 5, 12, 12, 16
BATCH = 16
PROJECTIONS = (
    *(f"attention.self.{side}_proj" for side in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)


class Tunable:
    """The same network as `entailment_graph`, in torch."""

    def __init__(self, folder: Path, adapter: dict[str, np.ndarray] | None = None) -> None:
        checkpoint = Checkpoint(folder)
        self.tokenizer = SentencePieceProcessor(model_proto=sentencepiece_model(folder / "tokenizer.json"))
        self._table = torch.tensor(checkpoint[TOKEN_TABLE]).half()
        self._distances = [[torch.tensor(t).float() for t in distance_tables(checkpoint, n)] for n in range(DEPTH)]
        layers = [f"deberta.encoder.layer.{number}" for number in range(DEPTH)]
        linear = [*(f"{layer}.{name}" for layer in layers for name in PROJECTIONS), "pooler.dense", "classifier"]
        norms = [f"{layer}.{part}.LayerNorm" for layer in layers for part in ("attention.output", "output")]
        self._linear = {name: [torch.tensor(p).float() for p in checkpoint.layer(name)] for name in linear}
        self._norms = {n: [*map(torch.tensor, checkpoint.layer(n))] for n in [*norms, "deberta.embeddings.LayerNorm"]}
        self.changes: dict[str, torch.Tensor] = {"classifier.shift": torch.zeros(3)}
        for name in linear[FROZEN * len(PROJECTIONS) :]:
            outputs, inputs = self._linear[name][0].shape
            self.changes[f"{name}.down"] = torch.randn(RANK, inputs) / inputs**0.5
            self.changes[f"{name}.up"] = torch.zeros(outputs, RANK)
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
        x = self._normalise(self._table[tokens].float(), "deberta.embeddings")
        for number in range(DEPTH):
            x = self._layer(x, padding, number)
        return (
            self._project(functional.gelu(self._project(x[:, 0], "pooler.dense")), "classifier")
            + self.changes["classifier.shift"]
        )

    def _layer(self, x: torch.Tensor, padding: torch.Tensor, number: int) -> torch.Tensor:
        layer, size = f"deberta.encoder.layer.{number}", x.shape[1]
        query, key, value = (
            self._project(x, f"{layer}.{name}").unflatten(2, (HEADS, -1)).transpose(1, 2) for name in PROJECTIONS[:3]
        )
        far_keys, far_queries = (t[..., MOST_TOKENS - size : MOST_TOKENS + size - 1] for t in self._distances[number])
        distances = (torch.arange(size)[:, None] - torch.arange(size) + size - 1).expand(len(x), HEADS, -1, -1)
        scores = query @ key.mT + torch.einsum("bhtf,hfd->bhtd", query, far_keys).gather(3, distances)
        scores = scores + torch.einsum("bhtf,hfd->bhdt", key, far_queries).gather(2, distances)
        attended = ((scores * (3 * query.shape[-1]) ** -0.5 + padding).softmax(-1) @ value).transpose(1, 2).flatten(2)
        if number == DEPTH - 1:
            x, attended = x[:, :1], attended[:, :1]
        x = self._normalise(x + self._project(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        widened = functional.gelu(self._project(x, f"{layer}.intermediate.dense"))
        return self._normalise(x + self._project(widened, f"{layer}.output.dense"), f"{layer}.output")

    def _project(self, x: torch.Tensor, name: str) -> torch.Tensor:
        rows = x.reshape(-1, x.shape[-1])
        y = functional.linear(rows, *self._linear[name])
        if f"{name}.up" in self.changes:
            y = y.addmm(rows @ self.changes[f"{name}.down"].T, self.changes[f"{name}.up"].T)
        return y.reshape(*x.shape[:-1], -1)

    def _normalise(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-1:], *self._norms[f"{name}.LayerNorm"], eps=1e-7)
