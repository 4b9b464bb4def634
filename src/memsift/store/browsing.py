"""Queries."""

import sqlalchemy as sa


class Browsing:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
