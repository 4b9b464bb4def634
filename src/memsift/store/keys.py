"""Queries."""

import sqlalchemy as sa


class Keys:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
