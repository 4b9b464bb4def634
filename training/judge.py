"""Train the pair judge and report on it: `python -m training.judge [STEP ...]`. JUDGE.md describes the method."""

import argparse
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from memsift.inference import judge
from memsift.inference.cache import ModelCache
from memsift.inference.entailment import DEBERTA
from memsift.inference.models import Models
from memsift.inference.screen import Screen, probabilities, screen_path
from memsift.settings import Settings
from training.judge_adapter import Tunable
from training.judge_frames import framed, with_speaker
from training.judge_neighbours import Claims, neighbours
from training.judge_pairs import REPLACES, SAME, Group, Pair, derived, read_groups, written
from training.judge_report import report
from training.judge_screen import fit_blend, fit_screen

SEED = 7
SCRATCH = Path(tempfile.gettempdir()) / "memsift-judge"
PASS_RATES = {"pass1": 1e-3, "pass2": 8e-4, "pass3": 4e-4}
LONE_PRECISION = 0.95


def lessons(groups: Sequence[Group], chance: random.Random, *, each: int, frames: int) -> list[Pair]:
    """The written pairs, `each` derived pairs from every group, and about `frames` filled frames."""
    pairs = written(groups) + derived(groups, chance, each)
    for family, share in (("reference", 0.5), ("everyday", 0.42), ("several", 0.08)):
        pairs += framed(family, int(frames * share), chance)
    return [with_speaker(pair, chance) if chance.random() < 0.1 else pair for pair in pairs]


def tune_adapter(step: str, settings: Settings) -> None:
    """One pass, from where the one before it ended."""
    number = list(PASS_RATES).index(step)
    chance = random.Random(SEED + number)
    torch.manual_seed(SEED)
    checkpoint = ModelCache(settings.model_cache, settings.model_mirror).checkpoint(settings.entailment, DEBERTA)
    model = Tunable(checkpoint, dict(np.load(SCRATCH / f"pass{number}.npz")) if number else None)
    model.fit(lessons(read_groups("train"), chance, each=1, frames=700), PASS_RATES[step], chance)
    np.savez(SCRATCH / f"{step}.npz", **model.adapter())
    if number == len(PASS_RATES) - 1:
        np.savez(DEBERTA.adapter, **model.adapter())


def train_screens(models: Models, claims: Claims) -> None:
    chance = random.Random(SEED)
    groups, tuning_groups = read_groups("train"), read_groups("tuning")
    pairs = lessons(groups, chance, each=12, frames=5000) + neighbours(groups, "train", claims, 3, chance)
    tuning = written(tuning_groups)
    labels = np.array([pair.label for pair in tuning])
    for encoder in (claims.encoder, None):
        weights = fit_screen(judge.compare(claims.paired(pairs), encoder), [pair.label for pair in pairs], SEED)
        logits = Screen(weights).logits(judge.compare(claims.paired(tuning), encoder))
        weights["caution"] = caution(logits, labels)
        if encoder:
            entailment = models.entailment.get()
            entailed = np.stack([entailment.logits(pair.old, pair.new) for pair in tuning])
            weights |= fit_blend(logits, entailed, labels)
        np.savez_compressed(screen_path(with_meaning=encoder is not None), **weights)


def caution(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far to lower a screen's logits for it to act at the judge's thresholds with the precision asked."""
    lowered = np.zeros(3, np.float32)
    for label, threshold in ((SAME, judge.SAME), (REPLACES, judge.REPLACES)):
        while True:
            acted = probabilities(logits - lowered)[:, label] >= threshold
            if not acted.any() or np.mean(labels[acted] == label) >= LONE_PRECISION:
                break
            lowered[label] += 0.1
    return lowered


def main() -> None:
    steps = [*PASS_RATES, "screens", "tuning", "test"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(steps)}; all by default")
    asked = parser.parse_args().steps or steps
    if unknown := set(asked) - set(steps):
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    SCRATCH.mkdir(exist_ok=True)
    settings = Settings.load()
    models = Models(settings)
    claims = Claims(models.local.get(), SCRATCH)
    for step in asked:
        if step in PASS_RATES:
            tune_adapter(step, settings)
        elif step == "screens":
            train_screens(models, claims)
        else:
            report(step, settings, claims)


if __name__ == "__main__":
    main()
