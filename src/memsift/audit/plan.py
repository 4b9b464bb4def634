"""Deciding, from what the models propose, what a cleaning would do. Unsure means keep it, and ask."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from memsift.audit import worth
from memsift.audit.appraisals import Appraisals
from memsift.audit.pairs import Pair, budget_for, compare_all
from memsift.audit.progress import Work
from memsift.audit.snapshot import Snapshot, asked
from memsift.audit.tags import Folds, find_folds
from memsift.domain.history import Question
from memsift.domain.memory import LASTING, Memory
from memsift.retain.reconcile import MOST_DECISIONS
from memsift.retain.succession import united
from memsift.services import Services
from memsift.text.normalize import count_tokens

SAME, REPLACES, UNSURE = 0.6, 0.7, 0.3


@dataclass(frozen=True, slots=True)
class Doubt:
    question: Question
    memory: Memory
    other: Memory | None = None
    confidence: float | None = None

    @property
    def keys(self) -> tuple[int, int | None]:
        return self.memory.key, self.other.key if self.other else None


@dataclass(kw_only=True)
class Plan:
    """Its memories are as they would be once labelled and folded."""

    snapshot: Snapshot
    folds: Folds
    memories: dict[int, Memory]
    noise: dict[int, str] = field(default_factory=dict)
    """What sort each is."""
    duplicates: dict[int, int] = field(default_factory=dict)
    stale: dict[int, int] = field(default_factory=dict)
    """For both, the memory that takes the place of each."""
    doubts: list[Doubt] = field(default_factory=list)
    unread_pairs: int = 0

    @cached_property
    def kept(self) -> dict[int, Memory]:
        retired = {*self.noise, *self.duplicates, *self.stale}
        return {key: memory for key, memory in self.memories.items() if key not in retired}


def make_plan(services: Services, snapshot: Snapshot, *, fold_tags: bool = True, again: bool = False) -> Work[Plan]:
    """With `again`, no new pair is read, so that the plan comes out as it did when it was shown."""
    services.models.backbone.require()
    appraisals = Appraisals(services, snapshot)
    worths = yield from worth.appraise(snapshot, appraisals, services.models)
    folds = find_folds(snapshot.bank, snapshot.valid) if fold_tags else Folds()
    tidied = {memory.key: _tidied(memory, worths.get(memory.key), folds) for memory in snapshot.valid}
    plan = Plan(snapshot=snapshot, folds=folds, memories=tidied)
    for key, found in worths.items():
        if found.may_go and found.noise >= worth.SURE and asked("noise", key) not in snapshot.answered:
            plan.noise[key] = found.why

    useful = [memory for key, memory in tidied.items() if key not in plan.noise]
    compared = yield from compare_all(
        useful, snapshot, appraisals, services.models, 0 if again else budget_for(snapshot)
    )
    pairs = [pair for pair in compared.pairs if _is_open(pair, snapshot)]
    unmerged = _merge(plan, pairs)
    unsettled = _replace(plan, unmerged)
    plan.unread_pairs = compared.unread

    unsure = (
        Doubt("noise", plan.kept[key], confidence=found.noise)
        for key, found in worths.items()
        if found.may_go and found.noise >= worth.UNSURE and key in plan.kept
    )
    doubts = [*_doubtful_pairs(plan, unsettled), *unsure, *_surplus_decisions(plan)]
    settled = snapshot.answered | {asked(item.question, item.memory, item.other) for item in snapshot.waiting}
    plan.doubts = [doubt for doubt in doubts if asked(doubt.question, *doubt.keys) not in settled]
    if not again:
        appraisals.drop_unused()
    return plan


def _tidied(memory: Memory, found: worth.Worth | None, folds: Folds) -> Memory:
    if found and not memory.kind:
        labels = found.statement
        stage = labels.stage if found.may_go or labels.stage in LASTING else "knowledge"
        memory = replace(memory, kind=labels.kind, topic=memory.topic or labels.topic, stage=memory.stage or stage)
    return replace(memory, tags=folds.tags_of(memory), context=folds.context_of(memory))


def _is_open(pair: Pair, snapshot: Snapshot) -> bool:
    older, newer = pair.older, pair.newer
    were_written_together = older.passage == newer.passage is not None or older.episode == newer.episode is not None
    return not were_written_together and asked("conflict", older.key, newer.key) not in snapshot.answered


def _merge(plan: Plan, pairs: list[Pair]) -> list[Pair]:
    """Of each group that says the same, the fullest wording stays. Returns the other pairs."""
    snapshot, rest = plan.snapshot, []
    groups: dict[int, list[Memory]] = {}
    for pair in sorted(pairs, key=lambda pair: -pair.relation.same):
        one, other = (groups.get(memory.key, [memory]) for memory in (pair.older, pair.newer))
        if not (pair.is_read and pair.relation.same >= SAME and snapshot.bank.tags_agree(pair.older, pair.newer)):
            rest.append(pair)
        elif one is not other:
            smaller, larger = sorted((one, other), key=len)
            larger += smaller
            groups |= {memory.key: larger for memory in (larger[0], *smaller)}
    for group in {id(group): group for group in groups.values()}.values():
        keeper = max(group, key=lambda m: (snapshot.is_protected(m), m.origin == "user", *_fullness(m)))
        copies = [memory for memory in group if memory is not keeper and not snapshot.is_protected(memory)]
        plan.duplicates |= {memory.key: keeper.key for memory in copies}
        plan.memories[keeper.key] = united(keeper, copies)
    return rest


def _fullness(memory: Memory) -> tuple[bool, int, int]:
    return memory.stage in LASTING, count_tokens(memory.text), -memory.key


def _replace(plan: Plan, pairs: list[Pair]) -> list[Pair]:
    """Returns the pairs that are left, each between the two memories that its sides were merged into."""
    rest = []
    for pair in sorted(pairs, key=lambda pair: -pair.relation.replaces):
        older, newer = (plan.memories[plan.duplicates.get(each.key, each.key)] for each in (pair.older, pair.newer))
        if older.key == newer.key:
            continue
        if pair.is_read and pair.relation.replaces >= REPLACES and _can_replace(newer, older, plan.snapshot):
            plan.stale.setdefault(older.key, newer.key)
        else:
            rest.append(replace(pair, older=older, newer=newer))
    return rest


def _can_replace(newer: Memory, older: Memory, snapshot: Snapshot) -> bool:
    return (
        newer.last_said > older.last_said
        and not snapshot.is_protected(older)
        and snapshot.bank.tags_agree(older, newer)
        and (newer.origin == "user" or older.origin == "assistant")
        # A trial replaces no rule, and a fix names the value that caused the trouble.
        and (newer.stage != "process" or older.stage == "process")
        and not (older.kind == "lesson" and older.document_id == newer.document_id)
    )


def _doubtful_pairs(plan: Plan, pairs: list[Pair]) -> Iterator[Doubt]:
    """A memory is in one question at most: the likeliest."""
    free = set(plan.kept)
    for pair in sorted(pairs, key=lambda pair: -max(pair.relation.same, pair.relation.replaces)):
        same, replaces, keys = pair.relation.same, pair.relation.replaces, {pair.older.key, pair.newer.key}
        if max(same, replaces) >= UNSURE and keys <= free:
            free -= keys
            yield Doubt("duplicate" if same > replaces else "conflict", pair.newer, pair.older, max(same, replaces))


def _surplus_decisions(plan: Plan) -> Iterator[Doubt]:
    """The least recalled, and of those the oldest."""
    snapshot = plan.snapshot
    decisions = [memory for memory in plan.kept.values() if memory.stage == "decision"]
    decisions.sort(key=lambda memory: (memory.pinned, snapshot.recalls.get(memory.key, 0), memory.last_said))
    return (Doubt("too_many_decisions", memory) for memory in decisions[:-MOST_DECISIONS])
