"""An audit's findings, each with examples and the command that fixes it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, TypeVar
from urllib.parse import quote

from memsift.curate.audit.plan import Plan
from memsift.curate.audit.statistics import Burst, Share
from memsift.domain.memory import DUPLICATE, MISREAD, Memory
from memsift.retain.decide import MOST_DECISIONS

Item = TypeVar("Item")
Severity = Literal["urgent", "warning", "note"]

EXAMPLES, LISTED = 5, 50
WEEK = timedelta(days=7)
LONGEST_EXAMPLE = 300
UNUSED_AFTER = timedelta(days=30)
STALE_BACKUP = timedelta(days=7)
WARNING_SHARE = 0.1
"""A share of the bank. Less clutter than this is only noted."""


@dataclass(frozen=True, slots=True)
class AuditExample:
    text: str
    id: str | None = None
    other: str | None = None
    """The memory that replaces, repeats or contradicts this one; for a tag, the tag that it is merged into."""

    @classmethod
    def of(cls, memory: Memory, other: Memory | None = None) -> "AuditExample":
        return cls(_short(memory.text), memory.id, _short(other.text) if other else None)


@dataclass(frozen=True, slots=True)
class AuditFinding:
    name: str
    severity: Severity
    count: int
    title: str
    fix: str
    examples: list[AuditExample] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditContext:
    """What an audit needs to know besides the memories."""

    source: str | None = None
    """The URL of the remote server that holds the bank, if any."""
    failed: Sequence[str] = ()
    stuck: Sequence[str] = ()
    """`failed` and `stuck` hold operation ids."""
    last_backup: datetime | None = None
    waiting: int = 0
    """The number of open review items."""
    last_review: datetime | None = None


def sample(items: Sequence[Item], count: int = EXAMPLES) -> list[Item]:
    """An evenly spaced sample, so that the items are not all from one session."""
    return [items[place * len(items) // count] for place in range(count)] if len(items) > count else list(items)


def examples(plan: Plan, shares: dict[int, Share], share: Share, count: int = EXAMPLES) -> list[AuditExample]:
    others = {each.memory: each.other for each in plan.questions if each.other}
    others |= plan.rewritten | plan.duplicates | plan.stale
    keys = [key for key, its in shares.items() if its == share and (share != "conflicting" or others.get(key))]
    paired = share not in ("useful", "noise")
    return [
        AuditExample.of(plan.memories[key], plan.memories.get(others.get(key) or 0) if paired else None)
        for key in sample(keys, count)
    ]


def secret_examples(plan: Plan) -> list[AuditExample]:
    """Examples of where secrets are stored, with the secrets masked."""
    exposed = plan.snapshot.exposure.changes["memories"]
    shown = [AuditExample.of(memory) for memory in plan.snapshot.memories if memory.key in exposed]
    places = dict.fromkeys(f"{cell.table}.{cell.column}" for cell, _ in plan.snapshot.exposure.masked)
    return sample(shown) or [AuditExample(f"in {place}") for place in places]


class Examiner:
    def __init__(self, plan: Plan, shares: dict[int, Share], bursts: list[Burst], around: AuditContext) -> None:
        self._plan, self._bursts, self._around = plan, bursts, around
        # Memories that are unsure only by the estimate, with no review question, are not a finding.
        asked = {key for each in plan.questions for key in (each.memory, each.other)}
        self._shares: dict[int, Share] = {
            key: "useful" if share == "unsure" and key not in asked else share for key, share in shares.items()
        }
        self._bank = plan.snapshot.bank
        self._clean = self._command("clean --apply")
        self._review = f"{self._clean} && {self._command('review')}" if plan.doubts else self._command("review")

    def findings(self) -> list[AuditFinding]:
        """All findings, the most severe first."""
        found = [
            *self._of_memories(),
            *self._of_recent_changes(),
            *self._of_tags(),
            *self._of_use(),
            *self._of_upkeep(),
        ]
        order = ["urgent", "warning", "note"]
        return sorted((each for each in found if each.count), key=lambda each: order.index(each.severity))

    def _of_memories(self) -> Iterator[AuditFinding]:
        plan, shares = self._plan, list(self._shares.values())
        secrets = len(plan.snapshot.exposure.secrets)
        yield AuditFinding("secrets", "urgent", secrets, "Secrets in plain text", self._clean, secret_examples(plan))
        title = "Messages that an earlier extractor read, which a cleaning reads again"
        yield AuditFinding("sources", "warning", len(plan.reread.passages), title, self._clean)
        returned = [AuditExample.of(plan.kept[key]) for key in plan.kept if key in plan.returned]
        title = "Facts that were wrongly replaced"
        yield AuditFinding("wrongly_replaced", "warning", len(returned), title, self._clean, sample(returned))
        titles: dict[Share, str] = {
            "noise": "Noise: steps of work, small talk and passing states",
            "fragment": "Fragments, which do not say what they are about",
            "duplicate": "Duplicates, in any wording or language",
            "stale": "Stale values that a later memory replaces",
            "conflicting": "Memories that may contradict each other",
            "unsure": "Memories that may be noise or duplicates",
        }
        for share, title in titles.items():
            count = shares.count(share)
            misleads = share in ("stale", "conflicting") or (share != "unsure" and count >= WARNING_SHARE * len(shares))
            is_for_review = share in ("conflicting", "unsure") or (share == "fragment" and not plan.rewritten)
            fix = self._review if is_for_review else self._clean
            yield AuditFinding(
                share, "warning" if misleads else "note", count, title, fix, examples(plan, self._shares, share)
            )
        zone = self._bank.config.zone
        shown = [
            AuditExample(
                f"{b.added} memories in {b.minutes} min from {b.start.astimezone(zone):%Y-%m-%d %H:%M}, {b.noise} noise"
            )
            for b in self._bursts[:EXAMPLES]
        ]
        yield AuditFinding("bursts", "note", len(self._bursts), "Bursts of memories", self._clean, shown)

    def _of_recent_changes(self) -> Iterator[AuditFinding]:
        snapshot = self._plan.snapshot
        since, by_id = self._around.last_review or snapshot.now - WEEK, {each.id: each for each in snapshot.memories}
        replaced = [
            AuditExample.of(memory, by_id.get(memory.superseded_by or ""))
            for memory in reversed(snapshot.memories)
            if memory.state == "superseded" and memory.reason not in (DUPLICATE, *MISREAD)
            if memory.retired_at and memory.retired_at > since and memory.key not in snapshot.ruled
        ]
        title = "Memories replaced since the last review; restore any that still hold"
        yield AuditFinding("replaced", "note", len(replaced), title, self._command("restore ID"), replaced[:LISTED])
        kept = (memory for memory in snapshot.valid if memory.key in self._plan.kept)
        expiring = [
            AuditExample.of(each) for each in kept if each.expires_at and each.expires_at <= snapshot.now + WEEK
        ]
        title = "Memories that expire within a week; pin any that should stay"
        yield AuditFinding("expiring", "note", len(expiring), title, self._command("pin ID"), expiring[:LISTED])

    def _of_tags(self) -> Iterator[AuditFinding]:
        folds = self._plan.folds
        shown = [
            AuditExample(f"{' + '.join(tags)} (on {count})")
            for tags, count in folds.contradictions.most_common(EXAMPLES)
        ]
        title = "Memories whose tags contradict each other"
        yield AuditFinding("contradictory_tags", "warning", folds.contradictions.total(), title, self._clean, shown)
        shown = [
            AuditExample(f"{tag} (on {folds.uses[tag]})", other=f"{twin} (on {folds.uses[twin]})")
            for tag, twin in folds.redundant.items()
        ]
        title = "Redundant tags, which are on the same memories as another tag"
        yield AuditFinding("redundant_tags", "note", len(shown), title, self._clean, shown[:EXAMPLES])
        for name, lone in (("tags", folds.lone_tags), ("contexts", folds.lone_contexts)):
            shown = [AuditExample(once, other=broad) for once, broad in lone.items() if broad]
            title = f"{name.capitalize()} used once that can be merged into a broader one (of {len(lone)} used once)"
            yield AuditFinding(f"lone_{name}", "note", len(shown), title, self._clean, sample(shown))

    def _of_use(self) -> Iterator[AuditFinding]:
        snapshot = self._plan.snapshot
        kept = [memory for memory in snapshot.valid if memory.key in self._plan.kept]
        decisions = [memory for memory in kept if memory.stage == "decision"]
        if len(decisions) > MOST_DECISIONS:
            shown = [AuditExample.of(memory) for memory in decisions[:EXAMPLES]]
            title = f"Decisions, of which more than {MOST_DECISIONS} are hard to keep in mind"
            yield AuditFinding("too_many_decisions", "warning", len(decisions), title, self._review, shown)
        old = [memory for memory in kept if snapshot.now - memory.recorded_at > UNUSED_AFTER and not memory.pinned]
        if snapshot.is_stored and (unused := [memory for memory in old if not snapshot.recalls.get(memory.key)]):
            title = f"Memories never recalled in over {UNUSED_AFTER.days} days; retire any that you do not need"
            fix = self._command("invalidate ID")
            yield AuditFinding(
                "never_recalled", "note", len(unused), title, fix, [AuditExample.of(m) for m in sample(unused)]
            )

    def _of_upkeep(self) -> Iterator[AuditFinding]:
        around, snapshot = self._around, self._plan.snapshot
        yield AuditFinding("review", "warning", around.waiting, "Items waiting for review", self._command("review"))
        for name, ids in (("failed", around.failed), ("stuck", around.stuck)):
            shown = [AuditExample(each) for each in ids[:EXAMPLES]]
            title = f"{name.capitalize()} operations"
            yield AuditFinding(f"{name}_operations", "urgent", len(ids), title, self._retry(ids), shown)
        if not (self._bank.config.reflect_mission or self._bank.config.retain_mission or "").strip():
            fix = self._command("config 'reflect_mission=What this bank is for'")
            yield AuditFinding("empty_mission", "note", 1, "The bank has no mission", fix)
        age = snapshot.now - around.last_backup if around.last_backup else None
        if snapshot.is_stored and snapshot.memories and (age is None or age > STALE_BACKUP):
            title = f"The last backup is {age.days} days old" if age else "There is no backup"
            yield AuditFinding("old_backup", "warning", 1, title, "memsift backup create")

    def _retry(self, ids: Sequence[str]) -> str:
        if not (self._around.source and ids):
            return self._command("retry")
        path = f"/v1/default/banks/{quote(self._bank.id, safe='')}/operations/{quote(ids[0], safe='')}/retry"
        return f"curl -X POST {shlex.quote(self._around.source.rstrip('/') + path)}"

    def _command(self, words: str) -> str:
        return f"memsift {words} --bank {shlex.quote(self._bank.id)}"


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_EXAMPLE else f"{text[:LONGEST_EXAMPLE]}…"
