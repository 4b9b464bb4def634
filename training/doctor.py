"""Fit the doctor's classifier of entries, and print its cross-validated confusion matrix.

    python -m training.doctor

It reads the tagger's probabilities, so run it again after the tagger is retrained. It needs scikit-learn.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from memsift.hermes.doctor import natures
from memsift.models.registry import Models
from memsift.settings import Settings

DATA = Path(__file__).parent / "data" / "entries"
WEIGHTS = Path(natures.__file__).with_suffix(".npz")
DENSE_SCALE, WORD_SCALE = 1.5, 0.4  # A feature that is scaled down is regularised more.


def labelled() -> Iterator[tuple[int, str]]:
    """A line such as `[note]` gives the nature of the entries under it."""
    for path in sorted(DATA.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line.strip("[]") in natures.NATURES:
                label = natures.NATURES.index(line.strip("[]"))
            else:
                yield label, line


def main() -> None:
    labels, texts = zip(*labelled(), strict=True)
    dense = np.stack(natures.measures(texts, Models(Settings.load())))
    cues = [natures.cues(text, datetime.now(UTC)) for text in texts]
    known = sorted(cue for cue, count in Counter(cue for each in cues for cue in each).items() if count > 1)
    words = np.array([[cue in each for cue in known] for each in cues], np.float32)
    features = np.hstack([DENSE_SCALE * dense, WORD_SCALE * words])

    model = LogisticRegression(C=4, max_iter=1000)
    guesses = cross_val_predict(model, features, labels, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    print(natures.NATURES, confusion_matrix(labels, guesses), f"accuracy {np.mean(guesses == labels):.3f}", sep="\n")

    of_dense, of_words = np.split(model.fit(features, labels).coef_.T.astype(np.float32), [dense.shape[1]])
    bias = model.intercept_.astype(np.float32)
    np.savez_compressed(WEIGHTS, dense=DENSE_SCALE * of_dense, words=WORD_SCALE * of_words, cues=known, bias=bias)


if __name__ == "__main__":
    main()
