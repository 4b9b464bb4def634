"""A bank's statistics: the quality of its memories, their topics, and its growth."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, get_args

from memsift.curate.audit.plan import Plan
from memsift.domain.memory import Memory, Stage

Share = Literal["useful", "unsure", "conflicting", "stale", "duplicate", "fragment", "noise"]
SHARES: tuple[Share, ...] = get_args(Share)

RIGHT_WHEN_SURE = 0.85
"""The share of good memories among those that the classifier is sure of; see docs/benchmarks.md."""
BASIS = (
    "Useful is an estimate. It leaves out what a cleaning would retire or rewrite, and weighs each other memory by a "
    "second model's probability that it is worth keeping. Whether a memory is true, only you can tell."
)
BURST_SIZE, BURST_SPAN = 40, timedelta(minutes=30)

_SHARE_OF: dict[str, Share] = {"duplicate": "unsure", "conflict": "conflicting"}


@dataclass(frozen=True, slots=True)
class DailyGrowth:
    day: date
    added: int
    noise: int
    """How many of the added memories are noise and still in recall."""


@dataclass(frozen=True, slots=True)
class Burst:
    start: datetime
    minutes: int
    added: int
    noise: int


def shares_of(plan: Plan) -> dict[int, Share]:
    """The category of each valid memory, by key."""
    faults = _faults_that_stay(plan)
    firsts = {heir: key for key, heir in reversed(plan.rewritten.items())}
    for key, heir in plan.rewritten.items():
        if heir in plan.stale:
            faults[key] = "stale"
        elif heir not in plan.candidates or firsts[heir] != key:
            faults[key] = "duplicate"
        elif plan.candidates[heir].statement.quotes:
            faults[key] = "fragment"
    faults.update(dict.fromkeys(plan.noise, "noise"))
    faults.update(dict.fromkeys(plan.duplicates, "duplicate"))
    faults.update(dict.fromkeys(plan.stale, "stale"))
    return _estimated(plan, plan.snapshot.valid, faults)


def shares_after(plan: Plan) -> dict[int, Share]:
    return _estimated(plan, list(plan.kept.values()), _faults_that_stay(plan))


def _faults_that_stay(plan: Plan) -> dict[int, Share]:
    faults: dict[int, Share] = dict.fromkeys(plan.fragments, "fragment")
    for each in plan.questions:
        if each.question in _SHARE_OF and each.other and {each.memory, each.other} <= plan.kept.keys():
            faults.update(dict.fromkeys((each.memory, each.other), _SHARE_OF[each.question]))
    return faults


def _estimated(plan: Plan, memories: list[Memory], faults: dict[int, Share]) -> dict[int, Share]:
    """Split the memories with no fault into useful and unsure. The useful count is the sum of their probabilities."""
    chances = {memory.key: _chance_of_use(plan, memory) for memory in memories if memory.key not in faults}
    useful = set(sorted(chances, key=lambda key: -chances[key])[: round(sum(chances.values()))])
    return {m.key: "useful" if m.key in useful else faults.get(m.key, "unsure") for m in memories}


def _chance_of_use(plan: Plan, memory: Memory) -> float:
    if memory.pinned or memory.edited_at:
        return 1
    return RIGHT_WHEN_SURE * (1 - plan.noise_chances.get(memory.key, 0))


def count_shares(shares: dict[int, Share]) -> dict[str, int]:
    counts = Counter(shares.values())
    return {share: counts[share] for share in SHARES}


def topic_by_stage(plan: Plan) -> dict[str, dict[str, int]]:
    """Memory counts by topic and stage, largest topic first. Unlabelled memories count under their planned labels."""
    table: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(get_args(Stage), 0))
    for key in (each.key for each in plan.snapshot.valid):
        memory = plan.memories[key]
        table[memory.topic or "other"]["process" if key in plan.noise else memory.stage or "knowledge"] += 1
    return dict(sorted(table.items(), key=lambda row: -sum(row[1].values())))


def growth(plan: Plan) -> list[DailyGrowth]:
    zone = plan.snapshot.bank.config.zone
    days = {memory.key: memory.true_from.astimezone(zone).date() for memory in plan.snapshot.memories}
    noise = Counter(days[memory.key] for memory in plan.snapshot.valid if memory.key in plan.noise)
    return [DailyGrowth(day, added, noise[day]) for day, added in sorted(Counter(days.values()).items())]


def bursts(plan: Plan) -> list[Burst]:
    """The busiest non-overlapping half hours, busiest first. Undated memories would only seem to come at once."""
    dated = [memory for memory in plan.snapshot.valid if memory.said_at]
    times = [memory.true_from for memory in dated]
    windows = [(first, bisect_right(times, time + BURST_SPAN)) for first, time in enumerate(times)]
    taken: set[int] = set()
    found = []
    for first, end in sorted(windows, key=lambda window: window[0] - window[1]):
        # Windows come longest first, so one that overlaps an earlier one has an end inside it.
        if end - first >= BURST_SIZE and not {first, end - 1} & taken:
            taken.update(range(first, end))
            minutes = max(round((times[end - 1] - times[first]) / timedelta(minutes=1)), 1)
            noise = sum(memory.key in plan.noise for memory in dated[first:end])
            found.append(Burst(times[first], minutes, end - first, noise))
    return found
