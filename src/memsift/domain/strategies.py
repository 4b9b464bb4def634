"""Hindsight's `consolidation_strategies`: other rules for the observations of some scopes."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import BaseModel, OnErrorOmit, TypeAdapter


class Pattern(BaseModel, frozen=True):
    tags: tuple[str, ...] | None = None
    tags_match: Literal["all", "exact"] | None = None

    def matches(self, scope: Collection[str]) -> bool:
        globs = self.tags or ()
        each_found = all(any(fnmatchcase(tag, glob) for tag in scope) for glob in globs)
        no_other = all(any(fnmatchcase(tag, glob) for glob in globs) for tag in scope)
        return bool(globs) and each_found and (no_other or self.tags_match != "exact")


class Strategy(BaseModel, frozen=True):
    scopes: tuple[Pattern, ...] | None = None
    observations_mission: str | None = None
    max_observations_per_scope: int | None = None

    @property
    def is_active(self) -> bool:
        changes = bool(self.observations_mission) or self.max_observations_per_scope is not None
        return changes and any(pattern.tags for pattern in self.scopes or ())

    def claims(self, scope: Collection[str]) -> bool:
        return self.is_active and any(pattern.matches(scope) for pattern in self.scopes or ())


_STRATEGIES = TypeAdapter(list[OnErrorOmit[Strategy]])


def strategies_in(setting: Any) -> list[Strategy]:
    """Parse the setting. Invalid strategies are skipped, as in Hindsight, so that its banks can be imported."""
    return _STRATEGIES.validate_python(setting or [])


def first_claiming(strategies: Sequence[Strategy], scope: Collection[str]) -> int | None:
    """The index of the strategy that handles a scope."""
    return next((at for at, strategy in enumerate(strategies) if strategy.claims(scope)), None)
