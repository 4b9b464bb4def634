"""The tables. Every row belongs to one bank, and goes when the bank does."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, Text

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


class Instant(sa.TypeDecorator[datetime]):
    """Microseconds since 1970: the same on every store, and ready for an array."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * _MICROSECOND


JSON = sa.JSON(none_as_null=True)
schema = sa.MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _prose(name: str, kind: Any = Text, *, nullable: bool = False) -> Column[Any]:
    """A column of users' sentences. Erasure sweeps these and the `_names` columns; no other may hold users' text."""
    return Column(name, kind, nullable=nullable, info={"holds": "prose"})


def _names(name: str, kind: Any = Text, *, nullable: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=nullable, info={"holds": "names"})


def _part_of(name: str, table: str) -> Column[int]:
    return Column(name, Integer, sa.ForeignKey(f"{table}.key", ondelete="CASCADE"), nullable=False, index=True)


def _link(name: str, table: str, on_delete: str = "SET NULL") -> Column[int]:
    return Column(name, Integer, sa.ForeignKey(f"{table}.key", ondelete=on_delete), index=True)


def _table(name: str, *columns: Any) -> sa.Table:
    # Keys are never reused, since indexes in memory outlive the rows that they name.
    owner = [] if name == "banks" else [_part_of("bank", "banks")]
    key = Column("key", Integer, primary_key=True)
    return sa.Table(name, schema, key, *owner, *columns, sqlite_autoincrement=True)


banks = _table(
    "banks",
    _required("id", Text),
    _prose("name"),
    _prose("overrides", JSON),
    _names("owners", JSON),
    _required("salt", Text),
    _required("revision", Integer),
    _required("removed_at_revision", Integer),
    _required("created_at", Instant),
    _required("updated_at", Instant),
    Index("banks_by_id", "id", unique=True),
)

jobs = _table(
    "jobs",
    _required("id", Text),
    _required("type", Text),
    _required("status", Text),
    _names("document_id", nullable=True),
    _required("items_count", Integer),
    _required("awaited", Boolean),
    _required("failures", Integer),
    Column("error", Text),
    _required("due_at", Instant),
    _required("created_at", Instant),
    _required("updated_at", Instant),
    Column("completed_at", Instant),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_status", "status", "due_at"),
)

documents = _table(
    "documents",
    _names("id"),
    _names("tags", JSON),
    _required("created_at", Instant),
    _required("updated_at", Instant),
    Index("documents_by_id", "bank", "id", unique=True),
)

parts = _table(
    "parts",
    _part_of("document", "documents"),
    _prose("context"),
    _prose("metadata", JSON),
    _names("tags", JSON),
    _names("entities", JSON),
    _names("owner"),
    Column("said_at", Instant),
    _required("length", Integer),
    _prose("text"),
)

episodes = _table(
    "episodes",
    _part_of("document", "documents"),
    _prose("problem"),
    _required("solved", Boolean),
)

passages = _table(
    "passages",
    _part_of("document", "documents"),
    _names("document_id"),
    _link("part", "parts"),
    Column("position", Integer),
    _required("role", Text),
    _names("speaker"),
    _required("digest", Text),
    Column("said_at", Instant),
    _required("utc_offset", Integer),
    _required("recorded_at", Instant),
    _required("as_is", Boolean),
    _link("job", "jobs"),
    Column("left_out", Text),
    _link("episode", "episodes"),
    _prose("text"),
    _required("folded", Text),
    Index("passages_by_position", "document", "position"),
    Index("passages_by_digest", "document", "digest"),
)

memories = _table(
    "memories",
    _required("id", Text),
    _required("type", Text),
    _prose("text"),
    _prose("context"),
    _prose("metadata", JSON),
    _names("tags", JSON),
    _names("entities", JSON),
    _names("owner"),
    _names("speaker"),
    _required("origin", Text),
    Column("kind", Text),
    _names("topic", nullable=True),
    Column("stage", Text),
    _link("passage", "passages"),
    _names("document_id", nullable=True),
    Column("position", Integer),
    _link("episode", "episodes"),
    _required("state", Text),
    _prose("reason", nullable=True),
    Column("superseded_by", Text, index=True),
    _required("pinned", Boolean),
    Column("said_at", Instant),
    _required("recorded_at", Instant),
    _required("true_from", Instant),
    Column("true_until", Instant),
    Column("occurred_start", Instant),
    Column("occurred_end", Instant),
    Column("expires_at", Instant),
    _required("updated_at", Instant),
    Column("edited_at", Instant),
    Column("retired_at", Instant),
    _required("revision", Integer),
    _required("recalls", Integer),
    Column("encoder", Text, index=True),
    _required("folded", Text),
    _required("terms", LargeBinary),
    Column("vector", LargeBinary),
    Index("memories_by_id", "bank", "id", unique=True),
    Index("memories_by_revision", "bank", "revision"),
    Index("memories_by_stage", "bank", "stage"),
)

evidence = _table(
    "evidence",
    _part_of("memory", "memories"),
    _part_of("passage", "passages"),
    _prose("text"),
    _prose("sentence"),
    _required("origin", Text),
    Column("said_at", Instant),
    _link("episode", "episodes"),
    Column("step", Text),
    _required("ruled_out", Boolean),
    _required("promoted", Boolean),
)

observation_evidence = _table(
    "observation_evidence",
    _part_of("observation", "memories"),
    _part_of("memory", "memories"),
)

actions = _table(
    "actions",
    _required("id", Text),
    _required("name", Text),
    _names("actor"),
    _required("transport", Text),
    _required("at", Instant),
    _names("document_id", nullable=True),
    Column("memory_id", Text),
    Column("operation_id", Text),
    _names("copy", nullable=True),
    _required("added", Integer),
    _required("removed", Integer),
    Column("undone_at", Instant),
    Index("actions_by_id", "bank", "id", unique=True),
    Index("actions_by_document", "bank", "document_id", "operation_id"),
)

changes = _table(
    "changes",
    _part_of("action", "actions"),
    _part_of("memory", "memories"),
    _prose("reason", nullable=True),
    _prose("before", JSON, nullable=True),
    _prose("after", JSON),
)

rulings = _table(
    "rulings",
    _link("action", "actions"),
    _required("verdict", Text),
    _link("memory", "memories"),
    _required("digest", Text),
    _prose("text", nullable=True),
    _prose("replacement", nullable=True),
    _names("document_ids", JSON),
    _names("owner"),
    _names("tags", JSON),
    _required("made_at", Instant),
    _link("lifted_by", "actions"),
    Column("encoder", Text),
    Column("vector", LargeBinary),
)

erasures = _table(
    "erasures",
    _required("sentence", Text),
    _required("document", Text),
    _required("made_at", Instant),
)

review_items = _table(
    "review_items",
    _required("id", Text),
    _required("question", Text),
    _part_of("memory", "memories"),
    _link("other", "memories", "CASCADE"),
    Column("confidence", Float),
    _required("created_at", Instant),
    Column("closed_at", Instant),
    _link("asked_by", "actions"),
    _link("answered_by", "actions"),
    Column("answer", Text),
)

appraisals = _table(
    "appraisals",
    _part_of("memory", "memories"),
    _required("digest", Text),
    _required("answer", LargeBinary),
)

audits = _table(
    "audits",
    _required("at", Instant),
    _required("figures", JSON),
)

checks = _table(
    "checks",
    _required("id", Text),
    _prose("query"),
    _prose("text"),
    _required("must", Boolean),
    _names("tags", JSON),
    _names("owner", nullable=True),
    _required("created_at", Instant),
    Column("ran_at", Instant),
    Column("passed", Boolean),
)
