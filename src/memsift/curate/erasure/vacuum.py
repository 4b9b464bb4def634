"""Rewriting PostgreSQL's tables, which drops the bytes that erasures have left in their files."""

from contextlib import closing

from memsift.domain.errors import InvalidError
from memsift.settings import Settings
from memsift.store.store import database_at


def vacuum(settings: Settings) -> list[str]:
    """Returns the places where deleted text may still be. Every bank waits for each table's rewrite."""
    if settings.database_url is None:
        raise InvalidError("set MEMSIFT_DATABASE_URL; on SQLite, every erasure already rewrites the file")
    with closing(database_at(settings.database_url.get_secret_value())) as database:
        return database.scrub(full=True)
