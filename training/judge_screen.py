"""Training the network that `memsift.models.screen` runs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from memsift.models.comparison import BUCKETS
from memsift.models.screen import Comparison

HIDDEN, MIDDLE, MARK_WIDTH = 128, 64, 16
EPOCHS, BATCH = 4, 256


def fit_screen(comparisons: Sequence[Comparison], labels: Sequence[int], seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    measures = torch.tensor(np.stack([pair.measures for pair in comparisons]))
    centre, spread = measures.mean(0), measures.std(0) + 0.05
    measures = (measures - centre) / spread
    vectors = torch.tensor(np.stack([pair.vectors for pair in comparisons]))
    buckets = torch.nn.utils.rnn.pad_sequence([torch.tensor(p.buckets[:64]).long() for p in comparisons], True, -1)
    targets = torch.tensor(labels)

    def drawn(rows: int, columns: int) -> torch.Tensor:
        return torch.randn(rows, columns) / max(rows, 1) ** 0.5

    weights = {
        "measures": drawn(measures.shape[1], HIDDEN),
        "vectors": torch.zeros(vectors.shape[1], HIDDEN),
        "buckets": torch.zeros(BUCKETS, MARK_WIDTH),
        "marks": drawn(MARK_WIDTH, HIDDEN),
        "bias": torch.zeros(HIDDEN),
        "middle": drawn(HIDDEN, MIDDLE),
        "middle_bias": torch.zeros(MIDDLE),
        "out": drawn(MIDDLE, 3),
        "out_bias": torch.zeros(3),
    }
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=0.1, fused=True)
    steps = EPOCHS * -(-len(targets) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(targets)).split(BATCH):
            # Words and vectors can tell every training pair apart, so each is often hidden altogether.
            seen = functional.dropout(torch.ones(2, len(rows), 1), 0.3)
            kept = functional.dropout((buckets[rows] >= 0).float(), 0.4) * seen[0]
            marks = functional.embedding_bag(
                buckets[rows].clamp(min=0), weights["buckets"], mode="sum", per_sample_weights=kept
            )
            hidden = functional.dropout(measures[rows], 0.05) @ weights["measures"] + weights["bias"]
            hidden = hidden + (vectors[rows] * seen[1]) @ weights["vectors"] + marks @ weights["marks"]
            hidden = (functional.dropout(hidden.relu(), 0.2) @ weights["middle"] + weights["middle_bias"]).relu()
            loss = functional.cross_entropy(hidden @ weights["out"] + weights["out_bias"], targets[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return {name: w.detach().half().numpy() for name, w in (weights | {"centre": centre, "spread": spread}).items()}


def fit_blend(screened: np.ndarray, entailed: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """The weighted sum of the two models' logits that is best calibrated on pairs that neither was trained on."""
    logits = torch.tensor(np.stack([screened, entailed], axis=-1))
    blend, bias = torch.tensor([0.0, 1.0], requires_grad=True), torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.Adam([blend, bias], 0.02)
    for _ in range(500):
        optimiser.zero_grad()
        functional.cross_entropy(logits @ blend + bias, torch.tensor(labels)).backward()
        optimiser.step()
    return {"blend": blend.detach().numpy(), "blend_bias": bias.detach().numpy()}
