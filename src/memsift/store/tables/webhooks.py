"""The tables of webhooks. A copy of a bank takes none with it: a rehearsal must not call the real receivers."""

from sqlalchemy import Boolean, Column, Index, Integer, Text

from memsift.store.tables.columns import JSON, Instant, link, names, part_of, required, table

webhooks = table(
    "webhooks",
    required("id", Text),
    required("url", Text),
    Column("secret", Text),
    required("event_types", JSON),
    required("enabled", Boolean),
    required("method", Text),
    required("timeout_seconds", Integer),
    required("headers", JSON),
    required("params", JSON),
    required("created_at", Instant),
    required("updated_at", Instant),
    carried=False,
)

deliveries = table(
    "deliveries",
    required("id", Text),
    part_of("webhook", "webhooks"),
    required("event_id", Text),
    required("event_type", Text),
    required("operation_id", Text),
    required("outcome", Text),
    required("data", JSON),
    link("document", "documents", "CASCADE"),
    names("document_id", nullable=True),
    names("tags", JSON, nullable=True),
    required("created_at", Instant),
    required("status", Text),
    Column("due_at", Instant, index=True),
    required("attempts", Integer),
    Column("attempted_at", Instant),
    Column("response_status", Integer),
    Column("error", Text),
    Index("deliveries_by_event", "event_id", "webhook", unique=True),
    Index("deliveries_by_status", "webhook", "status", "due_at"),
    carried=False,
)
