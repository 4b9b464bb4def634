"""Train the gate's classifiers and write their weights into the package: `python -m training.gate`."""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import OneCycleLR

from memsift import inference
from memsift.models.gate import ENCODER, LAYERS, token_places, token_states
from memsift.models.ngrams import hashed
from memsift.models.registry import Models
from memsift.models.sentence import KEPT, LABELS, TOPICS
from memsift.models.transformer import Transformer
from memsift.settings import Settings
from memsift.text.normalize import digest
from training import turns
from training.gate_network import STATE, Network, Words
from training.muon import Muon
from training.turns import Example
from training.turns_frames import framed

WEIGHTS = Path(inference.__file__).parent / "weights"
SEED = 7
BATCH = 64
UNKNOWN = -1


@dataclass(frozen=True, slots=True)
class Row:
    example: Example
    states: Tensor
    before: Tensor
    marks: Tensor
    grams: Tensor
    grams_alone: Tensor


class States:
    """The encoder's output for each text, kept on disk between runs."""

    def __init__(self, model: Transformer, folder: Path) -> None:
        self.model = model
        self._folder = folder / f"{ENCODER}-{'-'.join(map(str, LAYERS))}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def __getitem__(self, text: str) -> Tensor:
        path = self._folder / f"{digest(text)}.npy"
        if not path.exists():
            np.save(path, token_states(text, self.model).astype(np.float16))
        return torch.from_numpy(np.load(path))

    def row(self, example: Example) -> Row:
        states = self[example.text]
        before = self[example.before].mean(0) if example.before else states.new_zeros(STATE)
        grams = [torch.from_numpy(hashed(one.sentence)) for one in (example, replace(example, before=""))]
        return Row(example, states, before, self._marks(example, len(states)), *grams)

    def _marks(self, example: Example, length: int) -> Tensor:
        """For each row of states, whether it is filler and whether a second statement starts there."""
        marks = torch.full((length, 2), float(UNKNOWN))
        marks[1:-1, 0] = 0 if example.core else UNKNOWN
        marks[1:-1, 1] = 0 if example.seam is not None else UNKNOWN
        start, end = example.core or (0, len(example.text))
        if example.seam or (start, end) != (0, len(example.text)):
            for count, place in token_places(example.text, self.model).items():
                if place <= start:
                    marks[1 : count + 1, 0] = 1
                if place >= end:
                    marks[count + 1 : -1, 0] = 1
                if place == example.seam:
                    marks[count + 1 : count + 2, 1] = 1
        return marks


def training_groups() -> list[list[Example]]:
    """An epoch sees one example of each group. Most groups are a sentence and its variant."""
    conversations = turns.conversations("train")
    written = [example for conversation in conversations for example in conversation]
    paired = list(turns.paired_statements(conversations))
    groups = [
        *([example, turns.restyled(example)] for example in written),
        *([example] for example in (*turns.run_ons(conversations), *framed())),
        # In threes, since all of them in each epoch would tilt the gate towards keeping everything.
        *(paired[at : at + 3] for at in range(0, len(paired), 3)),
    ]
    # What is true for some days is rare, and reads much like what is true from now on.
    return groups + [group for group in groups if group[0].labels == ("now",)]


def loss(logits: Tensor, examples: list[Example]) -> Tensor:
    chances = logits[:, : len(LABELS)].log_softmax(1)
    allowed = torch.tensor([[label in example.labels for label in LABELS] for example in examples])
    keeps = torch.tensor([label in KEPT for label in LABELS])
    same_side = keeps == (allowed & keeps).any(1, keepdim=True)
    # Keeping or not matters more than the label, so that error counts twice.
    total = -sum(chances.masked_fill(~right, -1e4).logsumexp(1).mean() for right in (allowed, same_side))
    topics = torch.tensor([TOPICS.index(example.topic) if example.topic else UNKNOWN for example in examples])
    wrong_topic = functional.cross_entropy(logits[:, len(LABELS) : -1], topics, ignore_index=UNKNOWN, reduction="sum")
    leans = torch.tensor([float(UNKNOWN if example.leans is None else example.leans) for example in examples])
    return total - 0.02 * chances.mean() + (0.5 * wrong_topic + _binary_loss(logits[:, -1], leans)) / len(examples)


def _binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known = targets != UNKNOWN
    return functional.binary_cross_entropy_with_logits(logits[known], targets[known], reduction="sum")


def network_loss(network: nn.Module, rows: list[Row], alone: list[bool]) -> Tensor:
    states = pad_sequence([row.states for row in rows], batch_first=True)
    present = torch.arange(states.shape[1]) < torch.tensor([len(row.states) for row in rows])[:, None]
    setting = torch.tensor([row.example.sentence.setting for row in rows])
    before = torch.stack([row.before for row in rows]) * ~torch.tensor(alone)[:, None]
    logits, marks = network(states.float(), present, setting, before.float())
    targets = pad_sequence([row.marks for row in rows], batch_first=True, padding_value=UNKNOWN)
    return loss(logits, [row.example for row in rows]) + _binary_loss(marks, targets) / len(rows)


def words_loss(words: nn.Module, rows: list[Row], alone: list[bool]) -> Tensor:
    grams = [row.grams_alone if without else row.grams for row, without in zip(rows, alone, strict=True)]
    return loss(words(grams), [row.example for row in rows])


def fit(
    module: nn.Module,
    cost: Callable[[nn.Module, list[Row], list[bool]], Tensor],
    groups: list[list[Row]],
    optimisers: list[Optimizer],
    epochs: int,
) -> nn.Module:
    steps = epochs * -(-len(groups) // BATCH)
    schedules = [OneCycleLR(one, one.defaults["lr"], steps, pct_start=0.1, cycle_momentum=False) for one in optimisers]
    for _ in range(epochs):
        for rows in _batches([random.choice(group) for group in groups]):
            alone = [random.random() < _chance_alone(row.example) for row in rows]
            module.zero_grad()
            cost(module, rows, alone).backward()
            for stepper in (*optimisers, *schedules):
                stepper.step()
    return module


def fit_words(groups: list[list[Row]]) -> nn.Module:
    words = Words()
    return fit(words, words_loss, groups, [AdamW(words.parameters(), 0.04, weight_decay=0.005, fused=True)], epochs=8)


def fit_network(groups: list[list[Row]], epochs: int) -> nn.Module:
    network = Network()
    # Muon trains the large matrices in fewer epochs than AdamW does.
    large = [layer.weight for layer in (network.narrow, *network.mix, network.pooled)]
    rest = [weight for weight in network.parameters() if all(weight is not other for other in large)]
    optimisers = [Muon(large, 2e-3), AdamW(rest, 2e-3, weight_decay=0.1, fused=True)]
    return fit(network, network_loss, groups, optimisers, epochs)


def _chance_alone(example: Example) -> float:
    """A passage often arrives with nothing before it, though a step of work seldom does and a leaning one never."""
    return 0 if example.leans else 0.15 if example.labels == ("try",) else 0.4


def _batches(rows: list[Row]) -> Iterator[list[Row]]:
    """Of similar lengths, to save padding."""
    rows.sort(key=lambda row: len(row.states) + 6 * random.random())
    starts = range(0, len(rows), BATCH)
    return (rows[at : at + BATCH] for at in random.sample(starts, len(starts)))


def save(module: nn.Module, name: str) -> None:
    arrays = {}
    for key, tensor in module.state_dict().items():
        values = tensor.numpy()
        if values.ndim == 2:
            scale = np.maximum(np.abs(values).max(axis=1, keepdims=True) / 127, 1e-4).astype(np.float16)
            arrays[f"{key}:scale"], values = scale, np.round(values / scale).clip(-127, 127).astype(np.int8)
        arrays[key] = values
    # A running server may read the file at any moment.
    fresh = WEIGHTS / f"{name}.new.npz"
    np.savez_compressed(fresh, **arrays)
    fresh.replace(WEIGHTS / f"{name}.npz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=3, help="how many networks vote")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "memsift-gate")
    options = parser.parse_args()
    random.seed(SEED)
    torch.manual_seed(SEED)
    torch.set_num_threads(1)

    encoder = Models(Settings.load(encoder=f"sentence-transformers/{ENCODER}")).local.get()
    if encoder is None:
        raise SystemExit("the encoder could not be loaded")
    states = States(encoder.model, options.cache)
    groups = [[states.row(example) for example in group] for group in training_groups()]
    print(f"{len(groups)} examples an epoch, out of {sum(map(len, groups))}", flush=True)

    words = fit_words(groups)
    networks = nn.ModuleList(fit_network(groups, options.epochs) for _ in range(options.networks))
    save(words, "gate-words")
    save(networks, "gate")


if __name__ == "__main__":
    main()
