"""Proving that an action worked, by asking the way an agent would and by looking for what is left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memsift.curate import expectations
from memsift.curate.banks import settle
from memsift.curate.erasure import ledger
from memsift.curate.erasure.erase import quarry_again
from memsift.curate.erasure.files import files_holding, files_under
from memsift.curate.erasure.quarry import Quarry, search, texts_of
from memsift.curate.expectations import MOST_PROBED, Expectations
from memsift.curate.undo import CORRECTING
from memsift.domain.bank import Bank
from memsift.domain.errors import InvalidError
from memsift.domain.history import Action
from memsift.domain.job import Job
from memsift.domain.memory import FACT_TYPES, MEMORY_TYPES, STATES, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.inference.judge import SAME, Claim, bearings
from memsift.language.striking import Phrase
from memsift.language.text import fold, wording
from memsift.language.words import STOP_WORDS, tokens
from memsift.recall.query import Query
from memsift.recall.recall import recall
from memsift.services import Services

ASKED_AS = {"every type": MEMORY_TYPES, "facts": FACT_TYPES, "observations alone": ("observation",)}
NEIGHBOURS, JUDGED = 5, 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    action_id: str | None = None
    """By default the last correction, unless the request says itself what to look for."""
    queries: Sequence[str] = ()
    gone: Sequence[str] = ()
    present: Sequence[str] = ()
    neighbours: Sequence[str] = ()
    """The ids of facts that must have come through unharmed."""


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Verification:
    at: datetime
    action: Action | None
    changes: list[dict[str, object]]
    queries: list[str]
    steps: list[Step]
    operations: list[Job]

    @property
    def passed(self) -> bool:
        return not any(step.failures for step in self.steps)


def verify(services: Services, bank_id: str, request: Request) -> Verification:
    settled = settle(services, bank_id)
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        action = tx.actions.named(bank.key, request.action_id) if request.action_id else None
        if action is None and not (request.gone or request.present):
            action = tx.actions.last_not_undone(bank.key, (*CORRECTING, "erase", "undo"))
            if action is None:
                raise InvalidError("there is no correction to verify; say which words must be gone or present")
        expected = expectations.after(tx, action) if action else Expectations()
        operations = tx.jobs.page(bank.key, None, None, Paging(20)).items
    probe = _Probe(services, bank, expected, request)
    failed = [job for job in operations if job.status == "failed" and action and job.updated_at >= action.at]
    work = [*([] if settled else ["it is still running"]), *(f"operation {job.id} failed" for job in failed)]
    steps = [Step("Background work has ended", work), *probe.absence(), *probe.presence()]
    if action and action.name == "erase":
        steps += _erasure_steps(services, bank, action, request.gone)
    steps.append(probe.neighbours(action))
    return Verification(services.clock(), action, expected.changes, probe.queries, steps, operations)


class _Probe:
    def __init__(self, services: Services, bank: Bank, expected: Expectations, request: Request) -> None:
        self._services, self._bank, self._expected, self._request = services, bank, expected, request
        self._phrases = [Phrase(text) for text in request.gone]
        made = [query for memory in expected.concerned[:MOST_PROBED] for query in _rewordings(memory)]
        self.queries = list(dict.fromkeys([*request.queries, *made, *request.gone, *request.present]))

    def absence(self) -> list[Step]:
        if not (self._expected.gone or self._phrases):
            return []
        steps = []
        for name, types in ASKED_AS.items():
            recalled = {query: self._recall(query, types) for query in self.queries}
            reworded = self._rewordings_among(memory for found in recalled.values() for memory in found[:JUDGED])
            failures = {
                memory.id: f"'{query}' recalls {memory.id}: {memory.text}"
                for query, found in recalled.items()
                for memory in found
                if memory.key in reworded or self._is_residue(memory)
            }
            steps.append(Step(f"It is not recalled, asking for {name}", list(failures.values())))
        with self._services.store.read() as tx:
            listed = tx.memories.page(self._bank.key, MemoryFilter(), self._services.clock()).items
            retired = {memory.key for memory in self._expected.gone if memory.state != "valid"}
            above = {key for keys in tx.observations.built_on(retired).values() for key in keys}
        residue = [memory for memory in listed if memory.key in above or self._is_residue(memory)]
        for name, kinds in (("fact", FACT_TYPES), ("observation", ("observation",))):
            steps.append(Step(f"No listed {name} holds it", [f"{m.id}: {m.text}" for m in residue if m.type in kinds]))
        return steps

    def presence(self) -> list[Step]:
        wanted, asked = self._expected.present[:MOST_PROBED], self._request.queries
        if not (wanted or self._request.present):
            return []
        failures = [
            f"'{query}' does not recall {memory.id}, asking for {name}"
            for memory in wanted
            for query in [*(asked if len(wanted) == 1 else []), memory.text]
            for name, types in ASKED_AS.items()
            if not self._finds(query, memory, types)
        ]
        failures += [
            f"'{query}' recalls nothing that holds '{text}'"
            for text in self._request.present
            for query in asked or [text]
            if not any(Phrase(text).is_in(fold(memory.text)) for memory in self._recall(query, MEMORY_TYPES))
        ]
        return [Step("The right fact is recalled", failures)]

    def neighbours(self, action: Action | None) -> Step:
        """Those named, and the facts from the same documents that held when the action was taken."""
        concerned, now = self._expected.concerned, self._services.clock()
        with self._services.store.read() as tx:
            named = {name: tx.memories.find(self._bank.key, name) for name in self._request.neighbours}
            nearby = [
                memory
                for document_id in {memory.document_id for memory in concerned[:MOST_PROBED]} - {None}
                for memory in tx.memories.page(
                    self._bank.key, MemoryFilter(states=STATES, document_id=document_id), now
                ).items
                if memory.state_at(now) == "valid" or (action and memory.retired_at and memory.retired_at >= action.at)
            ]
        ours = {memory.id for memory in concerned}
        named |= {memory.id: memory for memory in [each for each in nearby if each.id not in ours][:NEIGHBOURS]}
        lost = [name for name, memory in named.items() if not (memory and self._finds(memory.text, memory, FACT_TYPES))]
        return Step(f"Neighbouring facts are still recalled ({len(named)} tried)", [f"{name} is not" for name in lost])

    def _recall(self, text: str, types: tuple[str, ...]) -> list[Memory]:
        return [
            result.memory for result in recall(self._services, self._bank.id, Query(text=text, types=types)).results
        ]

    def _finds(self, text: str, memory: Memory, types: tuple[str, ...]) -> bool:
        results = recall(self._services, self._bank.id, Query(text=text, types=types)).results
        return any(memory.key == found.key for result in results for found in (result.memory, *result.sources))

    def _is_residue(self, memory: Memory) -> bool:
        text, is_right = wording(memory.text), any(right.text in memory.text for right in self._expected.present)
        old = (gone for gone in self._expected.gone if self._bank.same_scope(gone, memory))
        given = any(phrase.is_in(fold(memory.text)) for phrase in self._phrases)
        return given or (not is_right and any(Phrase(wording(gone.text)).is_in(text) for gone in old))

    def _rewordings_among(self, memories: Iterable[Memory]) -> set[int]:
        right = {memory.key for memory in self._expected.present}
        others = {memory.key: memory for memory in memories if memory.key not in right and memory.type != "observation"}
        pairs = [
            (g, m) for g in self._expected.gone[:MOST_PROBED] for m in others.values() if self._bank.same_scope(g, m)
        ]
        judged = bearings([(Claim(g.text, None), Claim(m.text, None)) for g, m in pairs], self._services.models)
        return {memory.key for (_, memory), bearing in zip(pairs, judged, strict=True) if bearing.same >= SAME}


def _rewordings(memory: Memory) -> list[str]:
    words = " ".join(word for word in tokens(memory.text) if word not in STOP_WORDS)
    return [text for text in (memory.text, words, " ".join(memory.entities)) if text]


def _erasure_steps(services: Services, bank: Bank, action: Action, given: Sequence[str]) -> list[Step]:
    """The erased words are known only by their hashes, unless the request gives them."""
    entries = [entry for entry in ledger.read(services.backups) if entry.action_id == action.id]
    with services.store.read() as tx:
        quarries = [quarry_again(tx, bank, entry) for entry in entries] or [Quarry([Phrase(text) for text in given])]
        cells = [find.cell for quarry in quarries for find in search(tx, bank, quarry)]
        in_use = "\n".join(fold(text) for each in tx.banks.page().items for text in texts_of(tx, each)) if given else ""
    steps = [
        Step(
            "The ledger has it, for any later restore", [] if entries else [f"it is not in {services.backups.ledger}"]
        ),
        Step(
            "No source, history or setting holds it", [f"{cell.table}.{cell.column}, row {cell.key}" for cell in cells]
        ),
    ]
    # Bytes that a look-alike or another bank accounts for prove nothing either way.
    if unaccounted := [text for text in given if fold(text) not in in_use]:
        holding = files_holding(files_under(services.settings.home), unaccounted)
        steps.append(Step("No file holds its bytes", list(map(str, holding))))
    return steps
