"""A dry run of the judge and `decide`: what would become of memories if they were retained in this order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.history import Question
from memsift.domain.memory import FORGOTTEN, Memory, Step
from memsift.domain.statement import Relation
from memsift.models.judge import Judge
from memsift.models.registry import Models
from memsift.retain.candidate import Candidate
from memsift.retain.compare import RulingsInForce, relate
from memsift.retain.decide import Decision, Known, decide, doubt_about, overrides, repeated
from memsift.retain.neighbours import earlier_neighbours

AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Doubt:
    """A review item that the simulation would queue."""

    question: Question
    memory: int
    other: int | None = None
    confidence: float | None = None


class Simulation:
    """Reconciles memories in order, each given with its candidate, without reading or writing the store.

    A `protected` memory is never retired, and the two memories of a `settled` pair are known to be compatible.
    """

    def __init__(
        self,
        bank: Bank,
        now: datetime,
        proposed: Sequence[tuple[Memory, Candidate]],
        protected: Collection[int] = (),
        settled: Collection[frozenset[int | None]] = (),
    ) -> None:
        self._bank, self._now, self._protected, self._settled = bank, now, protected, settled
        self._keys, self._candidates = [memory.key for memory, _ in proposed], [each for _, each in proposed]
        self._neighbours = earlier_neighbours(bank, self._candidates)
        self._steps: dict[int, Step | None] = {memory.key: each.statement.step for memory, each in proposed}
        self.done = 0
        self.memories = {memory.key: memory for memory, _ in proposed}
        """The memories in their simulated state, by key."""
        self.duplicates: dict[int, int] = {}
        self.replaced: dict[int, int] = {}
        """`duplicates` and `replaced` both map a retired memory's key to its successor's."""
        self.left_out: dict[int, str] = {}
        self.doubts: list[Doubt] = []

    def advance(
        self, judge: Judge, models: Models, rulings: RulingsInForce | None = None, budget: int | None = None
    ) -> bool:
        """Decide on the next batch of candidates, and return whether any are left."""
        places = range(self.done, min(self.done + AT_ONCE, len(self._keys)))
        rulings = rulings or RulingsInForce()
        # A stored memory has no real source here. It was checked against the rulings when it was retained.
        new = {place: self._neighbours[place] for place in places if self._candidates[place].passage.part}
        stored = {place: self._neighbours[place] for place in places if place not in new}
        for neighbours, against in ((new, rulings), (stored, RulingsInForce())):
            relate(self._bank, self._candidates, neighbours, against, judge, models, budget=budget)
        for place in places:
            candidate = self._candidates[place]
            self._carry_out(self._keys[place], candidate, decide(candidate, self._known(place, rulings)))
        self.done = places.stop
        return self.done < len(self._keys)

    def survivor_of(self, key: int) -> int:
        while key in self.duplicates:
            key = self.duplicates[key]
        return key

    def _known(self, place: int, rulings: RulingsInForce) -> Known:
        key, relations = self._keys[place], self._candidates[place].relations
        related: dict[int, Relation] = {}
        for (kind, number), relation in sorted(relations.items(), key=lambda item: -item[1].same):
            if kind == "candidate" and (other := self.survivor_of(self._keys[number])) not in self.left_out:
                related.setdefault(other, relation)
        ruled = [(each, relations.get(("ruling", each.key))) for each in rulings.in_force]
        return Known(
            self._bank,
            [(self.memories[at], each) for at, each in related.items() if frozenset((at, key)) not in self._settled],
            [(ruling, relation) for ruling, relation in ruled if relation],
            steps=self._steps,
        )

    def _carry_out(self, key: int, candidate: Candidate, decision: Decision) -> None:
        self.left_out |= {each.key: FORGOTTEN for each in decision.forgotten if each.key not in self._protected}
        if decision.twin:
            key = self._merge(key, candidate, decision.twin, rewords=decision.rewords)
        elif decision.left_out and key not in self._protected:
            self.left_out[key] = decision.left_out
            return
        successors = (self._current(each.key) for each in decision.returning)
        for other in dict.fromkeys([*(rival.key for rival in decision.rivals), *successors]):
            if other != key and self.memories[key].state == self.memories[other].state == "valid":
                self._compete(self.memories[key], self.memories[other])
        doubts = [(self.memories[other.key], relation) for other, relation in decision.doubts]
        if self.memories[key].state == "valid" and (doubt := doubt_about(self.memories[key], doubts, self._now)):
            question, rival, confidence = doubt
            self.doubts.append(Doubt(question, key, rival.key, confidence))

    def _merge(self, key: int, candidate: Candidate, twin: Memory, *, rewords: bool) -> int:
        """Merge duplicates and return the key kept. Where a retain would reword the earlier, the later is kept."""
        if key in self._protected and (twin.key in self._protected or twin.state != "valid"):
            return key
        later = self.memories[key]
        keeps_later = key in self._protected or (rewords and twin.key not in self._protected and twin.state == "valid")
        keeper, copy = (later, twin) if keeps_later else (twin, later)
        values = repeated(keeper, copy, self._bank.config, is_doubtful=candidate.statement.is_doubtful)
        self.memories[keeper.key] = replace(keeper, **values)
        self.memories[copy.key] = replace(copy, state="superseded")
        self.duplicates[copy.key] = keeper.key
        return keeper.key

    def _compete(self, memory: Memory, rival: Memory) -> None:
        """Supersede the rival if it is earlier. Documents with equal times, as in an import, have no known order."""
        is_later = memory.last_said > rival.last_said or memory.document_id == rival.document_id is not None
        if is_later and overrides(memory, rival) and rival.key not in self._protected:
            self.memories[rival.key] = replace(rival, state="superseded", true_until=memory.last_said)
            self.replaced[rival.key] = memory.key

    def _current(self, key: int) -> int:
        while (successor := self.replaced.get(key, self.duplicates.get(key))) is not None:
            key = successor
        return key
