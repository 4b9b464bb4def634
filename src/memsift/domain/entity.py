"""Entities that memories mention, and their co-occurrence graph."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    name: str
    mentions: int
    first_seen: datetime
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class Link:
    """Two entities, by id, and how many memories name both."""

    source: str
    target: str
    weight: int
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class Graph:
    entities: list[Entity]
    links: list[Link]
