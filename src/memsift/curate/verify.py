"""Verifying that an action worked, by recalling as an agent would and by searching for residue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memsift.curate.actions import with_old_value
from memsift.curate.banks import settle
from memsift.curate.erasure import ledger
from memsift.curate.erasure.residue import find_residue
from memsift.curate.undo import CORRECTING
from memsift.domain.bank import Bank
from memsift.domain.errors import InvalidError
from memsift.domain.history import Action
from memsift.domain.job import Job
from memsift.domain.memory import FACT_TYPES, MEMORY_TYPES, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.source import CORRECTION
from memsift.models.judge import Claim, relations
from memsift.recall.query import Query
from memsift.recall.recall import recall
from memsift.retain.decide import SAME
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.changes import ValueChange
from memsift.text.details import figures
from memsift.text.normalize import fold, wording
from memsift.text.redaction import ERASED, Phrase, sentences
from memsift.text.words import STOP_WORDS, tokens

_ASKED_AS = {"every type": MEMORY_TYPES, "facts": FACT_TYPES, "observations alone": ("observation",)}
_JUDGED = 5
_MOST_PROBED, _NEIGHBOURS = 10, 5


@dataclass(frozen=True, slots=True)
class VerificationStep:
    name: str
    failures: list[str]


@dataclass(slots=True)
class Expectations:
    gone: list[Memory] = field(default_factory=list)
    """Memories as they read before the action: none may be recalled, in these words or in others."""
    present: list[Memory] = field(default_factory=list)
    changes: list[dict[str, object]] = field(default_factory=list)
    replaced: list[tuple[Memory, Memory]] = field(default_factory=list)
    """A memory whose value no longer holds, and the one that has the right value."""

    @property
    def concerned(self) -> list[Memory]:
        return [*self.gone, *self.present]


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifyOptions:
    action_id: str | None = None
    """The action to verify. Defaults to the last correction, unless `gone` or `present` is given."""
    queries: Sequence[str] = ()
    gone: Sequence[str] = ()
    present: Sequence[str] = ()
    neighbours: Sequence[str] = ()
    """The ids of facts that must still be recalled, even if they hold the old value."""


@dataclass(frozen=True, slots=True)
class VerificationReport:
    at: datetime
    action: Action | None
    changes: list[dict[str, object]]
    queries: list[str]
    steps: list[VerificationStep]
    operations: list[Job]

    @property
    def passed(self) -> bool:
        return not any(step.failures for step in self.steps)


def verify(services: Services, bank_id: str, request: VerifyOptions) -> VerificationReport:
    settled = settle(services, bank_id)
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        erasures = ledger.read(services.backups.ledger)
        action = _action(tx, bank, request, erasures)
        is_erasure, entry = action is not None and action.name == "erase", erasures.of(action.id) if action else None
        expected = _expected_after(tx, action) if action else Expectations()
        erased_from = ledger.documents_among(tx, bank, (home for _, home in entry.marks)) if entry else []
        neighbours = _unaffected_facts(tx, bank, expected, [each.id for each in erased_from], services.clock())
        named = {name: tx.memories.find(bank.key, name) for name in request.neighbours}
        operations = tx.jobs.page(bank.key, None, None, Paging(20)).items
    probe = _Probe(services, bank, expected, request)
    failed = [job for job in operations if job.status == "failed" and action and job.updated_at >= action.at]
    work = [*([] if settled else ["it is still running"]), *(f"operation {job.id} failed" for job in failed)]
    residue = find_residue(services, bank, entry, request.gone) if is_erasure else {}
    steps = [
        VerificationStep("Background work has ended", work),
        *probe.absence(),
        *probe.old_values(),
        *probe.presence(),
        *(VerificationStep(name, failures) for name, failures in residue.items()),
        probe.neighbours(named | {memory.id: memory for memory in neighbours if not probe.is_residue(memory)}),
    ]
    # The report is meant to be kept, so it must not become another copy of the erased text.
    queries = [ERASED if is_erasure and probe.holds_given(query) else query for query in probe.queries]
    return VerificationReport(services.clock(), action, expected.changes, queries, steps, operations)


def _action(tx: Transaction, bank: Bank, request: VerifyOptions, erasures: ledger.Ledger) -> Action | None:
    if request.action_id:
        return tx.actions.named(bank.key, request.action_id)
    if request.gone or request.present:
        # Words that were once erased are verified as an erasure, which is stricter.
        fingerprints = {ledger.Fingerprint.of(fold(text), bank.salt) for text in request.gone}
        theirs = (each for each in reversed(erasures.entries) if each.bounds is None and fingerprints & {*each.phrases})
        return next(filter(None, (tx.actions.find(bank.key, entry.action_id) for entry in theirs)), None)
    if last := tx.actions.last_not_undone(bank.key, (*CORRECTING, "undo"), final=["erase"]):
        return last
    raise InvalidError("there is no correction to verify; say which words must be gone or present")


def _expected_after(tx: Transaction, action: Action) -> Expectations:
    expected = Expectations()
    present: dict[int, Memory] = {}
    changes = tx.changes.of_action(action.key)
    memories = tx.memories.by_key(change.memory for change in changes)
    for change in changes:
        memory, before = memories[change.memory], change.before or {}
        if memory.type == "observation":
            continue
        expected.changes.append(
            {"memory_id": memory.id, "before": change.before, "after": change.after or {"text": memory.text}}
        )
        if change.after.get("state", "valid") != "valid":
            expected.gone.append(memory)
            present.pop(memory.key, None)
        elif (
            "text" in before or "state" in before or (memory.state_at(action.at) if before else memory.state) == "valid"
        ):
            present[memory.key] = memory
        if "text" in before and wording(before["text"]) != wording(memory.text):
            expected.gone.append(replace(memory, text=before["text"]))
            expected.replaced.append((expected.gone[-1], memory))
        successor = tx.memories.find(memory.bank, change.after.get("superseded_by"))
        # Other actions also supersede a duplicate, whose words are no old value.
        if successor and (action.name == "correct" or (action.name == "review" and _differ(memory, successor))):
            expected.replaced.append((memory, successor))
        if memory.key in present and (rival := _rival(tx, memory, before.get("superseded_by"))):
            expected.replaced.append((rival, memory))
    return replace(expected, present=list(present.values()))


def _rival(tx: Transaction, restored: Memory, successor_id: str | None) -> Memory | None:
    """The memory that had replaced a restored one, unless both may be true, as after a wrong replacement."""
    successor = tx.memories.find(restored.bank, successor_id)
    latest = (successor and tx.memories.last_of_chain(successor)) or successor
    if not (successor and latest) or latest.key == restored.key:
        return None
    is_correction = (successor.document_id or "").startswith(CORRECTION)
    return latest if is_correction or _differ(latest, restored) else None


def _differ(one: Memory, other: Memory) -> bool:
    return bool(figures(one.text) - figures(other.text) and figures(other.text) - figures(one.text))


def _unaffected_facts(
    tx: Transaction, bank: Bank, expected: Expectations, documents: list[str], now: datetime
) -> list[Memory]:
    """Facts that the action should not have affected: from the documents that it touched, or else the newest."""
    touched = [*documents, *filter(None, (memory.document_id for memory in expected.concerned))]
    concerned = {memory.key for memory in expected.concerned}
    found: dict[int, Memory] = {}
    for document_id in [*list(dict.fromkeys(touched))[:_MOST_PROBED], None]:
        wanted = MemoryFilter(types=FACT_TYPES, document_id=document_id)
        facts = tx.memories.page(bank.key, wanted, now, Paging(_NEIGHBOURS + len(concerned))).items
        found |= {fact.key: fact for fact in facts if fact.key not in concerned}
        if len(found) >= _NEIGHBOURS:
            break
    return list(found.values())[:_NEIGHBOURS]


class _Probe:
    def __init__(self, services: Services, bank: Bank, expected: Expectations, request: VerifyOptions) -> None:
        self._services, self._bank, self._expected, self._request = services, bank, expected, request
        self._given = [Phrase(text) for text in request.gone]
        self._wrong = {wording(memory.text): memory for memory in expected.gone}
        self._sought = [(Phrase(text), memory) for text, memory in list(self._wrong.items())[:_MOST_PROBED] if text]
        self._right = {memory.key: memory.text for memory in expected.present}
        made = [query for memory in expected.concerned[:_MOST_PROBED] for query in _rewordings(memory)]
        self.queries = list(dict.fromkeys([*request.queries, *made, *request.gone, *request.present]))

    def absence(self) -> list[VerificationStep]:
        if not (self._expected.gone or self._given):
            return []
        recalled = {
            name: {query: self._recall(query, types) for query in self.queries} for name, types in _ASKED_AS.items()
        }
        reworded = self._rewordings_among(
            memory for answers in recalled.values() for found in answers.values() for memory in found[:_JUDGED]
        )
        steps = []
        for name, answers in recalled.items():
            failures = {
                memory.id: f"'{query}' recalls {memory.id}: {memory.text}"
                for query, found in reversed(answers.items())
                for memory in found
                if memory.key in reworded or self.is_residue(memory)
            }
            steps.append(VerificationStep(f"It is not recalled, asking for {name}", list(failures.values())))
        with self._services.store.read() as tx:
            listed = tx.memories.page(self._bank.key, MemoryFilter(), self._services.clock()).items
            retired = {memory.key for memory in self._expected.gone if memory.state != "valid"}
            above = {key for keys in tx.observations.built_on(retired).values() for key in keys}
        residue = [memory for memory in listed if memory.key in above or self.is_residue(memory)]
        for name, kinds in (("fact", FACT_TYPES), ("observation", ("observation",))):
            steps.append(
                VerificationStep(
                    f"No listed {name} holds it", [f"{m.id}: {m.text}" for m in residue if m.type in kinds]
                )
            )
        return [*steps, self._mental_models()]

    def old_values(self) -> list[VerificationStep]:
        """Check that no valid memory or mental model has the old value, except the neighbours that the caller named."""
        if not self._expected.replaced:
            return []
        now, spared = self._services.clock(), {*self._request.neighbours, *(each.id for each in self._expected.present)}
        with self._services.store.read() as tx:
            valid = [
                each for each in tx.memories.page(self._bank.key, MemoryFilter(), now).items if each.id not in spared
            ]
            models = {each.id: each.content_at(now) or "" for each in tx.mental_models.page(self._bank.key).items}
        failures = []
        for old, new in self._expected.replaced:
            stale = [each.memory for each in with_old_value(self._bank, old, new.text, valid)]
            stale += [each for each in valid if each.key == old.key != new.key]
            failures += [f"{each.id}: {each.text}" for each in stale]
            change = ValueChange.between(old.text, new.text)
            failures += [
                f"mental model {name}" for name in models if any(map(change.is_missed_by, sentences(models[name])))
            ]
        return [VerificationStep("No other memory carries the old value", list(dict.fromkeys(failures)))]

    def _mental_models(self) -> VerificationStep:
        wrong, now = {memory.key for memory in self._expected.gone if memory.state != "valid"}, self._services.clock()
        with self._services.store.read() as tx:
            failures = [
                f"mental model {model.id} does"
                for model in tx.mental_models.page(self._bank.key).items
                if (content := model.content_at(now))
                if self.holds_given(content) or any(each.memory in wrong for each in tx.model_sources.of(model.key))
            ]
        return VerificationStep("No mental model in service uses it", failures)

    def presence(self) -> list[VerificationStep]:
        wanted, asked = self._expected.present[:_MOST_PROBED], self._request.queries
        if not (wanted or self._request.present):
            return []
        failures = [
            f"'{query}' does not recall {memory.id}, asking for {name}"
            for memory in wanted
            for query in [*(asked if len(wanted) == 1 else []), memory.text]
            for name, types in _ASKED_AS.items()
            if not self._finds(query, memory, types)
        ]
        failures += [
            f"'{query}' recalls nothing that holds '{text}', asking for {name}"
            for text in self._request.present
            for query in asked or [text]
            for name, types in _ASKED_AS.items()
            if not any(Phrase(text).is_said_in(memory.text) for memory in self._recall(query, types))
        ]
        return [VerificationStep("The right fact is recalled", failures)]

    def neighbours(self, by_id: dict[str, Memory | None]) -> VerificationStep:
        lost = [name for name, memory in by_id.items() if not (memory and self._finds(memory.text, memory, FACT_TYPES))]
        return VerificationStep(
            f"Neighbouring facts are still recalled ({len(by_id)} tried)", [f"{name} is not" for name in lost]
        )

    def holds_given(self, text: str) -> bool:
        return any(phrase.is_said_in(text) for phrase in self._given)

    def is_residue(self, memory: Memory) -> bool:
        if self.holds_given(memory.text):
            return True
        if memory.key in self._right or not self._wrong:
            return False
        text = memory.text
        for right in self._right.values() if memory.type == "observation" else ():
            text = text.replace(right, ERASED)  # The right words may contain the wrong ones.
        text = wording(text)
        holding = [self._wrong.get(text), *(wrong for phrase, wrong in self._sought if phrase.is_in(text))]
        return any(wrong and self._bank.same_scope(wrong, memory) for wrong in holding)

    def _recall(self, text: str, types: tuple[str, ...]) -> list[Memory]:
        results = recall(self._services, self._bank.id, Query(text=text, types=types)).results
        return [memory for result in results for memory in (result.memory, *result.sources)]

    def _finds(self, text: str, memory: Memory, types: tuple[str, ...]) -> bool:
        return any(memory.key == found.key for found in self._recall(text, types))

    def _rewordings_among(self, memories: Iterable[Memory]) -> set[int]:
        others = {each.key: each for each in memories if each.key not in self._right and each.type != "observation"}
        pairs = [(w, m) for _, w in self._sought for m in others.values() if self._bank.same_scope(w, m)]
        claims = [(Claim(wrong.text, None), Claim(memory.text, None)) for wrong, memory in pairs]
        judged = relations(claims, self._services.models) if claims else []
        return {memory.key for (_, memory), relation in zip(pairs, judged, strict=True) if relation.same >= SAME}


def _rewordings(memory: Memory) -> list[str]:
    words = " ".join(word for word in tokens(memory.text) if word not in STOP_WORDS)
    return [text for text in (memory.text, words, " ".join(memory.entities)) if text]
