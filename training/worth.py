"""Fit the classifier of stored memories, and print its confusion matrix on files that it was not fitted on.

    python -m training.worth

It reads the tagger's states, so run it again after the tagger is retrained.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold, cross_val_predict

from memsift.models import worth
from memsift.models.registry import Models
from memsift.settings import Settings
from training.tagger_statements import written

DATA = Path(__file__).parent / "data" / "memories"
WORD_SCALE = 0.25  # A feature that is scaled down is regularised more.
DIRECTIONS, SHRINKAGE = 128, 3


def labelled() -> Iterator[tuple[str, int, str]]:
    for path in sorted(DATA.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            label, _, text = line.partition(" | ")
            yield path.name, worth.LABELS.index(label), text


def whitening(rows: np.ndarray) -> np.ndarray:
    """A matrix W for which `x - x W Wᵀ` evens out the variance of the directions in which these rows vary most."""
    variances, directions = np.linalg.eigh(np.cov(rows.T))
    floor = SHRINKAGE * variances.mean()
    return directions[:, -DIRECTIONS:] * np.sqrt(1 - np.sqrt(floor / (variances[-DIRECTIONS:] + floor)))


def main() -> None:
    files, labels, texts = map(list, zip(*labelled(), strict=True))
    rough, is_kept = zip(*written("train"), strict=True)
    states = np.stack(worth.states_of([*texts, *rough], Models(Settings.load())))
    is_good = np.isin(labels, [worth.LABELS.index("note"), worth.LABELS.index("user")]).tolist() + list(is_kept)
    mean = states[is_good].mean(axis=0)
    dense = np.stack([worth.centred(each, mean) for each in states])
    words = CountVectorizer(analyzer=worth.words_of, min_df=2)
    features = sparse.hstack([dense, WORD_SCALE * words.fit_transform([*texts, *rough])]).tocsr()

    model, tidy = LogisticRegression(C=4, max_iter=300), features[: len(texts)]
    guesses = cross_val_predict(model, tidy, labels, groups=files, cv=GroupKFold(5))
    print(worth.LABELS, confusion_matrix(labels, guesses), f"accuracy {np.mean(guesses == labels):.3f}", sep="\n")

    # The extractor's rough statements are marked only good or bad, so each takes the likeliest label on its side.
    on_its_side = np.equal.outer(is_kept, np.isin(worth.LABELS, ("note", "user", "timed")))
    labels += (model.fit(tidy, labels).predict_proba(features[len(texts) :]) * on_its_side).argmax(axis=1).tolist()

    of_dense, of_words = np.split(model.fit(features, labels).coef_.T, [dense.shape[1]])
    weights = {"mean": mean, "whitening": whitening(dense[is_good]), "dense": of_dense, "bias": model.intercept_}
    halved = {name: values.astype(np.float16) for name, values in (weights | {"words": WORD_SCALE * of_words}).items()}
    np.savez_compressed(worth.WORTH, features=words.get_feature_names_out().astype(str), **halved)


if __name__ == "__main__":
    main()
