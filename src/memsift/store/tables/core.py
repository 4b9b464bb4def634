"""The tables of banks, sources, memories and their history, and the store's identity."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, Text, false

from memsift.store.tables.columns import JSON, Counter, Instant, link, names, part_of, prose, required, table

banks = table(
    "banks",
    required("id", Text),
    prose("name"),
    prose("overrides", JSON),
    required("salt", Text),
    required("revision", Counter),
    required("removed_at_revision", Counter),
    required("generation", Counter),
    required("created_at", Instant),
    required("updated_at", Instant),
    Index("banks_by_id", "id", unique=True),
    of_bank=False,
)

jobs = table(
    "jobs",
    required("id", Text),
    required("type", Text),
    required("status", Text),
    names("document_id", nullable=True),
    required("items_count", Integer),
    required("awaited", Boolean),
    required("failures", Integer),
    Column("error", Text),
    required("due_at", Instant),
    required("created_at", Instant),
    required("updated_at", Instant),
    Column("completed_at", Instant),
    Column("subject", Counter, nullable=False, server_default="0"),
    Column("parent", Text, index=True),
    Column("room", Integer),
    Column("is_bulk", Boolean, nullable=False, server_default=false()),
    Index("jobs_by_subject", "type", "subject"),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_status", "status", "due_at"),
    Index("jobs_by_bank_and_status", "bank", "status"),
    carried=False,  # A copy has no work in hand.
)

documents = table(
    "documents",
    names("id"),
    names("tags", JSON),
    required("created_at", Instant),
    required("updated_at", Instant),
    Index("documents_by_id", "bank", "id", unique=True),
    Index("documents_by_time", "bank", "updated_at"),
)

parts = table(
    "parts",
    part_of("document", "documents"),
    prose("context"),
    prose("metadata", JSON),
    names("tags", JSON),
    names("entities", JSON),
    names("owner"),
    Column("said_at", Instant),
    required("length", Integer),
    names("strategy", nullable=True),
    prose("text"),
)

episodes = table(
    "episodes",
    part_of("document", "documents"),
    prose("problem"),
    required("solved", Boolean),
)

passages = table(
    "passages",
    part_of("document", "documents"),
    names("document_id"),
    link("part", "parts"),
    Column("position", Integer),
    required("role", Text),
    names("speaker"),
    required("digest", Text),
    Column("said_at", Instant),
    required("utc_offset", Integer),
    required("recorded_at", Instant),
    required("as_is", Boolean),
    link("job", "jobs"),
    Column("left_out", Text),
    Column("for_llm", Text),
    Column("extractor_version", Integer),
    link("episode", "episodes"),
    prose("text"),
    required("folded", Text),
    Index("passages_by_position", "document", "position"),
    Index("passages_by_digest", "document", "digest"),
)

passage_entries = table(
    "passage_entries",
    part_of("passage", "passages"),
    required("said_at", Instant),
    Column("occurred_start", Instant),
    Column("occurred_end", Instant),
    Column("encoder", Text, nullable=False, index=True),
    required("pieces", Integer),
    required("signature", LargeBinary),
    required("terms", LargeBinary),
    required("vectors", LargeBinary),
    carried=False,
)

memories = table(
    "memories",
    required("id", Text),
    required("type", Text),
    prose("text"),
    prose("context"),
    prose("metadata", JSON),
    names("tags", JSON),
    names("entities", JSON),
    names("owner"),
    names("speaker"),
    required("origin", Text),
    Column("kind", Text),
    names("topic", nullable=True),
    Column("stage", Text),
    link("passage", "passages"),
    names("document_id", nullable=True),
    Column("position", Integer),
    link("episode", "episodes"),
    required("state", Text),
    prose("reason", nullable=True),
    Column("superseded_by", Text, index=True),
    required("pinned", Boolean),
    Column("said_at", Instant),
    required("recorded_at", Instant),
    required("true_from", Instant),
    Column("true_until", Instant),
    Column("occurred_start", Instant),
    Column("occurred_end", Instant),
    Column("expires_at", Instant),
    required("updated_at", Instant),
    Column("edited_at", Instant),
    Column("retired_at", Instant),
    required("revision", Counter),
    required("recalls", Integer),
    Column("encoder", Text, index=True),
    required("folded", Text),
    required("terms", LargeBinary),
    Column("vector", LargeBinary),
    Index("memories_by_id", "bank", "id", unique=True),
    Index("memories_by_revision", "bank", "revision"),
    Index("memories_by_stage", "bank", "stage"),
)

evidence = table(
    "evidence",
    part_of("memory", "memories"),
    part_of("passage", "passages"),
    prose("text"),
    prose("sentence"),
    required("origin", Text),
    Column("said_at", Instant),
    link("episode", "episodes"),
    Column("step", Text),
    required("ruled_out", Boolean),
    required("promoted", Boolean),
    required("refined", Boolean),
)

citations = table(
    "citations",
    part_of("evidence", "evidence"),
    part_of("passage", "passages"),
    prose("words"),
)

observation_evidence = table(
    "observation_evidence",
    part_of("observation", "memories"),
    part_of("memory", "memories"),
)

actions = table(
    "actions",
    required("id", Text),
    required("name", Text),
    names("actor"),
    required("transport", Text),
    required("at", Instant),
    names("document_id", nullable=True),
    Column("memory_id", Text),
    Column("operation_id", Text),
    names("copy", nullable=True),
    required("added", Integer),
    required("removed", Integer),
    Column("undone_at", Instant),
    Index("actions_by_id", "bank", "id", unique=True),
    Index("actions_by_document", "bank", "document_id", "operation_id"),
)

changes = table(
    "changes",
    part_of("action", "actions"),
    part_of("memory", "memories"),
    prose("reason", nullable=True),
    prose("before", JSON, nullable=True),
    prose("after", JSON),
)

rulings = table(
    "rulings",
    link("action", "actions"),
    required("verdict", Text),
    link("memory", "memories"),
    required("digest", Text),
    prose("text", nullable=True),
    prose("replacement", nullable=True),
    names("document_ids", JSON),
    names("owner"),
    names("tags", JSON),
    required("made_at", Instant),
    link("lifted_by", "actions"),
    Column("encoder", Text),
    Column("vector", LargeBinary),
)

erasures = table(
    "erasures",
    required("sentence", Text),
    required("document", Text),
    required("made_at", Instant),
)

review_items = table(
    "review_items",
    required("id", Text),
    required("question", Text),
    part_of("memory", "memories"),
    link("other", "memories", "CASCADE"),
    Column("confidence", Float),
    required("created_at", Instant),
    Column("closed_at", Instant),
    link("asked_by", "actions"),
    link("answered_by", "actions"),
    Column("answer", Text),
)

appraisals = table(
    "appraisals",
    part_of("memory", "memories"),
    required("digest", Text),
    required("answer", LargeBinary),
)

audits = table(
    "audits",
    required("at", Instant),
    required("figures", JSON),
)

checks = table(
    "checks",
    required("id", Text),
    prose("query"),
    prose("text"),
    required("must", Boolean),
    names("tags", JSON),
    names("owner", nullable=True),
    required("created_at", Instant),
    Column("ran_at", Instant),
    Column("passed", Boolean),
)

# One row, which says which store this is.
identity = table(
    "identity",
    required("id", Text),
    required("began_at", Instant),
    required("confirmed", Boolean),
    of_bank=False,
)
