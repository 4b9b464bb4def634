"""Queries on documents, their parts and their episodes."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.errors import NotFoundError
from memsift.domain.selection import Page, Paging, Window
from memsift.domain.source import Document, Episode, Part
from memsift.store import sql
from memsift.store.records import Condition, Records, visible
from memsift.store.tables import documents, episodes, parts, passages
from memsift.text.normalize import fold
from memsift.text.secrets import mask_name


class Documents(Records[Document]):
    table, record = documents, Document

    def find(self, bank: int, document_id: str, audience: Audience = EVERYONE) -> Document | None:
        return self._first(
            documents.c.bank == bank,
            documents.c.id.in_([document_id, mask_name(document_id)]),
            *self._visible(audience),
        )

    def by_id(self, bank: int, ids: Iterable[str]) -> dict[str, Document]:
        return {each.id: each for each in self._read(self._select(documents.c.bank == bank, self._among("id", ids)))}

    def named(self, bank: int, document_id: str, audience: Audience = EVERYONE) -> Document:
        if document := self.find(bank, document_id, audience):
            return document
        raise NotFoundError("Document", document_id)

    def page(
        self, bank: int, audience: Audience, words: str | None, window: Window | None, paging: Paging
    ) -> Page[Document]:
        conditions = [documents.c.bank == bank, *self._visible(audience), *self._within(window)]
        if words:
            conditions.append(sql.holds_in_any_case(documents.c.id, words) | self._says(words, audience))
        time = documents.c[window.field if window else "updated_at"]
        return self._page(conditions, [time.desc(), documents.c.key.desc()], paging)

    def saying(self, words: str, keys: Iterable[int], audience: Audience) -> set[int]:
        return {document.key for document in self._all(self._among("key", keys), self._says(words, audience))}

    def ids(self, bank: int) -> list[str]:
        return list(self._connection.scalars(sa.select(documents.c.id).where(documents.c.bank == bank)))

    def count(self, bank: int) -> int:
        return self._count(documents.c.bank == bank)

    def last_written(self, bank: int) -> datetime | None:
        query = sa.select(sa.func.max(documents.c.updated_at)).where(documents.c.bank == bank)
        latest: datetime | None = self._connection.scalar(query)
        return latest

    def clear(self, bank: int) -> int:
        return self._delete(documents.c.bank == bank)

    def _says(self, words: str, audience: Audience) -> Condition:
        theirs = (passages.c.part == parts.c.key, visible(parts, Audience(owners=audience.owners)))
        holding = sql.holds(passages.c.folded, fold(words))
        return sa.exists().where(passages.c.document == documents.c.key, *theirs, holding)

    def _visible(self, audience: Audience) -> list[Condition]:
        conditions = [visible(documents, Audience(audience.tags))] if audience.tags else []
        if audience.owners is not None:
            theirs = visible(parts, Audience(owners=audience.owners))
            conditions.append(sa.exists().where(parts.c.document == documents.c.key, theirs))
        return conditions


class Parts(Records[Part]):
    table, record = parts, Part

    def of(self, document: int, audience: Audience = EVERYONE) -> list[Part]:
        return self._all(parts.c.document == document, visible(parts, audience))

    def texts(self, document: int, audience: Audience = EVERYONE) -> list[str]:
        query = sa.select(parts.c.text).where(parts.c.document == document, visible(parts, audience))
        return list(self._connection.scalars(query.order_by(parts.c.key)))

    def retag(self, document: int, tags: list[str]) -> None:
        self._update_where(parts.c.document == document, tags=tags)


class Episodes(Records[Episode]):
    table, record = episodes, Episode

    def latest(self, document: int) -> Episode | None:
        return self._newest(episodes.c.document == document)

    def solved(self, bank: int) -> list[Episode]:
        return self._all(episodes.c.bank == bank, episodes.c.solved)

    def of(self, document: int) -> list[Episode]:
        return self._all(episodes.c.document == document)
