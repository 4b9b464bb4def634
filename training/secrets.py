"""Fit the model that judges secret-shaped values, and write it into the package: `python -m training.secrets`."""

import json
import random
import re
import string
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.masking import Case, read_cases
from memsift.text.secrets import MASK, proposals
from memsift.text.secrets.classifier import WEIGHTS, features
from memsift.text.secrets.cues import fold
from training import sessions, turns
from training.splits import split_of

FOLDER = Path(__file__).with_name("data") / "secrets"
VARIANTS, RAREST, SMALLEST_WEIGHT = 2, 4, 0.02
_ALPHABETS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)


def scrambled(value: str, chance: random.Random) -> str:
    """Other characters of the same classes."""
    return "".join(next((chance.choice(each) for each in _ALPHABETS if letter in each), letter) for letter in value)


def varied(case: Case, others: list[Case], values: list[str], chance: random.Random) -> Case:
    """With other secrets in the same places, and sometimes among other lines or after other turns."""
    text, spans, at = "", [], 0
    harmless = [each for each in chance.sample(others, 8) if not each.secrets]
    if harmless and not case.earlier and chance.random() < 0.25:
        text = harmless[0].text + chance.choice(["\n", "\n\n", ". "])
    for start, end in case.secrets:
        value = case.text[start:end]
        if chance.random() < 0.5 and not re.fullmatch(r"[\d #*-]+|.* .*", value):
            value = chance.choice(values)
        value = scrambled(value, chance) if chance.random() < 0.3 and " " not in value else value
        text += case.text[at:start]
        spans.append((len(text), len(text) + len(value)))
        text, at = text + value, end
    earlier = case.earlier or ([each.text for each in harmless[1:3]] if chance.random() < 0.3 else [])
    if case.earlier_secrets and chance.random() < 0.5:  # Stored turns are masked.
        earlier = [re.sub("|".join(map(re.escape, case.earlier_secrets)), MASK, each) for each in earlier]
    return Case(text + case.text[at:], spans, earlier)


def from_sessions() -> Iterator[Case]:
    """Ordinary talk. The few messages in which the rules see a secret are left out, since none is labelled."""
    for session in (session for path in sorted(sessions.FOLDER.rglob("*.txt")) for session in sessions.read(path)):
        for at, message in enumerate(session):
            earlier = [each.text for each in session[max(at - 3, 0) : at]] if message.role == "user" else []
            exact, doubtful = proposals(fold(message.text), [fold(each) for each in earlier])
            if doubtful and not exact and not any(doubtful.values()):
                yield Case(message.text, [], earlier)


def from_turns() -> Iterator[Case]:
    """Ordinary statements, which are full of harmless numbers and names."""
    for text in (example.text for conversation in turns.conversations("train") for example in conversation):
        exact, doubtful = proposals(fold(text), [])
        if doubtful and not exact and not any(doubtful.values()):
            yield Case(text, [], [])


def examples(cases: list[Case]) -> Iterator[tuple[dict[str, float], bool]]:
    """The features of each value to judge, and whether it is a secret."""
    for case in cases:
        text, earlier = fold(case.text), [fold(each) for each in case.earlier[-3:]]
        for (start, end), is_announced in proposals(text, earlier)[1].items():
            is_secret = any(a - 1 <= start and end <= b + 1 for a, b in case.secrets)
            yield features(text, (start, end), earlier, is_announced=is_announced), is_secret


def main() -> None:
    chance = random.Random(1)
    cases = [case for path in sorted(FOLDER.glob("*.txt")) for case in read_cases(path)]
    held_out = [case for case in cases if split_of(case.text) == "test"]
    taught = [case for case in cases if split_of(case.text) != "test"]
    values = [case.text[start:end] for case in taught for start, end in case.secrets]
    values = [value for value in values if re.fullmatch(r"(?=.*\D)\S{6,}", value)]
    variants = [varied(case, taught, values, chance) for case in taught for _ in range(VARIANTS)]
    rows, wanted = zip(*examples([*taught, *variants, *from_sessions(), *from_turns()]), strict=True)
    counts = Counter(name for row in rows for name in row)
    table = DictVectorizer()
    matrix = table.fit_transform({name: row[name] for name in row if counts[name] >= RAREST} for row in rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("int32"), matrix.indptr.astype("int32")
    model = LogisticRegression(C=0.7, solver="liblinear", fit_intercept=False, random_state=1).fit(matrix, wanted)
    weights = zip(table.feature_names_, model.coef_[0].round(2).tolist(), strict=True)
    kept = {name: weight for name, weight in weights if abs(weight) >= SMALLEST_WEIGHT}
    WEIGHTS.write_text(json.dumps(kept, ensure_ascii=False, separators=(",", ":")), "utf-8")
    for name, has_secret in (("secrets masked", True), ("look-alikes left", False)):
        held = [case.holds for case in held_out if bool(case.secrets) == has_secret]
        print(f"{name}: {sum(held)} of {len(held)}")


if __name__ == "__main__":
    main()
