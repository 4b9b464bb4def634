"""Showing a cleaning's plan, and carrying it out as one action that `undo` takes back."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsift.audit import figures
from memsift.audit.findings import Example, examples, sample, secret_examples
from memsift.audit.plan import Plan, make_plan
from memsift.audit.progress import Step, Work
from memsift.audit.review import NOISE, noting_closed_items
from memsift.audit.second_opinion import SecondOpinion, opinion_on
from memsift.audit.secrets import Masked, mask_stored
from memsift.audit.snapshot import of_stored
from memsift.audit.sparing import spare
from memsift.curate.acting import acting
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Actor, ReviewItem
from memsift.domain.memory import Memory
from memsift.retain.journal import Journal
from memsift.retain.succession import DUPLICATE
from memsift.services import Services
from memsift.text.normalize import digest
from memsift.webhooks import events

_TIDIED = ("kind", "topic", "stage", "tags", "context", "said_at")


@dataclass(frozen=True, slots=True)
class Changes:
    """One sort of change."""

    count: int
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cleaning:
    bank_id: str
    changes: dict[str, Changes]
    before: dict[str, int]
    after: dict[str, int]
    unread_pairs: int
    confirm: str
    """Sent back, it applies this very plan."""
    second_opinion: SecondOpinion | None = None
    applied: bool = False
    action_id: str | None = None
    skipped: int = 0
    """Memories that someone changed while the plan was being applied, and that were left alone."""
    backup: Path | None = None
    backups_with_secrets: list[Path] = field(default_factory=list)


def preview(
    services: Services, bank_id: str, *, fold_tags: bool, shown: int, second_opinion: bool = False
) -> Work[Cleaning]:
    yield Step("Looking for secrets")
    plan = yield from make_plan(services, of_stored(services, bank_id), fold_tags=fold_tags)
    if not second_opinion:
        return _described(plan, shown)
    yield Step("Asking the LLM")
    return replace(_described(plan, shown), second_opinion=opinion_on(services, plan))


def apply(
    services: Services,
    bank_id: str,
    token: str,
    actor: Actor,
    *,
    fold_tags: bool,
    shown: int,
    spared: Collection[str] = (),
) -> Work[Cleaning]:
    """Memories that came after the preview are left for the next cleaning, so a busy bank can be cleaned too.

    The `spared` stay in recall, though the plan would retire them.
    """
    newest = token.partition("-")[0]
    if not (newest.isascii() and newest.isdecimal() and len(newest) < 19):
        raise InvalidError("confirm: expected the token of a plan")
    yield Step("Checking the plan")
    plan = yield from make_plan(services, of_stored(services, bank_id, int(newest)), fold_tags=fold_tags, again=True)
    if _described(plan, 0).confirm != token:
        raise ConflictError("confirm: the bank is no longer as the plan showed it; make the plan again")
    plan = spare(services, plan, spared)
    cleaning = replace(_described(plan, shown), applied=True, confirm=token)
    masked = Masked()
    if plan.snapshot.exposure.masked:
        # Ahead of the backup, which would otherwise be one more copy of them.
        yield Step("Masking secrets")
        masked = mask_stored(services, bank_id, actor)
    cleaning = replace(cleaning, backups_with_secrets=list(masked.backups))
    if not any(each.count for name, each in cleaning.changes.items() if name != "secrets"):
        return cleaning
    yield Step("Taking a backup")
    backup = services.backups.create_automatic("bulk", services.clock())
    yield Step("Applying the plan")
    with acting(services, bank_id, "clean", actor) as journal, noting_closed_items(journal):
        skipped = _carry_out(journal, plan)
    return replace(cleaning, action_id=journal.action.id, skipped=skipped, backup=backup.path if backup else None)


def _carry_out(journal: Journal, plan: Plan) -> int:
    seen = {memory.key: memory for memory in plan.snapshot.valid}
    stored = journal.tx.memories.by_key(seen)
    memories = {key: now for key, now in stored.items() if replace(now, updated_at=seen[key].updated_at) == seen[key]}
    for key, memory in memories.items():
        if key in plan.noise:
            journal.invalidate(memory, f"{NOISE}: {plan.noise[key]}")
        else:
            memories[key] = _tidy(journal, memory, plan.memories[key])
    for item in plan.snapshot.waiting:
        for key in {item.memory, item.other or 0} & plan.noise.keys() & memories.keys():
            journal.tx.reviews.close(key, journal.now)
    for key, heir in (plan.duplicates | plan.stale).items():
        if key in memories and heir in memories:
            memory, successor = memories[key], memories[heir]
            if key in plan.duplicates:
                journal.supersede(memory, successor, successor.true_from, DUPLICATE)
            else:
                journal.supersede(memory, successor, max(successor.true_from, memory.last_said))
    for doubt in plan.doubts:
        key, other = doubt.keys
        if key in memories and (other is None or other in memories):
            item = ReviewItem(bank=journal.bank.key, question=doubt.question, memory=key, created_at=journal.now)
            item = replace(item, other=other, confidence=doubt.confidence)
            journal.tx.reviews.ask(item, journal.action.key)
            events.review_created(journal.tx, item, journal.action)
    return len(seen) - len(memories)


def _tidy(journal: Journal, memory: Memory, planned: Memory) -> Memory:
    values = {name: getattr(planned, name) for name in _TIDIED}
    if planned.stage != memory.stage:
        # Counted from today: a label must not take a memory out of recall on the spot.
        values["expires_at"] = journal.expiry(replace(memory, stage=planned.stage), journal.now)
    return journal.change(memory, "it was labelled" if planned.kind != memory.kind else "it was tidied", **values)


def _described(plan: Plan, shown: int) -> Cleaning:
    snapshot, shares, folds = plan.snapshot, figures.shares_of(plan), plan.folds
    staying = [memory for memory in snapshot.valid if memory.key not in plan.noise]
    refolded = [m for m in staying if (folds.tags_of(m), folds.context_of(m)) != (m.tags, m.context)]
    renamed = folds.redundant | folds.lone_tags | folds.lone_contexts
    renamings = [
        *(Example(" + ".join(tags), other="(removed)") for tags in folds.contradictions),
        *(Example(name, other=broad) for name, broad in renamed.items() if broad),
    ]
    changes = {
        "secrets": Changes(len(snapshot.exposure.secrets), secret_examples(plan)),
        "noise": Changes(len(plan.noise), examples(plan, shares, "noise", shown)),
        "duplicates": Changes(len(plan.duplicates), examples(plan, shares, "duplicate", shown)),
        "stale": Changes(len(plan.stale), examples(plan, shares, "stale", shown)),
        "labels": Changes(sum(not memory.kind for memory in staying)),
        "tags": Changes(len(refolded), renamings if refolded else []),
        "review": Changes(len(plan.doubts), [Example.of(d.memory, d.other) for d in sample(plan.doubts, shown)]),
    }
    outcome = repr((sorted(plan.noise), sorted(plan.duplicates.items()), sorted(plan.stale.items()), renamings))
    newest = max((memory.key for memory in snapshot.memories), default=0)
    return Cleaning(
        bank_id=snapshot.bank.id,
        changes=changes,
        before=figures.count_shares(shares),
        after=figures.count_shares({key: shares[key] for key in plan.kept}),
        unread_pairs=plan.unread_pairs,
        confirm=f"{newest}-{digest(outcome, snapshot.bank.salt)}",
    )
