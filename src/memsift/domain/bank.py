"""Banks, and the scopes that keep their memories apart."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from secrets import token_hex
from typing import Any, Protocol

from memsift.domain.config import BankConfig
from memsift.domain.projects import IN_PROJECT, PREFIX, if_personal
from memsift.domain.tags import TagFilter

NOBODY = ""
PROVENANCE_PREFIXES = ("session:", "parent:")


class Scoped(Protocol):
    @property
    def owner(self) -> str: ...
    @property
    def tags(self) -> list[str]: ...


@dataclass(frozen=True, kw_only=True)
class Bank:
    key: int = 0
    id: str
    name: str
    overrides: dict[str, Any] = field(default_factory=dict)
    salt: str = field(default_factory=lambda: token_hex(16))
    """The key for the hashes in the bank's rulings."""
    revision: int = 0
    """Increases with every write to the bank's memories."""
    removed_at_revision: int = 0
    generation: int = 0
    """Changes when a restore rolls keys and revisions back. Data derived from another generation is invalid."""
    created_at: datetime
    updated_at: datetime

    @cached_property
    def config(self) -> BankConfig:
        return BankConfig.of(self.overrides)

    def ids_of(self, owner: str) -> frozenset[str]:
        """Every id under which this owner's memories are stored. The empty id counts only through an alias."""
        aliases = self.config.owner_aliases
        person = aliases.get(owner, owner)
        return frozenset(name for name in (owner, person, *aliases) if aliases.get(name, name) == person)

    def isolating(self, tags: list[str]) -> frozenset[str]:
        prefixes = (*self.config.isolating_tag_prefixes, *([PREFIX] if IN_PROJECT in tags else []))
        return frozenset(tag for tag in tags if tag.startswith(prefixes))

    def scope_of(self, one: Scoped) -> tuple[frozenset[str], frozenset[str]]:
        return self.ids_of(one.owner), self.isolating(one.tags)

    def same_scope(self, one: Scoped, other: Scoped) -> bool:
        same_owner = one.owner == other.owner or other.owner in self.ids_of(one.owner)
        return same_owner and self.isolating(one.tags) == self.isolating(other.tags)

    def may_come_from(self, one: Scoped, source: Scoped) -> bool:
        """Whether a source's statements can have this scope: its own, or that of the personal ones in a project."""
        scopes = (self.isolating(source.tags), self.isolating(if_personal(source.tags)))
        return source.owner in self.ids_of(one.owner) and self.isolating(one.tags) in scopes

    def tags_agree(self, one: Scoped, other: Scoped) -> bool:
        """False when each has a tag that the other lacks, provenance aside: they may be about different things."""
        ours, theirs = ({tag for tag in each.tags if not tag.startswith(PROVENANCE_PREFIXES)} for each in (one, other))
        return ours <= theirs or theirs <= ours

    def audience(self, tags: TagFilter | None = None, owner: str | None = None) -> "Audience":
        return Audience(tags, None if owner is None else self.ids_of(owner))


@dataclass(frozen=True, slots=True)
class Audience:
    """Which memories a reader may see. The filter applies to every part of a reply, not only to the results."""

    tags: TagFilter | None = None
    owners: frozenset[str] | None = None


EVERYONE = Audience()
