"""A statement may rest on several passages."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

COUNTER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _part_of(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, COUNTER, sa.ForeignKey(f"{target}.key", ondelete="CASCADE"), nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "citations",
        sa.Column("key", COUNTER, primary_key=True),
        _part_of("bank", "banks"),
        _part_of("evidence", "evidence"),
        _part_of("passage", "passages"),
        sa.Column("words", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
