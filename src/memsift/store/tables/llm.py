"""The tables of what an LLM works on."""

from sqlalchemy import Boolean, Column, Index, Integer, Text

from memsift.store.tables.columns import JSON, Instant, link, names, part_of, prose, required, table

llm_requests = table(
    "llm_requests",
    required("id", Text),
    link("bank", "banks"),
    required("purpose", Text),
    Column("operation_id", Text, index=True),
    required("model", Text),
    required("started_at", Instant),
    required("milliseconds", Integer),
    required("input_tokens", Integer),
    required("output_tokens", Integer),
    Column("fault", Text),
    required("dropped", Integer),
    Column("refusals", JSON, nullable=False, server_default="{}"),
    Index("llm_requests_by_time", "started_at"),
    of_bank=False,
)

mental_models = table(
    "mental_models",
    names("id"),
    prose("name"),
    prose("source_query"),
    names("tags", JSON),
    required("max_tokens", Integer),
    names("trigger", JSON),
    prose("content"),
    prose("structured", JSON, nullable=True),
    required("by_llm", Boolean),
    required("withdrawn", Boolean),
    Column("expires_at", Instant),
    required("failures", Integer),
    Column("fault", Text),
    Column("failed_at", Instant),
    Column("refreshed_at", Instant),
    required("created_at", Instant),
    Index("mental_models_by_id", "bank", "id", unique=True),
)

model_versions = table(
    "model_versions",
    part_of("model", "mental_models"),
    prose("content"),
    required("changed_at", Instant),
)

model_sources = table(
    "model_sources",
    part_of("model", "mental_models"),
    part_of("memory", "memories"),
    required("cited", Boolean),
    required("current", Boolean),
)

directives = table(
    "directives",
    required("id", Text),
    prose("name"),
    prose("content"),
    required("priority", Integer),
    required("is_active", Boolean),
    names("tags", JSON),
    required("created_at", Instant),
    required("updated_at", Instant),
)
