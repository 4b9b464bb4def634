"""The screen: a small network that filters out most pairs, and judges those that the entailment model skips."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from memsift.models.comparison import Comparison
from memsift.models.manifest import WEIGHTS
from memsift.models.transformer import Floats, open_graph

SCREEN, CALIBRATION = WEIGHTS / "judge_screen.onnx", WEIGHTS / "judge_screen.json"


class ScreenCalibration(BaseModel, frozen=True):
    """How far the screen is trusted, alone and beside the entailment model."""

    caution: list[float]
    blend: tuple[float, float]
    blend_bias: list[float]


class Screen:
    def __init__(self) -> None:
        self._session = open_graph(SCREEN)
        self._calibration = ScreenCalibration.model_validate_json(CALIBRATION.read_bytes())

    def logits(self, comparisons: Sequence[Comparison]) -> Floats:
        """A row for each pair: same, both, replaces."""
        return np.asarray(self._session.run(None, screen_inputs(comparisons))[0], np.float32)

    def alone(self, logits: Floats) -> Floats:
        """The screen's logits when it judges alone. It errs more than the entailment model, so it favours "both"."""
        return np.asarray(logits - self._calibration.caution, np.float32)

    def blended(self, logits: Floats, entailed: Floats) -> Floats:
        own, other = self._calibration.blend
        return np.asarray(own * logits + other * entailed + self._calibration.blend_bias, np.float32)


def screen_inputs(comparisons: Sequence[Comparison]) -> dict[str, NDArray[Any]]:
    """The network's inputs. The buckets of all pairs are laid end to end, and `owners` has the row of each."""
    return {
        "measures": np.array([pair.measures for pair in comparisons]),
        "vectors": np.array([pair.vectors for pair in comparisons]),
        "buckets": np.array([bucket for pair in comparisons for bucket in pair.buckets], np.int64),
        "owners": np.arange(len(comparisons), dtype=np.int64).repeat([len(pair.buckets) for pair in comparisons]),
    }


@cache
def load_screen() -> Screen:
    return Screen()
