"""Filters as hashed labels, so that one index answers for words, tags, owners and dates together."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Literal

DAY = 86_400 * 1_000_000
_MONTH = 30 * DAY
_MOST_DAYS, _MOST_MONTHS = 45, 240


def label(name: str, value: object) -> str:
    """Hash a name and value, at a length at which no two collide, since nothing checks a filter again."""
    return hashlib.blake2b(ascii((name, value)).encode(), digest_size=10).hexdigest()


def word(term: int) -> str:
    return f"{term:x}"


@dataclass(frozen=True, slots=True)
class Filter:
    rule: Literal["and", "or", "not"]
    parts: tuple["Filter | str", ...] = ()
    """A string is a label that an entry must have. `not` means none of them."""

    def __and__(self, other: "Filter") -> "Filter":
        return _joined("and", (self, other))

    def __or__(self, other: "Filter") -> "Filter":
        return _joined("or", (self, other))

    def __invert__(self) -> "Filter":
        return {EVERYTHING: NOTHING, NOTHING: EVERYTHING}.get(self) or Filter("not", (self,))

    def labels(self) -> set[str]:
        return {each for part in self.parts for each in ([part] if isinstance(part, str) else part.labels())}

    def passes(self, labels: Set[str]) -> bool:
        verdicts = (part in labels if isinstance(part, str) else part.passes(labels) for part in self.parts)
        return all(verdicts) if self.rule == "and" else any(verdicts) == (self.rule == "or")

    def share(self, shares: Mapping[str, float]) -> float:
        """A guess at how much of a bank passes."""
        each = [shares[part] if isinstance(part, str) else part.share(shares) for part in self.parts]
        some = min(sum(each), 1)
        return {"and": math.prod(each), "or": some, "not": 1 - some}[self.rule]

    def simplified(self, shares: Mapping[str, float]) -> "Filter":
        """Without the labels that every entry has, or none."""
        known = {0.0: NOTHING, 1.0: EVERYTHING}
        parts = [known.get(shares[p], p) if isinstance(p, str) else p.simplified(shares) for p in self.parts]
        return ~_joined("or", parts) if self.rule == "not" else _joined(self.rule, parts)

    def tsquery(self) -> str:
        if not self.parts:
            return "!absent" if self.rule == "and" else "absent"
        parts = (part if isinstance(part, str) else part.tsquery() for part in self.parts)
        return f"{'!' * (self.rule == 'not')}({('&' if self.rule == 'and' else '|').join(parts)})"


EVERYTHING, NOTHING = Filter("and"), Filter("or")


def _joined(rule: Literal["and", "or"], parts: Iterable[Filter | str]) -> Filter:
    flat = [each for p in parts for each in (p.parts if isinstance(p, Filter) and p.rule == rule else [p])]
    deciding = NOTHING if rule == "and" else EVERYTHING
    if deciding in flat:
        return deciding
    return flat[0] if len(flat) == 1 and isinstance(flat[0], Filter) else Filter(rule, tuple(flat))


def among(name: str, values: Iterable[object]) -> Filter:
    return Filter("or", tuple(label(name, value) for value in values))


def during(start: int, end: int) -> Filter:
    """Said, or about something that happened, in this period. A long one is rounded out to months."""
    if end - start <= _MOST_DAYS * DAY:
        return among("day", _periods(start, end, DAY, _MOST_DAYS + 1))
    return among("month", _periods(start, end, _MONTH, _MOST_MONTHS))


def dated(start: int, end: int) -> list[str]:
    """The labels by which `during` finds a period. Of a long one, the last days and months stand for the rest."""
    days, months = _periods(start, end, DAY, 7), _periods(start, end, _MONTH, 13)
    return [*(label("day", day) for day in days), *(label("month", month) for month in months)]


def _periods(start: int, end: int, length: int, most: int) -> range:
    return range(start // length, end // length + 1)[-most:]


class Facets:
    """Translates a `SearchFilter` into labels."""

    among = staticmethod(among)

    def everything(self) -> Filter:
        return EVERYTHING

    def has_tag(self, tag: str) -> Filter:
        return among("tag", [tag])

    def has_tag_count(self, count: int) -> Filter:
        return among("tag_count", [count])

    def has_label(self, label: str, value: str | None) -> Filter:
        return among(label, [value])
