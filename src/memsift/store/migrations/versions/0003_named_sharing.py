"""Memories with no owner are shared only through an alias. A bank that shared them with its one owner is given one."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

BANKS = sa.table("banks", sa.column("key"), sa.column("owners", sa.JSON), sa.column("overrides", sa.JSON))


def upgrade() -> None:
    connection = op.get_bind()
    for key, owners, overrides in connection.execute(sa.select(BANKS)).all():
        aliases = overrides.get("owner_aliases", {})
        people = {aliases.get(name, name) for name in ("", *owners)} - {""}
        if owners and len(people) == 1:
            joined = aliases | dict.fromkeys(["", *owners], people.pop())
            connection.execute(
                sa.update(BANKS).where(BANKS.c.key == key).values(overrides=overrides | {"owner_aliases": joined})
            )
    op.drop_column("banks", "owners")
