"""Tune the encoder and write its adapter into the package: `python -m training.encoder`."""

import argparse
import os
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from memsift.models.cache import ANY_ENCODER, ModelCache
from memsift.models.checkpoint import Checkpoint
from memsift.models.encoder import WINDOW
from memsift.models.manifest import ENCODER
from memsift.models.tokenizer import Tokenizer, open_tokenizer
from memsift.settings import DEFAULT_ENCODER, Settings
from memsift.text.normalize import simplify
from training.muon import Muon
from training.networks import Layers, modernbert
from training.recall_banks import Bank, banks, varied

RANK, DROPOUT = 32, 0.1
SHARPNESS, MIDDLE = 16, 0.35
"""The log-odds that a memory helps are taught to be `SHARPNESS * (cosine - MIDDLE)`."""
AVERAGED = 0.99  # What is saved is a moving average of the weights.
PROJECTIONS = ("attn.Wqkv", "attn.Wo", "mlp.Wi", "mlp.Wo")


class TunableEncoder:
    """A ModernBERT with low-rank changes, which reads many texts at once."""

    def __init__(self, checkpoint: Checkpoint, tokenizer: Tokenizer) -> None:
        self._checkpoint, self._tokenizer = checkpoint, tokenizer
        self._depth, width = checkpoint.config["num_hidden_layers"], checkpoint.config["hidden_size"]
        self._table, self._window = torch.tensor(checkpoint.token_embeddings()), torch.tensor(checkpoint.window())
        self._layers = Layers(checkpoint, DROPOUT, row_multiple=64)
        self.tuned = self._layers.tuned
        self.tuned |= {"query": torch.zeros(width), "final_norm.shift": torch.zeros(width)}
        for number, name in product(range(self._depth), PROJECTIONS):
            self._layers.add_adapter(f"layers.{number}.{name}", RANK)

    def states(self, texts: Sequence[str], queries: int = 0) -> Tensor:
        """The first token's, of each text. The first few texts are queries."""
        marks = self._tokenizer
        ids = [[marks.start, *marks.encode(simplify(text))[:WINDOW], marks.end] for text in texts]
        lengths = torch.tensor(list(map(len, ids)))
        # Only attention works on padded rows. The rest works on the tokens alone, laid end to end.
        owner, place = (torch.arange(lengths.max()) < lengths[:, None]).nonzero(as_tuple=True)
        x = self._table[[token for each in ids for token in each]] + (owner < queries)[:, None] * self.tuned["query"]
        *_, last = modernbert(self._layers, partial(self._attend, lengths, place), x, self._depth, place == 0)
        return last

    def loss(self, bank: Bank) -> Tensor:
        queries = [message.request.in_context for message in bank.messages]
        with torch.autocast("cpu"):
            vectors = functional.normalize(self.states([*queries, *bank.texts], len(queries)))
        logits = SHARPNESS * (vectors[: len(queries)] @ vectors[len(queries) :].T - MIDDLE)
        rows = range(len(bank.texts))
        needs = torch.tensor([[row in message.needs for row in rows] for message in bank.messages])
        may = torch.tensor([[row in message.may for row in rows] for message in bank.messages])
        rivals = logits.masked_fill(needs | may, -1e4).logsumexp(1, keepdim=True)
        wanted = needs / needs.sum(1, keepdim=True).clamp(min=1) + 0.2 * may / may.sum(1, keepdim=True).clamp(min=1)
        # What is needed must be above zero and above the rest, which must be below zero.
        shortfall = functional.softplus(-logits) + functional.softplus(rivals - logits)
        return ((wanted * shortfall).sum() + functional.softplus(rivals).sum()) / len(queries)

    def _attend(self, lengths: Tensor, place: Tensor, query: Tensor, key: Tensor, value: Tensor, layer: int) -> Tensor:
        """Attention with rotary positions. Texts of like length are padded together."""
        heads = self._checkpoint.config["num_attention_heads"]
        sides = torch.stack([query, key, value], 1).float().unflatten(2, (heads, -1))
        cos, sin = (torch.from_numpy(each)[place, None, None] for each in self._checkpoint.rotations(layer))
        first, second = sides[:, :2].chunk(2, dim=-1)
        turned = torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)
        sides = torch.cat([turned, sides[:, 2:]], dim=1)
        attended, starts = torch.zeros(query.shape), lengths.cumsum(0) - lengths
        for group in lengths.argsort().tensor_split(3):
            places = torch.arange(size := lengths[group].max())
            held, rows = places < lengths[group, None], (starts[group, None] + places).clamp(max=len(sides) - 1)
            near = self._window[:size, :size] | (not self._checkpoint.is_local(layer))
            seen = (held[:, None, None] & near) | torch.eye(size, dtype=torch.bool)
            with torch.autocast("cpu", enabled=False):
                found = functional.scaled_dot_product_attention(*sides[rows].permute(2, 0, 3, 1, 4), seen)
            attended[rows[held]] = found.transpose(1, 2).flatten(2)[held]
        return attended


class EncoderTrainer:
    def __init__(self, network: TunableEncoder) -> None:
        self._network = network
        self._parameters = [values.requires_grad_() for values in network.tuned.values()]
        matrices, vectors = ([each for each in self._parameters if each.ndim == count] for count in (2, 1))
        self._optimisers = [Muon(matrices, 0), torch.optim.AdamW(vectors, 0, weight_decay=0)]
        self._average = {name: values.detach().clone() for name, values in network.tuned.items()}
        # A bank to a core is faster than every core on one bank.
        self._pool = ThreadPoolExecutor(os.cpu_count(), initializer=torch.set_num_threads, initargs=(1,))

    def fit(self, taught: list[Bank], first_rate: float, last_rate: float) -> None:
        for start in tqdm(range(0, len(taught), 2), mininterval=60):
            gradients = self._pool.map(self._gradients, taught[start : start + 2])
            for parameter, *each in zip(self._parameters, *gradients, strict=True):
                parameter.grad = sum(each)
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = first_rate + (last_rate - first_rate) * start / len(taught)
                optimiser.step()
            for name, values in self._average.items():
                values.lerp_(self._network.tuned[name].detach(), 1 - AVERAGED)

    def mean_loss(self, held_out: list[Bank]) -> float:
        return sum(self._pool.map(torch.no_grad()(lambda bank: self._network.loss(bank).item()), held_out)) / len(
            held_out
        )

    def save(self, path: Path) -> None:
        np.savez(path, **{name: values.half().numpy() for name, values in self._average.items()})

    def _gradients(self, bank: Bank) -> tuple[Tensor, ...]:
        return torch.autograd.grad(self._network.loss(bank), self._parameters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--out", type=Path, default=ENCODER.adapter)
    parser.add_argument("--rate", type=float, default=2e-3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    settings, chance = Settings.load(), random.Random(1)
    cache = ModelCache(settings.model_cache, settings.model_mirror)
    tokenizer = open_tokenizer(cache.converted(DEFAULT_ENCODER, ANY_ENCODER))
    network = TunableEncoder(Checkpoint(cache.checkpoint(DEFAULT_ENCODER, ENCODER)), tokenizer)
    taught, held_out = [*banks("recall", "train"), *banks("search", "train")], banks("recall", "tuning")

    # The published vectors lie in a narrow cone. With their mean taken away, unrelated texts have a cosine near zero.
    sample = [
        text for bank in taught for text in (chance.choice(bank.texts), chance.choice(bank.messages).request.words)
    ]
    network.tuned["final_norm.shift"] = -network.states(sample).mean(0)

    trainer = EncoderTrainer(network)
    for first_rate, last_rate in pairwise(np.linspace(args.rate, 0, args.passes + 1)):
        trainer.fit([varied(bank, chance) for bank in chance.sample(taught, len(taught))], first_rate, last_rate)
        trainer.save(args.out)
        print(f"\ntuning loss: {trainer.mean_loss(held_out):.3f}", flush=True)


if __name__ == "__main__":
    main()
