"""Queries."""

import sqlalchemy as sa


class MentalModels:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection


class ModelVersions:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection


class ModelSources:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection


class Directives:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
