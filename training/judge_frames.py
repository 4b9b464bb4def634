"""Pairs made by filling frames: many subjects and values that differ by very little."""

import random
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from training.judge_pairs import BOTH, DATA, REPLACES, SAME, Pair

_TABLE = tomllib.loads((DATA / "pairs" / "frames.toml").read_text("utf-8"))
POOLS = {name: fillers.split(", ") for name, fillers in _TABLE["pools"].items()}
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b|我")

# How to spell a filler that has no pool of its own. `#` is a digit.
_SHAPES = {
    "person": ["{given} {family}"] * 4 + ["{famous}", "{famous}", "{given} {given} {family}", "{given} of {city}"],
    "work": ["The {adjective} {noun}", "{noun} of the {noun}", "{adjective} {noun}", "{classic}", "{noun} #"],
    "body": ["{family} {trade_name}", "{adjective} {noun} {trade_name}", "{city} {trade_name}", "{firm}"],
    "school": ["University of {city}", "{city} Polytechnic", "{family} College", "{city} State University"],
    "product": ["{firm} {noun}", "{codename} ##0", "{firm} {codename} #"],
    "year": ["19##", "18##"],
    "day": ["202#-0#-1#", "2026-0#-0#", "2026-0#-2#"],
    "number": ["80##", "####", "#0#"],
    "address": ["10.0.#.##", "192.168.#.#"],
    "version": ["#.#", "#.#.#", "v#.##"],
    "host": ["{service}-0#", "{service}#", "{service}-##", "{service}-prod-#", "{service}.{codename}.example"],
    "project": ["{codename}", "Project {codename}", "{codename}{suffix}", "{codename}-{service}"],
    "release": ["{codename} v#.#", "{codename} #.#.#", "Firmware #.#", "Client v#.#.#"],
    "place": ["{spot} ##", "{spot} #", "{spot} A#", "{spot} #0#"],
    "ticket": ["OPS-###", "Ticket ####", "Order A-##0#", "PR ###"],
    "地点": ["#{场所}", "##{场所}"],
    "项目": ["{代号}项目", "{代号}", "{代号}{后缀}"],
}


class Frame(NamedTuple):
    subject: str
    value: str
    wordings: list[str]

    @classmethod
    def read(cls, line: str) -> "Frame":
        kinds, wordings = line.split(": ", 1)
        return cls(*kinds.split(" > "), wordings.split(" | "))


def framed(family: str, count: int, chance: random.Random) -> list[Pair]:
    """`family` is a list of frames.toml: reference, everyday, several or events."""
    frames = [Frame.read(line) for line in _TABLE[family]]
    return [_pair(frames, BOTH if family in ("several", "events") else REPLACES, chance) for _ in range(count)]


def with_speaker(pair: Pair, chance: random.Random) -> Pair:
    """The same pair as a named speaker would say it, or a share of those with no name yet."""
    if not _FIRST_PERSON.search(pair.old) or re.search("[:：]|[Uu]ser|用[户戶]", pair.old + pair.new):
        return pair
    label = f"{chance.choice(POOLS['given'])}: " if pair.old.isascii() else f"{chance.choice(POOLS['姓名'])}："
    return Pair(label + pair.old, label + pair.new, pair.label)


def _pair(frames: Sequence[Frame], on_new_value: int, chance: random.Random) -> Pair:
    frame = chance.choice(frames)
    subject, value = _fill(frame.subject, chance), _fill(frame.value, chance)
    wording, rewording = chance.sample(frame.wordings, 2)
    old = wording.format(s=subject, v=value)
    other_value = _another(value, lambda: _fill(frame.value, chance))
    later = rewording if chance.random() < 0.15 else wording
    draw = chance.random()
    if draw < 0.06:
        return Pair(old, rewording.format(s=subject, v=value), SAME)
    if draw < 0.42:
        return Pair(old, later.format(s=subject, v=other_value), on_new_value)
    others = [other for other in frames if other.subject == frame.subject and other != frame]
    if draw < 0.54 and others:
        other = chance.choice(others)
        return Pair(old, chance.choice(other.wordings).format(s=subject, v=_fill(other.value, chance)), BOTH)
    onward = [other for other in frames if other.subject == frame.value or other.value == frame.value != frame.subject]
    if draw < 0.68 and (other := chance.choice(onward or [frame])) != frame:
        # The value turns up in a statement about something else.
        fillers = {"s": value, "v": _fill(other.value, chance)}
        if other.subject != frame.value:
            fillers = {"s": _another(subject, lambda: _fill(other.subject, chance)), "v": value}
        return Pair(*chance.sample([old, chance.choice(other.wordings).format(**fillers)], 2), BOTH)
    neighbour = _another(subject, lambda: _look_alike(subject, frame.subject, chance))
    pair = [old, later.format(s=neighbour, v=chance.choice([value, other_value, other_value]))]
    return Pair(*chance.sample(pair, 2), BOTH)


def _fill(kind: str, chance: random.Random) -> str:
    if kind in POOLS:
        return chance.choice(POOLS[kind])
    shape = re.sub("#", lambda _: str(chance.randint(1, 9)), chance.choice(_SHAPES[kind]))
    return re.sub(r"\{(\w+)\}", lambda slot: _fill(slot[1], chance), shape)


def _another(taken: str, draw: Callable[[], str]) -> str:
    while (filler := draw()) == taken:
        pass
    return filler


def _look_alike(subject: str, kind: str, chance: random.Random) -> str:
    """Another subject, often one that shares most of its name."""
    digits = [digit.start() for digit in re.finditer(r"\d", subject)]
    if chance.random() < 0.7:
        if kind == "release" and chance.random() < 0.5:
            return f"{subject}.{chance.randint(1, 9)}"
        if digits:
            at = chance.choice(digits)
            return f"{subject[:at]}{chance.randint(0, 9)}{subject[at + 1 :]}"
        if kind in ("project", "项目"):
            return subject + _fill("suffix" if kind == "project" else "后缀", chance)
    fillers = [_fill(kind, chance) for _ in range(chance.choice([1, 30]))]
    return max(fillers, key=lambda filler: len(set(filler.split()) & set(subject.split())) * (filler != subject))
