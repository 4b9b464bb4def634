"""Train the pair judge and report on it: `python -m training.judge [STEP ...]`. README.md describes the method."""

import argparse
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from memsift.models import judge
from memsift.models.cache import ModelCache
from memsift.models.manifest import DEBERTA
from memsift.models.registry import Models
from memsift.models.screen import CALIBRATION, SCREEN, Screen, ScreenCalibration
from memsift.models.tagger import softmax
from memsift.retain import decide
from memsift.settings import Settings
from training.judge_adapter import Tunable
from training.judge_changes import announced
from training.judge_frames import framed, with_speaker
from training.judge_neighbours import Claims, chatter, compatible, mistaken, neighbours
from training.judge_pairs import REPLACES, SAME, Group, Pair, derived, read_groups, written
from training.judge_report import report
from training.judge_screen import export_screen, fit_blend, fit_screen

SEED = 7
SCRATCH = Path(tempfile.gettempdir()) / "memsift-judge"
PASS_RATES = {"pass1": 1e-3, "pass2": 6e-4, "pass3": 5e-4, "pass4": 3e-4, "pass5": 3e-4}
LAST_PASS_SHARE = 0.3  # Taken whole, it misses plain changes of value.
LONE_PRECISION = 0.93


def lessons(groups: Sequence[Group], chance: random.Random, *, each: int, frames: int) -> list[Pair]:
    """The written pairs, `each` derived pairs from every group, and about `frames` filled frames."""
    pairs = written(groups) + derived(groups, chance, each)
    for family, share in (("reference", 0.5), ("everyday", 0.42), ("several", 0.08)):
        pairs += framed(family, int(frames * share), chance)
    return [with_speaker(pair, chance) if chance.random() < 0.1 else pair for pair in pairs]


def tune_adapter(step: str, settings: Settings, claims: Claims) -> None:
    """One pass, from where the one before it ended."""
    number = list(PASS_RATES).index(step)
    chance = random.Random(SEED + number)
    torch.manual_seed(SEED)
    checkpoint = ModelCache(settings.model_cache, settings.model_mirror).checkpoint(settings.entailment, DEBERTA)
    model = Tunable(checkpoint, dict(np.load(SCRATCH / f"pass{number}.npz")) if number else None)
    groups = read_groups("train")
    rough = [group for group in groups if group.source.startswith("statements")]
    pairs = lessons(groups, chance, each=1, frames=800) + mistaken()
    pairs += compatible(claims, 1, chance) if step != "pass5" else []
    if step == "pass3":  # Long statements and siblings are the hardest kinds, and are few.
        hard = [group for group in groups if group.source.startswith(("long", "siblings", "notes"))]
        pairs += written(hard) + derived(hard, chance, 3)
    if step == "pass4":  # A short one, on changes in other words, with enough of the rest that it is not forgotten.
        pairs = chance.sample(pairs, 2500) + announced(900, chance) + framed("events", 150, chance)
    if step == "pass5":  # Statements as they are cut from rough conversations, and attributes with several values.
        pairs = chance.sample(pairs, 500) + written(rough) + framed("several", 120, chance)
    else:
        pairs += chance.sample(neighbours(groups, "train", claims, 1, chance), 400)
    model.fit(pairs, PASS_RATES[step], chance)
    np.savez(SCRATCH / f"{step}.npz", **model.adapter())
    if number == len(PASS_RATES) - 1:
        before = np.load(SCRATCH / f"pass{number}.npz")
        mixed = {
            name: (1 - LAST_PASS_SHARE) * before[name] + LAST_PASS_SHARE * each
            for name, each in model.adapter().items()
        }
        np.savez(DEBERTA.adapter, **mixed)


def train_screen(claims: Claims) -> None:
    chance = random.Random(SEED)
    groups = read_groups("train")
    pairs = lessons(groups, chance, each=12, frames=5000) + neighbours(groups, "train", claims, 3, chance)
    pairs += compatible(claims, 12, chance) + chatter("train", claims, 5, chance)
    pairs += announced(3000, chance) + framed("events", 400, chance)
    paired, labels = claims.paired(pairs), [pair.label for pair in pairs]
    comparisons = judge.compare(paired, claims.encoder)
    export_screen(fit_screen(comparisons, labels, SEED), comparisons[:2], SCREEN)


def calibrate(models: Models, claims: Claims) -> None:
    """Fit how far to trust the screen, alone and beside the entailment model."""
    groups = read_groups("tuning")
    pairs = written(groups) + neighbours(groups, "tuning", claims, 1, random.Random(SEED))
    labels = np.array([pair.label for pair in pairs])
    logits = Screen().logits(judge.compare(claims.paired(pairs), claims.encoder))
    entailment, rows = models.entailment.get(), judge.plausible(logits)
    entailed = np.stack([entailment.logits(pairs[row].old, pairs[row].new) for row in rows])
    blend, bias = fit_blend(logits[rows], entailed, labels[rows])
    fitted = ScreenCalibration(caution=caution(logits, labels).tolist(), blend=blend, blend_bias=bias)
    CALIBRATION.write_text(fitted.model_dump_json(indent=2) + "\n")


def caution(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far to lower a screen's logits for it to act at the judge's thresholds with the precision asked."""
    lowered = np.zeros(3, np.float32)
    for label, threshold in ((SAME, decide.SAME), (REPLACES, decide.REPLACES)):
        while True:
            acted = softmax(logits - lowered)[:, label] >= threshold
            if not acted.any() or np.mean(labels[acted] == label) >= LONE_PRECISION:
                break
            lowered[label] += 0.1
    return lowered


def main() -> None:
    steps = [*PASS_RATES, "screen", "calibration", "tuning", "test"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(steps)}; all by default")
    asked = parser.parse_args().steps or steps
    if unknown := set(asked) - set(steps):
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    SCRATCH.mkdir(exist_ok=True)
    settings = Settings.load()
    models = Models(settings)
    claims = Claims(models.backbone.get(), SCRATCH)
    for step in asked:
        if step in PASS_RATES:
            tune_adapter(step, settings, claims)
        elif step == "screen":
            train_screen(claims)
        elif step == "calibration":
            calibrate(models, claims)
        else:
            report(step, settings, claims)


if __name__ == "__main__":
    main()
