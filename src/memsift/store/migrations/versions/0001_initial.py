"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "banks",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("overrides", sa.JSON(), nullable=False),
        sa.Column("owners", sa.JSON(), nullable=False),
        sa.Column("salt", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("removed_at_revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("banks_by_id", "banks", ["id"], unique=True)
    op.create_table(
        "actions",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("transport", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("document_id", sa.Text()),
        sa.Column("memory_id", sa.Text()),
        sa.Column("operation_id", sa.Text()),
        sa.Column("copy", sa.Text()),
        sa.Column("added", sa.Integer(), nullable=False),
        sa.Column("removed", sa.Integer(), nullable=False),
        sa.Column("undone_at", sa.BigInteger()),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("actions_by_document", "actions", ["bank", "document_id", "operation_id"])
    op.create_index("actions_by_id", "actions", ["bank", "id"], unique=True)
    op.create_index("ix_actions_bank", "actions", ["bank"])
    op.create_table(
        "audits",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_audits_bank", "audits", ["bank"])
    op.create_table(
        "checks",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("must", sa.Boolean(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("owner", sa.Text()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("ran_at", sa.BigInteger()),
        sa.Column("passed", sa.Boolean()),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_checks_bank", "checks", ["bank"])
    op.create_table(
        "documents",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("documents_by_id", "documents", ["bank", "id"], unique=True)
    op.create_index("ix_documents_bank", "documents", ["bank"])
    op.create_table(
        "erasures",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("sentence", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_erasures_bank", "erasures", ["bank"])
    op.create_table(
        "jobs",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text()),
        sa.Column("items_count", sa.Integer(), nullable=False),
        sa.Column("awaited", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("completed_at", sa.BigInteger()),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_bank", "jobs", ["bank"])
    op.create_index("jobs_by_id", "jobs", ["id"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status", "due_at"])
    op.create_table(
        "episodes",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("document", sa.Integer(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.Column("solved", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_episodes_bank", "episodes", ["bank"])
    op.create_index("ix_episodes_document", "episodes", ["document"])
    op.create_table(
        "parts",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("document", sa.Integer(), nullable=False),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("entities", sa.JSON(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("said_at", sa.BigInteger()),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_parts_bank", "parts", ["bank"])
    op.create_index("ix_parts_document", "parts", ["document"])
    op.create_table(
        "passages",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("document", sa.Integer(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer()),
        sa.Column("position", sa.Integer()),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("said_at", sa.BigInteger()),
        sa.Column("utc_offset", sa.Integer(), nullable=False),
        sa.Column("recorded_at", sa.BigInteger(), nullable=False),
        sa.Column("as_is", sa.Boolean(), nullable=False),
        sa.Column("job", sa.Integer()),
        sa.Column("left_out", sa.Text()),
        sa.Column("episode", sa.Integer()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["episode"], ["episodes.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["part"], ["parts.key"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_passages_bank", "passages", ["bank"])
    op.create_index("ix_passages_document", "passages", ["document"])
    op.create_index("ix_passages_episode", "passages", ["episode"])
    op.create_index("ix_passages_job", "passages", ["job"])
    op.create_index("ix_passages_part", "passages", ["part"])
    op.create_index("passages_by_digest", "passages", ["document", "digest"])
    op.create_index("passages_by_position", "passages", ["document", "position"])
    op.create_table(
        "memories",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("entities", sa.JSON(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("topic", sa.Text()),
        sa.Column("stage", sa.Text()),
        sa.Column("passage", sa.Integer()),
        sa.Column("document_id", sa.Text()),
        sa.Column("position", sa.Integer()),
        sa.Column("episode", sa.Integer()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("superseded_by", sa.Text()),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("said_at", sa.BigInteger()),
        sa.Column("recorded_at", sa.BigInteger(), nullable=False),
        sa.Column("true_from", sa.BigInteger(), nullable=False),
        sa.Column("true_until", sa.BigInteger()),
        sa.Column("occurred_start", sa.BigInteger()),
        sa.Column("occurred_end", sa.BigInteger()),
        sa.Column("expires_at", sa.BigInteger()),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("edited_at", sa.BigInteger()),
        sa.Column("retired_at", sa.BigInteger()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("recalls", sa.Integer(), nullable=False),
        sa.Column("encoder", sa.Text()),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("terms", sa.LargeBinary(), nullable=False),
        sa.Column("vector", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["episode"], ["episodes.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["passage"], ["passages.key"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_memories_bank", "memories", ["bank"])
    op.create_index("ix_memories_encoder", "memories", ["encoder"])
    op.create_index("ix_memories_episode", "memories", ["episode"])
    op.create_index("ix_memories_passage", "memories", ["passage"])
    op.create_index("ix_memories_superseded_by", "memories", ["superseded_by"])
    op.create_index("memories_by_id", "memories", ["bank", "id"], unique=True)
    op.create_index("memories_by_revision", "memories", ["bank", "revision"])
    op.create_index("memories_by_stage", "memories", ["bank", "stage"])
    op.create_table(
        "appraisals",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("memory", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("answer", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_appraisals_bank", "appraisals", ["bank"])
    op.create_index("ix_appraisals_memory", "appraisals", ["memory"])
    op.create_table(
        "changes",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("action", sa.Integer(), nullable=False),
        sa.Column("memory", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("before", sa.JSON()),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["action"], ["actions.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_changes_action", "changes", ["action"])
    op.create_index("ix_changes_bank", "changes", ["bank"])
    op.create_index("ix_changes_memory", "changes", ["memory"])
    op.create_table(
        "evidence",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("memory", sa.Integer(), nullable=False),
        sa.Column("passage", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("sentence", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("said_at", sa.BigInteger()),
        sa.Column("episode", sa.Integer()),
        sa.Column("step", sa.Text()),
        sa.Column("ruled_out", sa.Boolean(), nullable=False),
        sa.Column("promoted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["episode"], ["episodes.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["passage"], ["passages.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_evidence_bank", "evidence", ["bank"])
    op.create_index("ix_evidence_episode", "evidence", ["episode"])
    op.create_index("ix_evidence_memory", "evidence", ["memory"])
    op.create_index("ix_evidence_passage", "evidence", ["passage"])
    op.create_table(
        "observation_evidence",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("observation", sa.Integer(), nullable=False),
        sa.Column("memory", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["observation"], ["memories.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_observation_evidence_bank", "observation_evidence", ["bank"])
    op.create_index("ix_observation_evidence_memory", "observation_evidence", ["memory"])
    op.create_index("ix_observation_evidence_observation", "observation_evidence", ["observation"])
    op.create_table(
        "review_items",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("memory", sa.Integer(), nullable=False),
        sa.Column("other", sa.Integer()),
        sa.Column("confidence", sa.Float()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("closed_at", sa.BigInteger()),
        sa.Column("asked_by", sa.Integer()),
        sa.Column("answered_by", sa.Integer()),
        sa.Column("answer", sa.Text()),
        sa.ForeignKeyConstraint(["answered_by"], ["actions.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["asked_by"], ["actions.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["other"], ["memories.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_review_items_answered_by", "review_items", ["answered_by"])
    op.create_index("ix_review_items_asked_by", "review_items", ["asked_by"])
    op.create_index("ix_review_items_bank", "review_items", ["bank"])
    op.create_index("ix_review_items_memory", "review_items", ["memory"])
    op.create_index("ix_review_items_other", "review_items", ["other"])
    op.create_table(
        "rulings",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Integer(), nullable=False),
        sa.Column("action", sa.Integer()),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("memory", sa.Integer()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("replacement", sa.Text()),
        sa.Column("document_ids", sa.JSON(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.Column("lifted_by", sa.Integer()),
        sa.Column("encoder", sa.Text()),
        sa.Column("vector", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["action"], ["actions.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["bank"], ["banks.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["lifted_by"], ["actions.key"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rulings_action", "rulings", ["action"])
    op.create_index("ix_rulings_bank", "rulings", ["bank"])
    op.create_index("ix_rulings_lifted_by", "rulings", ["lifted_by"])
    op.create_index("ix_rulings_memory", "rulings", ["memory"])
