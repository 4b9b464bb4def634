"""Queries on the audit trail, and on what people have ruled, erased and asked to be checked."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from memsift.domain.errors import NotFoundError
from memsift.domain.history import Action, Change, Check, Erasure, Ruling
from memsift.domain.selection import ALL, Page, Paging, Window
from memsift.models.registry import Vector
from memsift.store.memories import stored_vector, vector_columns
from memsift.store.records import Records
from memsift.store.tables import actions, changes, checks, erasures, rulings

_IN_FORCE = rulings.c.lifted_by.is_(None)
_COUNT_UP = (
    actions.update()
    .where(actions.c.key == sa.bindparam("action"))
    .values({name: actions.c[name] + sa.bindparam(f"more_{name}") for name in ("added", "removed")})
)


class Actions(Records[Action]):
    table, record = actions, Action

    def find(self, bank: int, action_id: str) -> Action | None:
        return self._first(actions.c.bank == bank, actions.c.id == action_id)

    def named(self, bank: int, action_id: str) -> Action:
        if action := self.find(bank, action_id):
            return action
        raise NotFoundError("Action", action_id)

    def of_operation(self, bank: int, operation_id: str, document_ids: Iterable[str]) -> dict[str | None, Action]:
        ours = (
            actions.c.bank == bank,
            self._among("document_id", document_ids),
            actions.c.operation_id == operation_id,
        )
        return {action.document_id: action for action in self._read(self._select(*ours))}

    def last_not_undone(self, bank: int, names: Iterable[str], final: Iterable[str] = ()) -> Action | None:
        """The last of these that changed a memory, or a later one that may show no changes, such as a review."""
        changed = self._among("name", names) & sa.exists().where(changes.c.action == actions.c.key)
        counts = changed | self._among("name", final) | actions.c.name.in_(("review", "clean", "unlearn"))
        return self._newest(actions.c.bank == bank, actions.c.undone_at.is_(None), counts)

    def page(self, bank: int, window: Window | None = None, paging: Paging = ALL, **equal: str | None) -> Page[Action]:
        conditions = [actions.c[name] == value for name, value in equal.items() if value is not None]
        return self._page([actions.c.bank == bank, *conditions, *self._within(window)], [actions.c.key.desc()], paging)

    def undone_by(self, bank: int, undos: Iterable[Action]) -> dict[datetime | None, Action]:
        """The actions that these took back, by the time of the undo, which is all that links the two."""
        times = [undo.at for undo in undos]
        found = self._all(actions.c.bank == bank, actions.c.undone_at.in_(times)) if times else []
        return {action.undone_at: action for action in found}

    def count_up(self, key: int, added: int, removed: int) -> None:
        self._connection.execute(_COUNT_UP, {"action": key, "more_added": added, "more_removed": removed})

    def last_named(self, bank: int, name: str) -> Action | None:
        return self._newest(actions.c.bank == bank, actions.c.name == name, actions.c.undone_at.is_(None))

    def newest_key(self, bank: int) -> int:
        return self._connection.scalar(sa.select(sa.func.max(actions.c.key)).where(actions.c.bank == bank)) or 0

    def copies(self, bank: int) -> list[Action]:
        return self._all(actions.c.bank == bank, actions.c.copy.is_not(None))


class Changes(Records[Change]):
    table, record = changes, Change

    def of_memory(self, memory: int) -> list[Change]:
        return self._all(changes.c.memory == memory)

    def of_action(self, action: int) -> list[Change]:
        return self._all(changes.c.action == action)


class Rulings(Records[Ruling]):
    table, record = rulings, Ruling

    def make(self, ruling: Ruling, vector: Vector | None) -> Ruling:
        return self.add(ruling, **vector_columns(vector))

    def in_force(self, bank: int) -> list[Ruling]:
        return self._all(rulings.c.bank == bank, _IN_FORCE)

    def on(self, memory_keys: Iterable[int]) -> list[Ruling]:
        return self._all(self._among("memory", memory_keys), _IN_FORCE)

    def vectors(self, bank: int) -> dict[int, Vector | None]:
        query = sa.select(rulings.c.key, rulings.c.encoder, rulings.c.vector).where(rulings.c.bank == bank, _IN_FORCE)
        return {key: stored_vector(encoder, values) for key, encoder, values in self._connection.execute(query)}

    def without_vector(self, encoder: str, limit: int) -> list[Ruling]:
        return self._read(self._select(self._lacks_vector(encoder)).limit(limit))

    def count_without_vector(self, encoder: str) -> int:
        return self._count(self._lacks_vector(encoder))

    def give_vector(self, ruling: Ruling, vector: Vector) -> None:
        """Store a ruling's vector, unless its words have been erased since."""
        self._update_where(rulings.c.key == ruling.key, rulings.c.text == ruling.text, **vector_columns(vector))

    def forget_words(self, memory_keys: Iterable[int]) -> None:
        """Keep only the hash, which still stops the same words."""
        self.forget_words_of(ruling.key for ruling in self._all(self._among("memory", memory_keys)))

    def forget_words_of(self, keys: Iterable[int]) -> None:
        self._update_where(self._among("key", keys), text=None, replacement=None, **vector_columns(None))

    def forget_orphans(self, bank: int, document_id: str | None = None) -> None:
        """Forget the words of rulings whose memory is gone: all of them, or those that came from one document."""
        orphans = self._all(rulings.c.bank == bank, rulings.c.memory.is_(None))
        self.forget_words_of(each.key for each in orphans if document_id in (None, *each.document_ids))

    def undo(self, action: int) -> None:
        self._delete(rulings.c.action == action)
        self._update_where(rulings.c.lifted_by == action, lifted_by=None)

    def clear(self, bank: int) -> None:
        self._delete(rulings.c.bank == bank)

    def _lacks_vector(self, encoder: str) -> sa.ColumnElement[bool]:
        return rulings.c.text.is_not(None) & rulings.c.encoder.is_distinct_from(encoder)


class Erasures(Records[Erasure]):
    table, record = erasures, Erasure

    def of(self, bank: int) -> list[Erasure]:
        return self._all(erasures.c.bank == bank)


class Checks(Records[Check]):
    table, record = checks, Check

    def of(self, bank: int) -> list[Check]:
        return self._all(checks.c.bank == bank)

    def named(self, bank: int, check_id: str) -> Check:
        if check := self._first(checks.c.bank == bank, checks.c.id == check_id):
            return check
        raise NotFoundError("Check", check_id)
