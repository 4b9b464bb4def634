"""Queries."""

import sqlalchemy as sa


class Webhooks:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection


class Deliveries:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
