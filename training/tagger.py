"""Tune a tagger and write its weights into the package: `python -m training.tagger small`, or `large`."""

import argparse
import os
import random
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from memsift.models.cache import BERT, ModelCache
from memsift.models.checkpoint import Checkpoint
from memsift.models.manifest import DEBERTA, EXTRACTOR, LARGE_TAGGER, MANIFEST, base_model
from memsift.models.tagger import COMMON, FEATURES, KEPT, LABELS, MARKS, OUTPUTS
from memsift.models.tokenizer import UNKNOWN as UNKNOWN_TOKEN
from memsift.models.tokenizer import Tokenizer, open_tokenizer
from memsift.settings import Settings
from training.muon import Muon
from training.networks import SIDES, Layers, large_tagger, tagger
from training.sessions import Message
from training.tagger_examples import UNKNOWN, Row, from_session, from_statements, from_turns, labelled_sessions
from training.tagger_mixing import listed, mixed
from training.tagger_statements import sampled, written

RANK = 32
MIXED, LISTED = 4000, 160  # Messages in each pass.
TERSE_SHARE, STATEMENT_SHARE = 0.25, 0.4  # What each pass draws. It reads all of the wordy sessions.
BATCH_TOKENS, BATCHES_A_STEP = 500, 4
HIDDEN, DROPOUT = 0.03, 0.1
AVERAGED = 0.99  # What is saved is a moving average of the weights, which is less often sure and wrong.
SHRUNK = 0.75  # The large tagger does better on real sessions with its changes scaled down (Wortsman et al. 2022).
_KEPT = torch.tensor([label in KEPT for label in LABELS])


class TunableTagger:
    """The tagger, with low-rank changes to its upper layers, which reads many messages at once."""

    def __init__(
        self, checkpoint: Checkpoint, tokenizer: Tokenizer, weights: dict[str, np.ndarray], dtype: torch.dtype
    ) -> None:
        self._tokenizer, self._dtype, self._heads = tokenizer, dtype, checkpoint.config["num_attention_heads"]
        self._is_large, width = checkpoint.config["model_type"] == "deberta-v2", checkpoint.config["hidden_size"]
        self._table = torch.tensor(checkpoint.token_embeddings(), dtype=dtype)
        self._positions = torch.tensor(checkpoint.positions(), dtype=dtype)
        self._layers = Layers(checkpoint, DROPOUT, row_multiple=32, dtype=dtype)
        self.tuned = self._layers.tuned
        self.tuned |= {
            "features": torch.randn(FEATURES, width) * 0.1,
            "head.weight": torch.randn(OUTPUTS, width) * 0.02,
            "head.bias": torch.zeros(OUTPUTS),
        }
        prefix, suffix, depth = (
            ("deberta.", "_proj", MANIFEST.large_layers) if self._is_large else ("", "", MANIFEST.layers)
        )
        names = [f"attention.self.{side}{suffix}" for side in SIDES]
        names += ["attention.output.dense", "intermediate.dense", "output.dense"]
        for number, name in product(range(MANIFEST.frozen_layers, depth), names):
            self._layers.add_adapter(f"{prefix}encoder.layer.{number}.{name}", RANK)
        self.tuned |= {name: torch.tensor(values).float() for name, values in weights.items()}
        self.parameters = [values.requires_grad_() for values in self.tuned.values()]

    def losses(self, batch: Sequence[Row]) -> Tensor:
        """Each row's."""

        def joined(name: str) -> Tensor:
            return torch.from_numpy(np.concatenate([getattr(row, name) for row in batch]))

        labels, topics, marks = self.logits(batch).tensor_split([len(LABELS), OUTPUTS - len(MARKS)], dim=1)
        chances, allowed, wanted = labels.log_softmax(1), joined("allowed"), joined("marks")
        # Keeping or not matters more than the label, so that error counts twice.
        same_side = torch.where(_KEPT, (allowed & _KEPT).any(1, keepdim=True), (allowed & ~_KEPT).any(1, keepdim=True))
        total = -sum(chances.masked_fill(~right, -1e4).logsumexp(1) for right in (allowed, same_side))
        total = total + 0.5 * functional.cross_entropy(topics, joined("topics"), ignore_index=UNKNOWN, reduction="none")
        wrong = functional.binary_cross_entropy_with_logits(marks, wanted.clamp(min=0), reduction="none")
        total = (total + (wrong * (wanted != UNKNOWN)) @ torch.tensor([1.5, 1.0, 0.5, 0.7])) * joined("weights")
        return torch.stack([each.sum() for each in total.split([len(row.weights) for row in batch])])

    def logits(self, batch: Sequence[Row]) -> Tensor:
        """A row for each labelled token of the batch."""
        texts = [torch.tensor([self._tokenizer.start, *row.ids, self._tokenizer.end]) for row in batch]
        ids, is_text = pad_sequence(texts, True), pad_sequence([torch.ones_like(each) for each in texts], True) > 0
        padding = torch.where(is_text, 0, -1e4).to(self._dtype)[:, None, None]
        features = pad_sequence([torch.from_numpy(row.features) for row in batch], True)
        # A word is sometimes hidden, so that no answer rests on one word alone.
        is_hidden = (torch.rand(ids.shape) < HIDDEN * torch.is_grad_enabled()) & (ids > COMMON)
        x = self._table[ids.masked_fill(is_hidden, UNKNOWN_TOKEN)] + self._positions[: ids.shape[1]]
        own = torch.zeros_like(ids, dtype=torch.bool)
        for number, row in enumerate(batch):
            own[number, len(row.ids) + 1 - len(row.weights) : len(row.ids) + 1] = True

        def attend(query: Tensor, key: Tensor, value: Tensor, layer: int) -> Tensor:
            sides = (side.unflatten(2, (self._heads, -1)).transpose(1, 2) for side in (query, key, value))
            return functional.scaled_dot_product_attention(*sides, padding).transpose(1, 2).flatten(2)

        with torch.autocast("cpu", enabled=self._dtype == torch.bfloat16):
            if self._is_large:
                return large_tagger(self._layers, x, features, padding, own)[-1].float()
            return tagger(self._layers, attend, x, features, own)[-1].float()


def batched(rows: list[Row], chance: random.Random) -> list[list[Row]]:
    """Rows of nearly one length, so that little is spent on padding."""
    batches: list[list[Row]] = [[]]
    for row in sorted(chance.sample(rows, len(rows)), key=lambda row: len(row.ids) // 3):
        if (len(batches[-1]) + 1) * len(row.ids) > BATCH_TOKENS:
            batches.append([])
        batches[-1].append(row)
    return chance.sample(batches, len(batches))


class TaggerTrainer:
    def __init__(self, network: TunableTagger, chance: random.Random) -> None:
        self._network, self._chance = network, chance
        changes = [values for name, values in network.tuned.items() if name.endswith((".up", ".down"))]
        rest = [network.tuned[name] for name in ("features", "head.weight", "head.bias")]
        self._optimisers = [Muon(changes, 0), torch.optim.AdamW(rest, 0)]
        self.average = {name: values.detach().clone() for name, values in network.tuned.items()}
        # A batch to a core is faster than every core on one batch.
        self._pool = ThreadPoolExecutor(os.cpu_count(), initializer=torch.set_num_threads, initargs=(1,))

    def fit(self, rows: list[Row], first_rate: float, last_rate: float) -> None:
        batches, parameters = batched(rows, self._chance), self._network.parameters
        for start in tqdm(range(0, len(batches), BATCHES_A_STEP), mininterval=60):
            gradients = self._pool.map(self._gradients, batches[start : start + BATCHES_A_STEP])
            for parameter, *each in zip(parameters, *gradients, strict=True):
                parameter.grad = sum(each)
            torch.nn.utils.clip_grad_norm_(parameters, 2.0)
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = first_rate + (last_rate - first_rate) * start / len(batches)
                optimiser.step()
            for name, values in self.average.items():
                values.lerp_(self._network.tuned[name].detach(), 1 - AVERAGED)

    def save(self, path: Path, scale: float = 1) -> None:
        scaled = {name: values * (scale if name.endswith(".up") else 1) for name, values in self.average.items()}
        np.savez(path, **{name: values.half().numpy() for name, values in scaled.items()})

    def mean_loss(self, rows: list[Row]) -> float:
        total = torch.no_grad()(lambda batch: self._network.losses(batch).sum().item())
        return sum(self._pool.map(total, batched(rows, self._chance))) / len(rows)

    def _gradients(self, batch: list[Row]) -> tuple[Tensor, ...]:
        return torch.autograd.grad(self._network.losses(batch).sum() / 32, self._network.parameters)


def from_sessions(tokenizer: Tokenizer, sessions: Iterable[list[Message]], chance: random.Random) -> list[Row]:
    return [row for session in sessions for row in from_session(tokenizer, session, chance)]


def one_pass(tokenizer: Tokenizer, chance: random.Random, *, notes: bool) -> list[Row]:
    """A different sample at each call. The wordy sessions count for more, since they are more like real ones."""
    wordy, terse = labelled_sessions("train", "wordy/*"), labelled_sessions("train", "*")
    drawn = [*wordy, *chance.sample(terse, int(TERSE_SHARE * len(terse)))]
    made = [*mixed(drawn, MIXED, chance), *listed([*wordy, *terse], LISTED, chance)]
    statements = (each for each in sampled([*wordy, *drawn], chance) if chance.random() < STATEMENT_SHARE)
    return [
        *from_sessions(tokenizer, [*drawn, *made], chance),
        *from_turns(tokenizer, chance, notes=notes),
        *from_statements(tokenizer, statements),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=("small", "large"))
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--out", type=Path, help="default: the package's")
    parser.add_argument("--rate", type=float, default=2e-3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bfloat16", action="store_true", help="faster where the processor has it, else far slower")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    settings, chance = Settings.load(), random.Random(args.seed)
    cache, is_small = ModelCache(settings.model_cache, settings.model_mirror), args.size == "small"
    name, base, tuned = (
        (base_model(settings), BERT, EXTRACTOR) if is_small else (settings.entailment, DEBERTA, LARGE_TAGGER)
    )
    tokenizer, weights = open_tokenizer(cache.converted(name, base)), dict(np.load(args.start)) if args.start else {}
    dtype = torch.bfloat16 if args.bfloat16 else torch.float32
    trainer = TaggerTrainer(TunableTagger(Checkpoint(cache.checkpoint(name, base)), tokenizer, weights, dtype), chance)
    held_out = from_sessions(tokenizer, labelled_sessions("tuning", "wordy/*"), chance)
    for first_rate, last_rate in pairwise(np.linspace(args.rate, 0, args.passes + 1)):
        trainer.fit(one_pass(tokenizer, chance, notes=is_small), first_rate, last_rate)
        trainer.save(args.out or tuned.adapter, 1 if is_small or last_rate else SHRUNK)
        losses = map(trainer.mean_loss, (held_out, [*from_statements(tokenizer, written("tuning"))]))
        print("\ntuning loss: {:.3f} on sessions, {:.3f} on statements".format(*losses), flush=True)


if __name__ == "__main__":
    main()
