"""The first format."""

from alembic import op

from memsift.store.tables import schema

revision = "0001"
down_revision = None


def upgrade() -> None:
    schema.create_all(op.get_bind())
