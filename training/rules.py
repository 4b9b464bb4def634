"""Fit the classifier of general rules, and report on the other splits: `python -m training.rules`."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from memsift.models.rules import RULES, generality
from memsift.recall.profile import GENERAL
from memsift.text.words import word_features
from training.recall_banks import banks

CLASSES = {"rule": 1, "rule!": 2}


def labelled(part: str) -> tuple[list[str], np.ndarray]:
    """Most facts are left out, since few are ever taken for a preference."""
    found = [*banks("recall", part), *banks("rules", part)]
    rows = [(text, kind) for bank in found for text, kind in zip(bank.texts, bank.kinds, strict=True)]
    rows = [row for number, row in enumerate(rows) if row[1] != "fact" or number % 5 == 0]
    return [text for text, _ in rows], np.array([CLASSES.get(kind, 0) for _, kind in rows])


def main() -> None:
    texts, labels = labelled("train")
    counter = CountVectorizer(analyzer=word_features, min_df=2)
    model = LogisticRegression(C=2, max_iter=2000).fit(counter.fit_transform(texts), labels)
    features, weights = counter.get_feature_names_out().astype(str), model.coef_.T.astype(np.float32)
    np.savez_compressed(RULES, features=features, weights=weights, bias=model.intercept_)
    for part in ("tuning", "test"):
        texts, labels = labelled(part)
        chosen, general = np.array([generality(text).general >= GENERAL for text in texts]), labels > 0
        print(f"{part}: precision {general[chosen].mean():.2f}, recall {chosen[general].mean():.2f} of {general.sum()}")


if __name__ == "__main__":
    main()
