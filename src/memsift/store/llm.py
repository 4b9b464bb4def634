"""Queries."""

import sqlalchemy as sa


class LlmRequests:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection


class Errands:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
