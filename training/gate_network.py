"""The gate's networks as torch modules. `memsift.models.gate` runs the same arithmetic in NumPy."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from memsift.models.gate import DILATIONS, LAYERS, OUTPUTS
from memsift.models.ngrams import BUCKETS
from memsift.models.sentence import VOICES

STATE = 384 * len(LAYERS)
WIDTH, HEADS, CONTEXT = 192, 4, 48


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(STATE, WIDTH)
        self.mix = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.attend = nn.Linear(WIDTH, HEADS)
        self.pooled = nn.Linear(2 * WIDTH, WIDTH)
        self.setting = nn.Embedding(2 * len(VOICES), WIDTH)
        self.before = nn.Linear(STATE, CONTEXT)
        self.context = nn.Linear(CONTEXT, WIDTH)
        self.judge = nn.Linear(WIDTH, OUTPUTS)
        self.gist = nn.Linear(STATE, OUTPUTS)
        self.mark = nn.Linear(WIDTH, 2)
        nn.init.normal_(self.setting.weight, std=0.2)

    def forward(self, states: Tensor, present: Tensor, setting: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """`present` is false for padding, and a row of `before` is zero when there is no sentence before."""
        present = present[..., None]
        states = states * self._kept_features(states)
        gist = self.gist(states.sum(1) / present.sum(1))
        x = self.narrow(states).relu() * present
        for mix, reach in zip(self.mix, DILATIONS, strict=True):
            padded = functional.pad(x, (0, 0, reach, reach))
            x = x + mix(torch.cat([padded[:, : -2 * reach], x, padded[:, 2 * reach :]], 2)).relu() * present
        attention = self.attend(x).masked_fill(~present, -1e4).softmax(1)
        attended = (x.unflatten(2, (HEADS, -1)) * attention[..., None]).sum(1).flatten(1)
        hidden = self.pooled(self._dropped(torch.cat([attended, x.amax(1)], 1), 0.2)) + self.setting(setting)
        context = self.context(self.before(self._dropped(before, 0.3)).relu()) * before.any(1, keepdim=True)
        return self.judge(self._dropped((hidden + context).relu(), 0.1)) + gist, self.mark(x)

    def _dropped(self, x: Tensor, share: float) -> Tensor:
        return functional.dropout(x, share, self.training)

    def _kept_features(self, states: Tensor) -> Tensor:
        """Dropout that is the same for all of a sentence's tokens, since pooling would average any other away."""
        return self._dropped(states.new_ones(len(states), 1, STATE), 0.25)


class Words(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grams = nn.EmbeddingBag(BUCKETS, OUTPUTS, mode="sum")
        self.bias = nn.Parameter(torch.zeros(OUTPUTS))
        nn.init.zeros_(self.grams.weight)

    def forward(self, rows: list[Tensor]) -> Tensor:
        lengths = torch.tensor([len(row) for row in rows])
        kept = functional.dropout(torch.ones(int(lengths.sum())), 0.3, self.training)
        return self.grams(torch.cat(rows), lengths.cumsum(0) - lengths, kept) / lengths[:, None].sqrt() + self.bias
