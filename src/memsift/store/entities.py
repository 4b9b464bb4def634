"""Queries."""

import sqlalchemy as sa


class Entities:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
