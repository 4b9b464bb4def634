"""Measure the packaged gate on conversations that it was not trained on: `python -m training.gate_report [PART]`."""

import argparse
from collections.abc import Callable, Iterable

from memsift.models import gate
from memsift.models.registry import Models
from memsift.models.sentence import KEPT, LASTING, PASSING, VOICES, Reading
from memsift.retain.clauses import SURE_SEAM, SURE_TO_LEAN
from memsift.retain.verdicts import CONCLUSIONS, Verdict, judge, judge_note
from memsift.settings import Settings
from training import turns
from training.turns import Example

Case = tuple[Example, Reading]


def should_keep(example: Example) -> bool:
    return example.labels[0] in (CONCLUSIONS if example.voice == "assistant" else KEPT)


def verdict(example: Example, reading: Reading) -> Verdict:
    return judge_note(reading) if example.voice == "note" else judge(reading, example.voice)


def keeps(example: Example, reading: Reading) -> bool:
    return verdict(example, reading).keep


def label_of(example: Example, reading: Reading) -> str:
    return verdict(example, reading).label


def scores(name: str, pairs: Iterable[tuple[bool, bool]]) -> None:
    found = list(pairs)
    right, wanted, given = (sum(column) for column in zip(*((a and b, a, b) for a, b in found), strict=True))
    print(f"{name:24} precision {right / max(given, 1):.3f}  recall {right / max(wanted, 1):.3f}  of {wanted}")


def share(name: str, cases: list[Case], holds: Callable[[Example, Reading], bool]) -> None:
    print(f"{name:24} {sum(holds(*case) for case in cases) / max(len(cases), 1):.3f}  of {len(cases)}")


def cuts_core(example: Example, reading: Reading) -> bool:
    start, end = example.core or reading.core
    lost = example.text[start : reading.core[0]] + example.text[reading.core[1] : end]
    return any(character.isalnum() for character in lost)


def report(cases: list[Case]) -> None:
    spoken = [case for case in cases if case[0].voice != "note"]
    scores("keep", ((should_keep(e), keeps(e, r)) for e, r in spoken))
    for voice in VOICES[:3]:
        scores(f"  {voice}", ((should_keep(e), keeps(e, r)) for e, r in spoken if e.voice == voice))
    for labels in (("cause", "fix"), ("problem",), PASSING):
        scores(" or ".join(labels), ((e.labels[0] in labels, label_of(e, r) in labels) for e, r in cases))
    kept = [case for case in cases if should_keep(case[0]) and keeps(*case)]
    scores("leans", ((bool(e.leans), r.leans >= SURE_TO_LEAN) for e, r in kept))
    lasting = [case for case in kept if case[0].labels[0] in LASTING]
    share("lasting made to expire", lasting, lambda e, r: label_of(e, r) not in LASTING)
    share("label right", cases, lambda e, r: label_of(e, r) == e.labels[0])
    share("topic right", kept, lambda e, r: max(r.topics, key=r.topics.__getitem__) == e.topic)
    padded = [case for case in kept if case[0].core != (0, len(case[0].text))]
    share("filler trimmed", padded, lambda e, r: r.core != (0, len(e.text)))
    share("trimmed too far", kept, cuts_core)
    share("split wrongly", kept, lambda _, r: max(r.seams.values(), default=0) >= SURE_SEAM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("tuning", "test"), default="tuning")
    parser.add_argument("--words", action="store_true", help="measure the classifier that needs no encoder")
    options = parser.parse_args()
    examples = [example for conversation in turns.conversations(options.part) for example in conversation]
    encoder = None if options.words else Models(Settings.load()).local.get()
    report(list(zip(examples, gate.read([example.sentence for example in examples], encoder), strict=True)))


if __name__ == "__main__":
    main()
