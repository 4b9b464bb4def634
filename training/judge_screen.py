"""Training the network that `memsift.models.screen` runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from memsift.models.comparison import BUCKETS, Comparison
from memsift.models.screen import screen_inputs

HIDDEN, MIDDLE, MARK_WIDTH = 128, 64, 16
EPOCHS, BATCH, MOST_BUCKETS = 4, 256, 64


class ScreenNetwork(nn.Module):
    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        super().__init__()
        measures = torch.tensor(np.stack([pair.measures for pair in comparisons]))
        self.centre, self.spread = nn.Buffer(measures.mean(0)), nn.Buffer(measures.std(0) + 0.05)

        def drawn(rows: int, columns: int) -> nn.Parameter:
            return nn.Parameter(torch.randn(rows, columns) / rows**0.5)

        def zeros(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.zeros(shape))

        self.measures, self.bias = drawn(measures.shape[1], HIDDEN), zeros(HIDDEN)
        self.vectors = zeros(len(comparisons[0].vectors), HIDDEN)
        self.buckets, self.marks = zeros(BUCKETS, MARK_WIDTH), drawn(MARK_WIDTH, HIDDEN)
        self.middle, self.middle_bias = drawn(HIDDEN, MIDDLE), zeros(MIDDLE)
        self.out, self.out_bias = drawn(MIDDLE, 3), zeros(3)

    def forward(self, measures: Tensor, vectors: Tensor, buckets: Tensor, owners: Tensor) -> Tensor:
        measures, embedded = (measures - self.centre) / self.spread, functional.embedding(buckets, self.buckets)
        if self.training:
            # Words and vectors can tell every training pair apart, so each is often hidden altogether.
            seen = functional.dropout(torch.ones(2, len(measures), 1), 0.3)
            embedded = embedded * functional.dropout(seen[0, owners], 0.4)
            measures, vectors = functional.dropout(measures, 0.05), vectors * seen[1]
        marks = torch.zeros(measures.shape[0], MARK_WIDTH).scatter_add(0, owners[:, None].expand_as(embedded), embedded)
        hidden = (measures @ self.measures + self.bias + vectors @ self.vectors + marks @ self.marks).relu()
        hidden = (functional.dropout(hidden, 0.2, self.training) @ self.middle + self.middle_bias).relu()
        return hidden @ self.out + self.out_bias


def fit_screen(comparisons: Sequence[Comparison], labels: Sequence[int], seed: int) -> ScreenNetwork:
    torch.manual_seed(seed)
    comparisons = [replace(pair, buckets=pair.buckets[:MOST_BUCKETS]) for pair in comparisons]
    network, targets = ScreenNetwork(comparisons), torch.tensor(labels)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    steps = EPOCHS * -(-len(targets) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(targets)).split(BATCH):
            inputs = screen_inputs([comparisons[row] for row in rows.tolist()])
            loss = functional.cross_entropy(network(*map(torch.from_numpy, inputs.values())), targets[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network


def export_screen(network: ScreenNetwork, examples: Sequence[Comparison], path: Path) -> None:
    inputs = screen_inputs(examples)
    axes = {name: {0: "marks" if name in ("buckets", "owners") else "pairs"} for name in [*inputs, "logits"]}
    names = {"input_names": list(inputs), "output_names": ["logits"]}
    example = tuple(map(torch.from_numpy, inputs.values()))
    torch.onnx.export(network, example, path, dynamic_axes=axes, opset_version=18, dynamo=False, **names)


def fit_blend(screened: np.ndarray, entailed: np.ndarray, labels: np.ndarray) -> tuple[list[float], list[float]]:
    """The weighted sum of the two models' logits that is best calibrated on pairs that neither was trained on."""
    logits = torch.tensor(np.stack([screened, entailed], axis=-1))
    blend, bias = torch.tensor([0.0, 1.0], requires_grad=True), torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.Adam([blend, bias], 0.02)
    for _ in range(500):
        optimiser.zero_grad()
        functional.cross_entropy(logits @ blend + bias, torch.tensor(labels)).backward()
        optimiser.step()
    return blend.tolist(), bias.tolist()
