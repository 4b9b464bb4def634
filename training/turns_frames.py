"""Filling sentence frames, so that the same subject appears under many labels and cannot decide any of them."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from training.turns import DATA, KEPT, LASTING, VOICES, Example, marked

FILLINGS = 20

_CHOICE = re.compile(r"\[([^\[\]]*)\]")


def framed() -> Iterator[Example]:
    for path in sorted((DATA / "turns" / "frames").glob("*.txt")):
        for block in path.read_text("utf-8").strip().split("\n\n"):
            [_, *slots], *rows = (line.split(" | ") for line in block.splitlines())
            subjects = [row for row in rows if row[0].startswith("= ")]
            for speakers, tag, frame in rows[len(subjects) :]:
                rng = random.Random(frame)
                for topic, *values in rng.sample(subjects, min(FILLINGS, len(subjects))):
                    chosen = _CHOICE.sub(lambda choice, rng=rng: rng.choice(choice[1].split("|")), frame)
                    text = chosen.format_map(dict(zip(slots, values, strict=True)))
                    yield _example(rng.choice(speakers), tag, topic.removeprefix("= "), text.strip(), rng)


def _example(speaker: str, tag: str, topic: str, text: str, rng: random.Random) -> Example:
    before, _, text = text.rpartition(" >> ")
    if speaker != "u" or rng.random() < 0.5:
        text = re.sub("^«?[a-z]", lambda start: start[0].upper(), text)
    labels = tuple(re.split("[+,]", tag.removeprefix("^")))
    kept = tuple(label for label in labels if label in KEPT)
    example = Example(text, VOICES[speaker], kept or labels, topic if kept else None, before)
    # A user answers the sentence before; the assistant and a note go on from their own.
    example = replace(example, opens=not before or (speaker == "u" and ("," not in tag or rng.random() < 0.5)))
    if "¦" in text:
        lasting = tuple(label for label in kept if label in LASTING)
        return replace(example, text=text.replace("¦", ""), labels=lasting, topic=None)
    return marked(example, elliptical=tag.startswith("^"))
