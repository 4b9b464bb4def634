"""The LLM's work waits in the table of jobs. Its calls record why their facts were refused."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

COUNTER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("subject", COUNTER, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("parent", sa.Text))
    op.add_column("jobs", sa.Column("room", sa.Integer))
    op.create_index("jobs_by_subject", "jobs", ["type", "subject"])
    op.create_index("ix_jobs_parent", "jobs", ["parent"])
    op.add_column("llm_requests", sa.Column("refusals", sa.JSON, nullable=False, server_default="{}"))

    connection = op.get_bind()
    jobs, errands = (sa.Table(name, sa.MetaData(), autoload_with=connection) for name in ("jobs", "errands"))
    # A pair that waited for the LLM is a review item too, and stays one.
    for errand in connection.execute(sa.select(errands).where(errands.c.kind != "settle")).all():
        same = {name: getattr(errand, name) for name in ("bank", "subject", "room", "due_at", "created_at")}
        renamed = {
            "type": errand.kind,
            "parent": errand.operation_id,
            "failures": errand.attempts,
            "error": errand.fault,
        }
        new = {"id": str(uuid4()), "status": "pending", "items_count": 0, "awaited": False}
        connection.execute(jobs.insert().values(**same, **renamed, **new, updated_at=errand.created_at))
    op.drop_table("errands")
