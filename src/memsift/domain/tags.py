"""Tag filters, with one definition of matching for both SQL rows and arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce
from operator import and_, or_
from typing import Any, Literal, Protocol

TagMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
LABELS = ("kind", "topic", "stage")


@dataclass(frozen=True, slots=True)
class Tags:
    names: tuple[str, ...]
    match: TagMatch
    fuzzy: bool = False


@dataclass(frozen=True, slots=True)
class Group:
    """Combines filters: matches if all, any or none of them do."""

    rule: Literal["and", "or", "not"]
    filters: tuple["TagFilter", ...]


TagFilter = Tags | Group


class Tagged(Protocol):
    """Rows that can be tested for tags. Each method returns a condition that supports `&`, `|` and `~`."""

    def everything(self) -> Any: ...
    def has_tag(self, tag: str) -> Any: ...
    def has_tag_count(self, count: int) -> Any: ...
    def has_label(self, label: str, value: str | None) -> Any: ...


def tag_filter(names: Iterable[str] | None, match: TagMatch) -> TagFilter | None:
    """The filter that a request's `tags` and `tags_match` stand for. No tags means no filter, unless exact."""
    unique = tuple(dict.fromkeys(names or ()))
    return Tags(unique, match) if unique or match == "exact" else None


def matching(wanted: TagFilter | None, rows: Tagged) -> Any:
    everything = rows.everything()
    if wanted is None:
        return everything
    if isinstance(wanted, Group):
        parts = [matching(part, rows) for part in wanted.filters]
        if wanted.rule == "and":
            return reduce(and_, parts, everything)
        some = reduce(or_, parts, ~everything)
        return some if wanted.rule == "or" else ~some
    if wanted.match == "exact":
        return reduce(and_, map(rows.has_tag, wanted.names), rows.has_tag_count(len(wanted.names)))
    lenient = wanted.match in ("any", "all")
    if not wanted.names:
        return everything if lenient else ~everything
    parts = [_carrying(name, rows, lenient=lenient) for name in wanted.names]
    return reduce(or_ if wanted.match.startswith("any") else and_, parts)


def _carrying(name: str, rows: Tagged, *, lenient: bool) -> Any:
    carried, excused = rows.has_tag(name), rows.has_tag_count(0)
    label, _, value = name.partition(":")
    if label in LABELS:
        # Most rows have no tags. If all of those matched, `stage:decision` would select nearly everything.
        carried, excused = carried | rows.has_label(label, value), excused & rows.has_label(label, None)
    return carried | excused if lenient else carried


def is_fuzzy(wanted: TagFilter | None) -> bool:
    return any(map(is_fuzzy, wanted.filters)) if isinstance(wanted, Group) else bool(wanted and wanted.fuzzy)


def resolve_fuzzy(wanted: TagFilter, known: Iterable[str]) -> TagFilter:
    """Replace each fuzzy tag name by the most similar tag in use, if one is similar enough."""
    if isinstance(wanted, Group):
        return replace(wanted, filters=tuple(resolve_fuzzy(part, known) for part in wanted.filters))
    if not wanted.fuzzy:
        return wanted
    nearest = (get_close_matches(name, known, n=1, cutoff=0.8) or [name] for name in wanted.names)
    return Tags(tuple(names[0] for names in nearest), wanted.match)
