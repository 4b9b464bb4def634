"""Source search has an index. The worker fills it from the passages."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

COUNTER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _part_of(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, COUNTER, sa.ForeignKey(f"{target}.key", ondelete="CASCADE"), nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "passage_entries",
        sa.Column("key", COUNTER, primary_key=True),
        _part_of("bank", "banks"),
        _part_of("passage", "passages"),
        sa.Column("said_at", sa.BigInteger, nullable=False),
        sa.Column("occurred_start", sa.BigInteger),
        sa.Column("occurred_end", sa.BigInteger),
        sa.Column("encoder", sa.Text, nullable=False, index=True),
        sa.Column("pieces", sa.Integer, nullable=False),
        sa.Column("signature", sa.LargeBinary, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
        sa.Column("vectors", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
