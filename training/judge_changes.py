"""Pairs in which a change is announced in other words than those of the statement that it ends."""

import random
import tomllib

from memsift.text.normalize import has_han
from training.judge_frames import POOLS
from training.judge_pairs import BOTH, DATA, REPLACES, Pair

_TABLE = tomllib.loads((DATA / "pairs" / "changes.toml").read_text("utf-8"))
_POOLS = POOLS | {name: fillers.split(", ") for name, fillers in _TABLE["pools"].items()}


def announced(count: int, chance: random.Random) -> list[Pair]:
    return [_pair(chance) for _ in range(count)]


def _pair(chance: random.Random) -> Pair:
    attribute, other = chance.sample(_TABLE["attributes"], 2)
    # The pools of two languages list scopes in one order, so that a place in them is a scope in both.
    value, new_value, scope, new_scope = *chance.sample(range(6), 2), *chance.sample(range(6), 2)
    shift, chinese = chance.randrange(60), chance.random() < 0.45

    def worded(table: dict, kind: str, value: int, scope: int, chinese: bool) -> str:
        wording = chance.choice([each for each in table[kind].split(" | ") if has_han(each) == chinese])
        values, scopes = (_POOLS[table.get(name, table["value"])[chinese]] for name in ("value", "scope"))
        return wording.format(v=values[(value + shift) % len(values)], s=scopes[scope])

    old = worded(attribute, "holds", value, scope, chinese)
    chinese ^= chance.random() < 0.2
    draw = chance.random()
    if draw < 0.45:
        return Pair(old, worded(attribute, "changed", new_value, scope, chinese), REPLACES)
    if draw < 0.7:
        return Pair(old, worded(attribute, "aside", new_value, scope, chinese), BOTH)
    if draw < 0.88 and "scope" in attribute:
        return Pair(old, worded(attribute, "changed", new_value, new_scope, chinese), BOTH)
    if {attribute["value"][0], other["value"][0]} == {"city", "street"}:  # Either move may end the other.
        return _pair(chance)
    return Pair(old, worded(other, "changed", new_value, scope, chinese), BOTH)
