"""Queries on passages."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.memory import UNDONE
from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.source import SPEAKING, Passage
from memsift.store import sql
from memsift.store.passage_entries import PassageEntries, PassageEntry
from memsift.store.records import Condition, Records, visible
from memsift.store.tables import evidence, memories, parts, passages, rulings
from memsift.text.normalize import fold

_CURRENT = passages.c.position.is_not(None)
_UNREAD = (_CURRENT, passages.c.for_llm.is_not(None), passages.c.job.is_(None))
_SPOKEN = sa.and_(passages.c.role.in_(SPEAKING), ~passages.c.as_is)


def _read_before(bank: int, version: int) -> list[Condition]:
    is_extracted = passages.c.role.in_((*SPEAKING, "text")) & ~passages.c.as_is
    is_earlier = sa.func.coalesce(passages.c.extractor_version, 0) < version
    is_refined = sa.exists().where(evidence.c.passage == passages.c.key, evidence.c.refined)
    return [passages.c.bank == bank, _CURRENT, passages.c.job.is_(None), is_extracted, is_earlier, ~is_refined]


class Passages(Records[Passage]):
    table, record = passages, Passage

    def page(self, document: int, audience: Audience = EVERYONE, paging: Paging = ALL) -> Page[Passage]:
        conditions = [passages.c.document == document, _CURRENT, *self._visible(audience)]
        return self._page(conditions, [passages.c.position], paging)

    def between(self, document: int, first: int, last: int, audience: Audience = EVERYONE) -> list[Passage]:
        inside = passages.c.position.between(first, last)
        query = self._select(passages.c.document == document, inside, *self._visible(audience))
        return self._read(query.order_by(passages.c.position))

    def of_part(self, part: int, last: int | None = None) -> list[Passage]:
        return self._all(passages.c.part == part, _CURRENT if last is None else passages.c.position <= last)

    def spoken_around(self, document: int, first: int, last: int, before: int, after: int) -> list[Passage]:
        """The turns from `first` to `last`, so many on each side, and the user's first. Some may come twice."""
        turns, place = self._select(passages.c.document == document, _SPOKEN), passages.c.position
        return [
            *self._read(turns.where(passages.c.role == "user", place < first).order_by(place).limit(1)),
            *self._read(turns.where(place < first).order_by(place.desc()).limit(before)),
            *self._read(turns.where(place.between(first, last))),
            *self._read(turns.where(place > last).order_by(place).limit(after)),
        ]

    def last(self, document: int, count: int) -> list[Passage]:
        query = self._select(passages.c.document == document, _CURRENT).order_by(passages.c.position.desc())
        return self._read(query.limit(count))[::-1]

    def seen_by(self, audience: Audience, keys: Iterable[int | None]) -> dict[int, Passage]:
        return {found.key: found for found in self._all(self._among("key", keys), _CURRENT, *self._visible(audience))}

    def with_digests(self, document: int, digests: Iterable[str]) -> list[Passage]:
        return self._all(passages.c.document == document, self._among("digest", digests), _CURRENT)

    def waiting(self, job: int, limit: int) -> list[Passage]:
        """A job's next passages. The withdrawn come last, so that what a new version repeats keeps its memory."""
        query = self._select(passages.c.job == job).order_by(passages.c.key)
        return self._read(query.where(_CURRENT).limit(limit)) or self._read(query.limit(limit))

    def never_read(self, job: int, document_keys: Collection[int], limit: int) -> list[Passage]:
        """A job's next passages in these documents, except those that it would only read again."""
        waiting = (passages.c.job == job, _CURRENT, passages.c.extractor_version.is_(None))
        query = self._select(*waiting, self._among("document", document_keys))
        return self._read(query.order_by(passages.c.key).limit(limit))

    def waiting_notes(self, job: int, limit: int) -> list[Passage]:
        """A job's next passages that are no turns of a conversation."""
        return self._read(self._select(passages.c.job == job, _CURRENT, ~_SPOKEN).order_by(passages.c.key).limit(limit))

    def has_waiting_turns(self, job: int) -> bool:
        return self._newest(passages.c.job == job, _CURRENT, _SPOKEN) is not None

    def count_waiting(self, job: int) -> int:
        return self._count(passages.c.job == job)

    def abandon(self, job: int, why: str) -> None:
        self._update_where(passages.c.job == job, left_out=why)

    def unread(self, document: int, limit: int) -> list[Passage]:
        """A document's first passages that the local extractor has read, and the LLM has not."""
        query = self._select(passages.c.document == document, *_UNREAD).order_by(passages.c.position)
        return self._read(query.limit(limit))

    def unread_length(self, document: int) -> int:
        length = sa.func.sum(sa.func.length(passages.c.text))
        return self._connection.scalar(sa.select(length).where(passages.c.document == document, *_UNREAD)) or 0

    def mark_read(self, document: int, keys: Iterable[int] | None = None) -> None:
        among = [] if keys is None else [self._among("key", keys)]
        self._update_where(passages.c.document == document, *_UNREAD, *among, for_llm=None)

    def left_out_for(self, bank: int, why: str, paging: Paging) -> Page[Passage]:
        conditions = [passages.c.bank == bank, _CURRENT, sql.holds(passages.c.left_out, why)]
        return self._page(conditions, [passages.c.key.desc()], paging)

    def forget_extractor_version(self, bank: int, document_ids: Iterable[str | None]) -> None:
        self._update_where(passages.c.bank == bank, self._among("document_id", document_ids), extractor_version=None)

    def read_before(self, bank: int, version: int) -> list[Passage]:
        """Those whose memories an earlier local extractor made, and no LLM, in the order of their documents."""
        return self._read(self._select(*_read_before(bank, version)).order_by(passages.c.document, passages.c.position))

    def has_read_before(self, bank: int, version: int) -> bool:
        return self._newest(*_read_before(bank, version)) is not None

    def set_extractor_version(self, keys: Iterable[int], version: int) -> None:
        self._update_where(self._among("key", keys), extractor_version=version)

    def withdrawn(self, documents: Iterable[int]) -> list[Passage]:
        return self._all(self._among("document", documents), passages.c.position.is_(None))

    def of_episode(self, episode: int, audience: Audience = EVERYONE) -> list[Passage]:
        return self._all(passages.c.episode == episode, _CURRENT, *self._visible(audience))

    def keys(self, bank: int, audience: Audience, document: int | None) -> NDArray[np.int64]:
        """The keys of the passages that a reader may see. Fetched as one string, they come ten times as fast."""
        place = passages.c.bank == bank if document is None else passages.c.document == document
        joined = sa.func.aggregate_strings(sa.cast(passages.c.key, sa.Text), ",")
        found = self._connection.scalar(sa.select(joined).where(place, *self._visible(audience)))
        return np.fromstring(found or "", np.int64, sep=",")

    def newest_key(self) -> int:
        return self._connection.scalar(sa.select(sa.func.max(passages.c.key))) or 0

    def holding(self, folded: str, keys: Iterable[int], limit: int) -> list[Passage]:
        """Those of them that hold the text, the newest first."""
        query = self._select(self._among("key", keys), _CURRENT, sql.holds(passages.c.folded, folded))
        newest = sa.func.coalesce(passages.c.said_at, passages.c.recorded_at).desc()
        return self._read(query.order_by(newest, passages.c.key.desc()).limit(limit))

    def latest_reasons(self, bank: int, count: int) -> Counter[str | None]:
        """Why each of the latest passages was left out; None for those that were kept."""
        query = sa.select(passages.c.left_out, passages.c.job).where(passages.c.bank == bank)
        rows = self._connection.execute(query.order_by(passages.c.key.desc()).limit(count))
        return Counter(why for why, job in rows if job is None)

    def openings(self, document_keys: Collection[int], length: int) -> dict[int, str]:
        """How each document begins."""
        query = sa.select(passages.c.document, sa.func.substr(passages.c.text, 1, length))
        rows = self._connection.execute(query.where(passages.c.document.in_(document_keys), passages.c.position == 0))
        return {document: text for document, text in rows}  # noqa: C416

    def tallies(self, document_keys: Collection[int]) -> dict[int, tuple[int, int]]:
        """How many passages each document has, and how many of them were left out."""
        query = sa.select(passages.c.document, sa.func.count(), sa.func.count(passages.c.left_out))
        query = query.where(passages.c.document.in_(document_keys), passages.c.position.is_not(None))
        rows = self._connection.execute(query.group_by(passages.c.document))
        return {document: (total, left_out) for document, total, left_out in rows}

    def retractions(self, document_keys: Collection[int]) -> dict[int, tuple[int, int]]:
        """How many of each document's memories were ruled wrong, and how many were undone."""
        undone = sa.case((memories.c.reason == UNDONE, memories.c.key))
        ruling = (rulings.c.memory == memories.c.key) & rulings.c.lifted_by.is_(None)
        query = sa.select(passages.c.document, *(sa.func.count(each.distinct()) for each in (rulings.c.memory, undone)))
        query = query.select_from(evidence.join(passages).join(memories, memories.c.key == evidence.c.memory))
        query = query.outerjoin(rulings, ruling).where(passages.c.document.in_(document_keys))
        rows = self._connection.execute(query.group_by(passages.c.document))
        return {document: (wrong, taken_back) for document, wrong, taken_back in rows}

    def update(self, key: int, /, **values: Any) -> None:
        """New words get a new entry in the same transaction, so that the index keeps nothing of erased ones."""
        super().update(key, **values, **({"folded": fold(values["text"])} if "text" in values else {}))
        if values.keys() & {"text", "speaker"} and (passage := self.get(key)):
            PassageEntries(self._connection).put([PassageEntry.of(passage)])

    def _row(self, record: Passage) -> dict[str, Any]:
        return super()._row(record) | {"folded": fold(record.text)}

    def _visible(self, audience: Audience) -> list[Condition]:
        if audience == EVERYONE:
            return []
        return [sa.exists().where(parts.c.key == passages.c.part, visible(parts, audience))]
