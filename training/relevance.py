"""Fit the probability that a memory helps, and report on it: `python -m training.relevance [fit]`.

The encoder is too sure of what it was tuned on, so this is fitted on the tuning split. Run it after `training.encoder`.
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from sklearn.linear_model import LogisticRegression

from memsift.domain.config import BankConfig
from memsift.models.encoder import spread_of
from memsift.models.manifest import WEIGHTS, Relevance
from memsift.recall.query import Query, read_query
from memsift.recall.relevance import Match, probabilities
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from training.recall_banks import Message, banks, varied


@dataclass(frozen=True)
class Asked:
    message: Message
    features: dict[str, np.ndarray]
    chances: np.ndarray

    def among(self, rows: frozenset[int]) -> np.ndarray:
        return np.isin(np.arange(len(self.chances)), list(rows))


def asked(services: Services, http: TestClient, part: str) -> Iterator[Asked]:
    """Each message against its bank, through the code that serves."""
    for number, taught in enumerate(banks("recall", part)):
        path = f"/v1/default/banks/{part}{number}"
        http.put(path, json={})
        http.patch(f"{path}/config", json={"updates": {"retain_extraction_mode": "chunks"}})
        http.post(f"{path}/memories", json={"items": [{"content": text} for text in taught.texts]}).raise_for_status()
        for message in varied(taught, random.Random(number)).messages:
            reading = read_query(services, Query(text=message.request.words, previous=message.request.before))
            with services.store.read() as tx, services.indexes.open(tx, tx.banks.named(f"{part}{number}")) as index:
                match = Match.of(index, reading, index.everything(), BankConfig())
            yield Asked(message, match.features(), probabilities(match, reading))


def fitted(found: list[Asked], names: list[str]) -> dict[str, float]:
    features = np.concatenate([np.stack([each.features[name] for name in names], axis=1) for each in found])
    helps = np.concatenate([each.among(each.message.needs | each.message.may) for each in found])
    model = LogisticRegression(C=30, max_iter=1000).fit(features, helps)
    weights = zip(["bias", *names], [*model.intercept_, *model.coef_[0]], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}


def report(found: list[Asked]) -> None:
    chances = np.concatenate([each.chances for each in found])
    needs = np.concatenate([each.among(each.message.needs) for each in found])
    helps = np.concatenate([each.among(each.message.needs | each.message.may) for each in found])
    unneeded = np.array([each.chances.max() for each in found if not each.message.needs | each.message.may])
    print(f"{len(found)} messages")
    for least in (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5):
        shown = chances >= least
        shares = shown[needs].mean(), helps[shown].mean(), (unneeded < least).mean()
        print("from {}: reminded {:.2f}, on topic {:.2f}, silent {:.2f}".format(least, *shares))
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.4), (0.4, 0.7), (0.7, 1)):
        inside = (chances > low) & (chances <= high)
        print(f"said to help with a probability of {chances[inside].mean():.2f}: {helps[inside].mean():.2f} do")


def fit(services: Services, found: list[Asked]) -> None:
    names = list(found[0].features)
    relevance = Relevance(
        by_meaning=fitted(found, names),
        by_words=fitted(found, [name for name in names if name not in ("meaning", "rivals")]),
        spread=spread_of(services.models.encoder.require()),
    )
    (WEIGHTS / "relevance.json").write_text(relevance.model_dump_json(indent=2) + "\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        services = Services(Settings.load(home=Path(scratch) / "home"), wait_for_models=True)
        with TestClient(create_app(services)) as http:
            if sys.argv[1:] == ["fit"]:
                fit(services, list(asked(services, http, "tuning")))
            else:
                report(list(asked(services, http, "test")))


if __name__ == "__main__":
    main()
