"""Train the network that judges secret-shaped values, and write it into the package: `python -m training.secrets`."""

import random
import re
import string
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.masking import Case, read_cases
from memsift.text.secrets import LIKELY, LIKELY_IF_ANNOUNCED, MASK, proposals
from memsift.text.secrets.classifier import BUCKETS, POOLS, WEIGHTS, inputs
from memsift.text.secrets.cues import fold
from training import sessions

FOLDER = Path(__file__).with_name("data") / "secrets"
WIDTH, HIDDEN, BATCH, PASSES, VARIANTS = 24, 96, 64, 5, 6
_ALPHABETS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)


class Network(nn.Module):
    def __init__(self, facts: int) -> None:
        super().__init__()
        self.grams = nn.Parameter(torch.randn(BUCKETS, WIDTH) * 0.02)
        self.hidden, self.out = nn.Linear(len(POOLS) * WIDTH + facts, HIDDEN), nn.Linear(HIDDEN, 1)

    def forward(self, grams: Tensor, facts: Tensor) -> Tensor:
        kept = (torch.rand(grams.shape) > 0.1 * self.training).float()
        rows = functional.embedding_bag(
            grams.flatten(0, 1), self.grams, mode="sum", per_sample_weights=kept.flatten(0, 1)
        )
        characters = rows.unflatten(0, grams.shape[:2])
        pooled = torch.cat([characters[:, start:end].max(1).values for start, end in POOLS], 1)
        joined = torch.cat([functional.dropout(pooled, 0.2, self.training), facts], 1)
        return self.out(self.hidden(joined).relu())[:, 0]


def scrambled(value: str, chance: random.Random) -> str:
    """Other characters of the same classes."""
    return "".join(next((chance.choice(each) for each in _ALPHABETS if letter in each), letter) for letter in value)


def varied(case: Case, others: list[Case], values: list[str], chance: random.Random) -> Case:
    """With other secrets in the same places, and sometimes among other lines or after other turns."""
    text, spans, at = "", [], 0
    harmless = [each for each in chance.sample(others, 8) if not each.secrets]
    if harmless and not case.earlier and chance.random() < 0.25:
        text = harmless[0].text + chance.choice(["\n", "\n\n", ". "])
    for start, end in case.secrets:
        value = case.text[start:end]
        if chance.random() < 0.5 and not re.fullmatch(r"[\d #*-]+|.* .*", value):
            value = chance.choice(values)
        value = scrambled(value, chance) if chance.random() < 0.3 and " " not in value else value
        text += case.text[at:start]
        spans.append((len(text), len(text) + len(value)))
        text, at = text + value, end
    earlier = case.earlier or ([each.text for each in harmless[1:3]] if chance.random() < 0.3 else [])
    if case.earlier_secrets and chance.random() < 0.5:  # Stored turns are masked.
        earlier = [re.sub("|".join(map(re.escape, case.earlier_secrets)), MASK, each) for each in earlier]
    return Case(text + case.text[at:], spans, earlier)


def from_sessions() -> Iterator[Case]:
    """Ordinary talk. The few messages in which the rules see a secret are left out, since none is labelled."""
    for session in (session for path in sorted(sessions.FOLDER.glob("*.txt")) for session in sessions.read(path)):
        for at, message in enumerate(session):
            earlier = [each.text for each in session[max(at - 3, 0) : at]] if message.role == "user" else []
            exact, doubtful = proposals(fold(message.text), [fold(each) for each in earlier])
            if doubtful and not exact and not any(doubtful.values()):
                yield Case(message.text, [], earlier)


def tensors(cases: list[Case]) -> list[Tensor]:
    """The inputs of each value to judge, and whether it is a secret."""
    rows = []
    for case in cases:
        text, earlier = fold(case.text), [fold(each) for each in case.earlier]
        if doubtful := proposals(text, earlier)[1]:
            grams, facts = inputs(text, list(doubtful), list(doubtful.values()), "\2".join(earlier))
            wanted = [any(a - 1 <= start and end <= b + 1 for a, b in case.secrets) for start, end in doubtful]
            rows.append((grams.astype(np.int16), facts, np.array(wanted, np.float32)))
    return [torch.from_numpy(np.concatenate(each)) for each in zip(*rows, strict=True)]


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    chance = random.Random(1)
    cases = [case for path in sorted(FOLDER.glob("*.txt")) for case in read_cases(path)]
    held_out = [case for case in cases if zlib.crc32(case.text.encode()) % 10 == 0]
    taught = [case for case in cases if zlib.crc32(case.text.encode()) % 10]
    values = [
        value
        for case in taught
        for start, end in case.secrets
        if re.fullmatch(r"(?=.*\D)\S{6,}", value := case.text[start:end])
    ]
    variants = [varied(case, taught, values, chance) for case in taught for _ in range(VARIANTS)]
    (grams, facts, wanted), tuning = tensors([*taught, *variants, *from_sessions()]), tensors(held_out)
    network = Network(facts.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=PASSES * -(-len(wanted) // BATCH))
    for _ in range(PASSES):
        for rows in torch.randperm(len(wanted)).split(BATCH):
            optimiser.zero_grad()
            functional.binary_cross_entropy_with_logits(
                network.train()(grams[rows].long(), facts[rows]), wanted[rows]
            ).backward()
            optimiser.step()
            schedule.step()
        chances = network.eval()(tuning[0].long(), tuning[1]).sigmoid()
        masked = chances >= torch.where(tuning[1][:, 0] > 0, LIKELY_IF_ANNOUNCED, LIKELY)
        shares = (masked[tuning[2] == side].float().mean() for side in (1, 0))
        print("masked: {:.3f} of the secrets, {:.3f} of the other values".format(*shares), flush=True)
    np.savez(WEIGHTS, **{name: each.half().numpy() for name, each in network.state_dict().items()})


if __name__ == "__main__":
    main()
