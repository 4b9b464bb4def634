"""Queries on what memories rest on: passages under facts, and facts under observations."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.memory import Citation, Evidence
from memsift.store import sql
from memsift.store.records import Records, visible
from memsift.store.tables import citations, evidence, memories, observation_evidence, passages


class EvidenceLinks(Records[Evidence]):
    table, record = evidence, Evidence

    def of_memories(self, keys: Iterable[int]) -> list[Evidence]:
        return self._all(self._among("memory", keys))

    def in_passages(self, keys: Iterable[int]) -> list[Evidence]:
        return self._all(self._among("passage", keys))

    def citing(self, keys: Iterable[int]) -> list[Evidence]:
        """The evidence that takes words from these passages."""
        cited = sa.select(citations.c.evidence).where(sql.among(citations.c.passage, list(keys)))
        return self._all(evidence.c.key.in_(cited))

    def in_document(self, document: int) -> list[Evidence]:
        return self._all(evidence.c.passage.in_(sa.select(passages.c.key).where(passages.c.document == document)))

    def refined(self, bank: int) -> list[Evidence]:
        return self._all(evidence.c.bank == bank, evidence.c.refined)

    def of_episode(self, episode: int) -> list[Evidence]:
        return self._all(evidence.c.episode == episode)

    def counts(self, memory_keys: Iterable[int]) -> dict[int, int]:
        return self._count_by(evidence.c.memory, self._among("memory", memory_keys))

    def count(self, bank: int) -> int:
        return self._count(evidence.c.bank == bank)

    def types_in(self, document: int, audience: Audience = EVERYONE) -> dict[str, int]:
        """How many facts of each type a document supports, leaving out the retired."""
        query = sa.select(memories.c.type, sa.func.count(memories.c.key.distinct()))
        query = query.select_from(passages).join(evidence).join(memories, memories.c.key == evidence.c.memory)
        query = query.where(passages.c.document == document, memories.c.state == "valid", visible(memories, audience))
        query = query.group_by(memories.c.type)
        return {kind: count for kind, count in self._connection.execute(query)}  # noqa: C416


class Citations(Records[Citation]):
    table, record = citations, Citation

    def of_evidence(self, keys: Iterable[int]) -> list[Citation]:
        return self._all(self._among("evidence", keys))

    def in_passages(self, keys: Iterable[int]) -> list[Citation]:
        return self._all(self._among("passage", keys))

    def delete_of(self, evidence_key: int) -> None:
        self._delete(citations.c.evidence == evidence_key)


class ObservationLinks:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def sources(self, observations: Iterable[int]) -> dict[int, list[int]]:
        return self._grouped("observation", "memory", observations)

    def built_on(self, facts: Iterable[int]) -> dict[int, list[int]]:
        return self._grouped("memory", "observation", facts)

    def set_sources(self, bank: int, observation: int, facts: Iterable[int]) -> None:
        self._connection.execute(observation_evidence.delete().where(observation_evidence.c.observation == observation))
        rows = [{"bank": bank, "observation": observation, "memory": fact} for fact in facts]
        self._connection.execute(observation_evidence.insert(), rows)

    def _grouped(self, by: str, other: str, keys: Iterable[int]) -> dict[int, list[int]]:
        links = observation_evidence.c
        query = sa.select(links[by], links[other]).where(sql.among(links[by], list(keys))).order_by(links.key)
        groups = defaultdict(list)
        for key, linked in self._connection.execute(query):
            groups[key].append(linked)
        return dict(groups)
