"""A job says whether it is an import or a long retain."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("is_bulk", sa.Boolean, nullable=False, server_default=sa.false()))
