"""What a cleaning would do: a dry run of the retain pipeline over a bank's sources and memories."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from uuid import NAMESPACE_OID, uuid5

from memsift.curate.audit.cache import Cache
from memsift.curate.audit.progress import Progress, Work
from memsift.curate.audit.reread import Reread, reread
from memsift.curate.audit.snapshot import Snapshot, asked, of_stored
from memsift.curate.audit.tags import Folds, find_folds
from memsift.domain.bank import Scoped
from memsift.domain.memory import LASTING, MISREAD, NOT_IN_SOURCE, Memory
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Vector
from memsift.retain.candidate import Candidate
from memsift.retain.decide import MOST_DECISIONS
from memsift.retain.expiry import expiry
from memsift.retain.extract.labels import STEPS_OF_WORK, statement_of
from memsift.retain.extract.stored import Assessment, is_over
from memsift.retain.reconcile import new_memory
from memsift.retain.simulation import Doubt, Simulation
from memsift.retain.succession import DISPUTED
from memsift.services import Services
from memsift.text.details import has_details_beyond
from memsift.text.normalize import wording

AT_ONCE = 128
LARGE = 1000
"""Memories. In a larger bank the judge reads only the likelier pairs, as it does in a bulk load."""


@dataclass(frozen=True, slots=True)
class Assessments:
    """The extractor's results for a bank, which are the slow half of a plan."""

    snapshot: Snapshot
    cache: Cache
    reread: Reread
    assessments: dict[int, Assessment]
    """By key, for each valid memory and each statement reread from the sources, which has a negative key."""


@dataclass(kw_only=True)
class Plan:
    snapshot: Snapshot
    reread: Reread
    folds: Folds
    memories: dict[int, Memory] = field(default_factory=dict)
    """The valid memories and those that the sources give, in their planned state. A new one has a negative key."""
    candidates: dict[int, Candidate] = field(default_factory=dict)
    """The candidate behind each memory that was reread from the sources."""
    noise: dict[int, str] = field(default_factory=dict)
    """The memories to retire as noise, each with the reason."""
    rewritten: dict[int, int] = field(default_factory=dict)
    duplicates: dict[int, int] = field(default_factory=dict)
    stale: dict[int, int] = field(default_factory=dict)
    """`rewritten`, `duplicates` and `stale` each map a retired memory's key to its successor's."""
    misread: set[int] = field(default_factory=set)
    """Memories in any state that an earlier extractor made, and the current one does not."""
    returned: set[int] = field(default_factory=set)
    """Memories whose fact had been superseded, but is true after all."""
    fragments: set[int] = field(default_factory=set)
    noise_chances: dict[int, float] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def questions(self) -> list[Doubt]:
        """The review items that are already open, and the plan's new ones."""
        return [*(Doubt(item.question, item.memory, item.other) for item in self.snapshot.waiting), *self.doubts]

    @cached_property
    def kept(self) -> dict[int, Memory]:
        """The memories that would be in recall after the cleaning."""
        retired, now = {*self.noise, *self.rewritten, *self.duplicates, *self.stale}, self.snapshot.now
        return {
            key: each for key, each in self.memories.items() if key not in retired and each.state_at(now) == "valid"
        }


def plan_for(services: Services, bank_id: str, *, fold_tags: bool = True, reconsider: bool = False) -> Work[Plan]:
    yield Progress("Looking for secrets")
    readings = yield from read_bank(services, of_stored(services, bank_id, reconsider=reconsider))
    return (yield from make_plan(services, readings, fold_tags=fold_tags))


def read_bank(services: Services, snapshot: Snapshot) -> Work[Assessments]:
    services.models.backbone.require()
    bank, cache, found = snapshot.bank, Cache(services, snapshot), (yield from reread(services, snapshot))
    texts: dict[int, tuple[str, Scoped]] = {memory.key: (memory.text, memory) for memory in snapshot.valid}
    texts |= {-number: (each.statement.text, each) for number, each in enumerate(found.candidates, 1)}
    scopes, assessments = defaultdict(list), dict[int, Assessment]()
    for key, (_, scoped) in texts.items():
        scopes[bank.scope_of(scoped)].append(key)
    for scope, keys in scopes.items():
        feedback = [each for each in snapshot.feedback if bank.scope_of(each) == scope]
        for start in range(0, len(keys), AT_ONCE):
            yield Progress("Reading memories", len(assessments), len(texts))
            batch = keys[start : start + AT_ONCE]
            assessments |= zip(batch, cache.assess([texts[key][0] for key in batch], feedback), strict=True)
    return Assessments(snapshot, cache, found, assessments)


def make_plan(
    services: Services, readings: Assessments, *, fold_tags: bool = True, spared: Collection[str] = ()
) -> Work[Plan]:
    """Plan a cleaning. Memories whose ids are in `spared` are not changed or, if new, not created."""
    snapshot = readings.snapshot
    protected = snapshot.protected | {memory.key for memory in snapshot.valid if memory.id in spared}
    folds = find_folds(snapshot.bank, snapshot.valid) if fold_tags else Folds()
    plan = Plan(snapshot=snapshot, reread=readings.reread, folds=folds)
    for memory in snapshot.valid:
        _assess(plan, memory, readings.assessments[memory.key], is_protected=memory.key in protected)
    _take_from_sources(plan, readings, protected, spared)
    simulation = yield from _simulate(services, plan, readings, protected)
    _follow(plan, simulation)
    answered = snapshot.answered | {asked(item.question, item.memory, item.other) for item in snapshot.waiting}
    doubts = [*simulation.doubts, *_possible_noise(plan, protected), *_surplus_decisions(plan)]
    readings.cache.drop_unused()
    plan.doubts = [
        doubt
        for doubt in doubts
        if asked(doubt.question, doubt.memory, doubt.other) not in answered
        and all(key in plan.kept and plan.kept[key].id not in spared for key in (doubt.memory, doubt.other) if key)
    ]
    return plan


def _assess(plan: Plan, memory: Memory, assessment: Assessment, *, is_protected: bool) -> None:
    """Plan a memory's labels, and whether it is noise.

    A memory that was extracted with its conversation, or sent on purpose, is not retired on its text alone.
    """
    config, has_passed = plan.snapshot.bank.config, _weigh(plan, memory, assessment)
    is_unjudged = not memory.kind or (memory.kind, memory.stage) == ("event", "process")
    is_noise = assessment.is_noise(is_over=has_passed) and (is_unjudged or bool(assessment.unwanted))
    if is_noise and not is_protected:
        plan.noise[memory.key] = assessment.noise(is_over=has_passed)[1]
    if not memory.kind and not (is_noise and is_protected):  # Once labelled, it could never be reconsidered as noise.
        labels = statement_of(memory.text, assessment.label, assessment.topic, config)
        may_expire = not (is_protected or assessment.is_wanted) and assessment.lasting < MANIFEST.stored["lasting"]
        stage = labels.stage if may_expire or labels.stage in LASTING else "knowledge"
        memory = replace(memory, kind=labels.kind, topic=memory.topic or labels.topic, stage=memory.stage or stage)
        # Counted from today, so that a label cannot take a memory out of recall at once.
        memory = replace(memory, expires_at=memory.expires_at or expiry(memory, plan.snapshot.now, config))
    plan.memories[memory.key] = replace(memory, tags=plan.folds.tags_of(memory), context=plan.folds.context_of(memory))


def _weigh(plan: Plan, memory: Memory, assessment: Assessment) -> bool:
    """Record how likely the memory is to be noise or a fragment. Returns whether its dates have passed."""
    snapshot = plan.snapshot
    has_passed = is_over(memory.text, memory.last_said.astimezone(snapshot.bank.config.zone), snapshot.now)
    plan.noise_chances[memory.key] = assessment.noise(is_over=has_passed)[0]
    plan.fragments.update([memory.key] if assessment.is_fragment else [])
    return has_passed


def _take_from_sources(plan: Plan, readings: Assessments, protected: set[int], spared: Collection[str]) -> None:
    """Add the reread statements to the plan, except where a person has decided on the memory made from those words."""
    snapshot, found = plan.snapshot, plan.reread
    stored = {memory.key: memory for memory in snapshot.memories}
    retired = {key for key, each in stored.items() if each.state == "invalidated"}
    settled = protected | snapshot.ruled | {key for key in retired if stored[key].reason not in (*MISREAD, DISPUTED)}
    made = {link.memory for links in found.links.values() for link in links} & stored.keys()
    supported = {link.memory for link in snapshot.evidence if link.passage not in found.passages}
    plan.misread, valid = made - supported - settled, {memory.key for memory in snapshot.valid}
    for number, candidate in enumerate(found.candidates, 1):
        memory = new_memory(candidate, snapshot.bank.config, snapshot.now)
        name = str(uuid5(NAMESPACE_OID, f"{snapshot.bank.salt} {candidate.passage.key} {memory.text}"))
        earlier = [stored[key] for key in found.memories_from(candidate) if key in stored]
        if name in spared or any(each.key in settled or each.id in spared for each in earlier):
            continue
        same = [each for each in earlier if each.key in plan.misread and wording(each.text) == wording(memory.text)]
        key = same[0].key if same else -number
        plan.misread.discard(key)
        plan.noise.pop(key, None)
        plan.candidates[key] = candidate
        plan.memories[key] = replace(memory, key=key, id=same[0].id if same else name, tags=plan.folds.tags_of(memory))
        plan.rewritten |= {each.key: key for each in earlier if each.key in plan.misread and each.key in valid}
        _weigh(plan, plan.memories[key], readings.assessments[-number])
        plan.returned.update([key] if earlier and all(each.state == "superseded" for each in earlier) else [])
    plan.rewritten = {old: new for old, new in plan.rewritten.items() if old in plan.misread}
    for key in plan.misread & valid:
        heir = plan.memories.get(plan.rewritten.get(key, 0))
        is_good = stored[key].origin == "user" and readings.assessments[key].lasting >= MANIFEST.stored["sure"]
        # The extractor misses some facts and details, and what is plainly good should not be lost to that.
        if is_good and (heir is None or has_details_beyond(stored[key].text, heir.text)):
            plan.misread.discard(key)
            plan.rewritten.pop(key, None)
        elif heir is None:
            plan.noise[key] = NOT_IN_SOURCE
        else:
            plan.noise.pop(key, None)


def _simulate(services: Services, plan: Plan, readings: Assessments, protected: set[int]) -> Work[Simulation]:
    snapshot, judge = plan.snapshot, readings.cache.judge
    steps = {key: STEPS_OF_WORK.get(each.label) for key, each in readings.assessments.items()}
    steps |= {link.memory: link.step for link in snapshot.evidence if link.step}
    memories = [each for key, each in plan.memories.items() if key not in plan.noise and key not in plan.rewritten]
    memories.sort(key=lambda memory: (memory.last_said, memory.position or 0))
    proposed = []
    for start in range(0, len(memories), AT_ONCE):
        yield Progress("Embedding", start, len(memories))
        batch = memories[start : start + AT_ONCE]
        for memory, vector in zip(batch, _vectors(services, batch), strict=True):
            candidate = plan.candidates.get(memory.key) or Candidate.of(
                memory, steps.get(memory.key), changes=readings.assessments[memory.key].changes
            )
            candidate.vector = vector
            proposed.append((memory, candidate))
    settled = {keys for question, keys in snapshot.answered if question == "conflict"}
    simulation = Simulation(snapshot.bank, snapshot.now, proposed, protected, settled)
    while simulation.advance(judge, services.models, snapshot.rulings, 0 if len(proposed) > LARGE else None):
        yield Progress("Comparing memories", simulation.done, len(proposed))
    return simulation


def _vectors(services: Services, memories: list[Memory]) -> list[Vector | None]:
    """The memories' vectors: the stored ones if the current encoder made them, or else new ones."""
    encoder = services.models.encoder.get()
    with services.store.read() as tx:
        stored = tx.memories.vectors(memory.key for memory in memories if memory.bank)
    known = {key: vector for key, vector in stored.items() if vector and encoder and vector.encoder == encoder.name}
    made = iter(services.models.encode([memory.text for memory in memories if memory.key not in known]))
    return [known.get(memory.key) or next(made) for memory in memories]


def _follow(plan: Plan, simulation: Simulation) -> None:
    plan.memories |= simulation.memories
    plan.duplicates = {key: simulation.survivor_of(key) for key in simulation.duplicates}
    plan.stale = {key: simulation.survivor_of(heir) for key, heir in simulation.replaced.items()}
    plan.noise |= simulation.left_out
    for old, new in list(plan.rewritten.items()):
        plan.rewritten[old] = heir = simulation.survivor_of(new)
        if heir in plan.noise or plan.memories[heir].state_at(plan.snapshot.now) == "expired":
            del plan.rewritten[old]
            plan.noise[old] = NOT_IN_SOURCE
    for key in plan.candidates.keys() - plan.duplicates.keys() - plan.stale.keys():
        if key > 0 and plan.memories[key].state_at(plan.snapshot.now) == "expired":
            plan.noise[key] = NOT_IN_SOURCE


def _possible_noise(plan: Plan, protected: set[int]) -> Iterator[Doubt]:
    """Review items for lasting memories that may be noise. One that will expire anyway is not worth a question."""
    for key, chance in plan.noise_chances.items():
        if chance >= MANIFEST.stored["doubt"] and key not in protected and plan.memories[key].stage in LASTING:
            yield Doubt("noise", key, confidence=chance)


def _surplus_decisions(plan: Plan) -> Iterator[Doubt]:
    """Review items for the decisions over the limit: the least recalled, then the oldest."""
    recalls = plan.snapshot.recalls
    decisions = [memory for memory in plan.kept.values() if memory.stage == "decision"]
    decisions.sort(key=lambda memory: (memory.pinned, recalls.get(memory.key, 0), memory.last_said))
    return (Doubt("too_many_decisions", memory.key) for memory in decisions[:-MOST_DECISIONS])
