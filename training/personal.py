"""Fit the classifier of personal statements, and report on its test file: `python -m training.personal`."""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from memsift.models.encoder import unit
from memsift.models.personal import PERSONAL_WEIGHTS
from memsift.models.registry import Models
from memsift.retain.personal import PERSONAL, chances_personal
from memsift.settings import Settings
from memsift.text.words import word_features

DATA = Path(__file__).parent / "data" / "personal"
WORD_SCALE = 0.2  # A feature that is scaled down is regularised more.


def labelled(pattern: str) -> tuple[list[str], np.ndarray]:
    rows = [
        line.split(" | ", 1) for path in sorted(DATA.glob(pattern)) for line in path.read_text("utf-8").splitlines()
    ]
    return [text for _, text in rows], np.array([label == "personal" for label, _ in rows])


def main() -> None:
    models, (texts, labels) = Models(Settings.load()), labelled("train-*.txt")
    vectors = np.stack(models.backbone.require().encode(texts))
    mean, counter = vectors.mean(axis=0), CountVectorizer(analyzer=word_features, min_df=2)
    features = sparse.hstack(
        [np.stack([unit(row) for row in vectors - mean]), WORD_SCALE * counter.fit_transform(texts)]
    )
    model = LogisticRegression(C=8, max_iter=2000).fit(features, labels)
    dense, words = np.split(model.coef_[0].astype(np.float32), [len(mean)])
    names = counter.get_feature_names_out().astype(str)
    np.savez_compressed(
        PERSONAL_WEIGHTS, mean=mean, dense=dense, bias=model.intercept_[0], features=names, words=WORD_SCALE * words
    )

    texts, labels = labelled("test.txt")
    chosen = np.array(chances_personal(texts, texts, models)) >= PERSONAL
    print(f"precision {labels[chosen].mean():.2f}, recall {chosen[labels].mean():.2f} of {labels.sum()}")


if __name__ == "__main__":
    main()
