"""Previewing a cleaning's plan, and applying it as one action that `undo` can reverse."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsift.audit import figures, review
from memsift.audit.applying import carry_out, remember_spared
from memsift.audit.findings import Example, sample, secret_examples
from memsift.audit.plan import Plan, make_plan, read_bank
from memsift.audit.progress import Step, Work
from memsift.audit.second_opinion import SecondOpinion, opinion_on
from memsift.audit.secrets import Masked, mask_stored
from memsift.audit.snapshot import of_stored
from memsift.curate.transaction import journaled
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Actor
from memsift.services import Services
from memsift.text.normalize import digest


@dataclass(frozen=True, slots=True)
class Options:
    fold_tags: bool = True
    reconsider: bool = False
    """Also propose what a person has restored or spared."""
    examples: int = 5
    """How many examples to show of each kind of change."""


@dataclass(frozen=True, slots=True)
class Changes:
    """The count and examples of one kind of change."""

    count: int
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cleaning:
    bank_id: str
    changes: dict[str, Changes]
    before: dict[str, int]
    after: dict[str, int]
    confirm: str
    """The token to send back in order to apply exactly this plan."""
    second_opinion: SecondOpinion | None = None
    applied: bool = False
    action_id: str | None = None
    skipped: int = 0
    """Memories that someone changed while the plan was being applied, and that were left alone."""
    backup: Path | None = None
    backups_with_secrets: list[Path] = field(default_factory=list)


def preview(services: Services, bank_id: str, options: Options, *, second_opinion: bool = False) -> Work[Cleaning]:
    yield Step("Looking for secrets")
    readings = yield from read_bank(services, of_stored(services, bank_id, reconsider=options.reconsider))
    plan = yield from make_plan(services, readings, fold_tags=options.fold_tags)
    if not second_opinion:
        return _described(plan, options.examples)
    yield Step("Asking the LLM")
    return replace(_described(plan, options.examples), second_opinion=opinion_on(services, plan))


def apply(
    services: Services, bank_id: str, token: str, actor: Actor, options: Options, spared: Collection[str] = ()
) -> Work[Cleaning]:
    """Apply a previewed plan. Memories added since are left for the next cleaning, so a busy bank can be cleaned.

    The `spared` memories are not changed, and later plans leave them alone until this cleaning is undone.
    """
    newest = token.partition("-")[0]
    if not (newest.isascii() and newest.isdecimal() and len(newest) < 19):
        raise InvalidError("confirm: expected the token of a plan")
    yield Step("Checking the plan")
    readings = yield from read_bank(services, of_stored(services, bank_id, int(newest), reconsider=options.reconsider))
    plan = shown = yield from make_plan(services, readings, fold_tags=options.fold_tags)
    if (proposed := _described(shown, 0)).confirm != token:
        raise ConflictError("confirm: the bank is no longer as the plan showed it; make the plan again")
    if spared:
        plan = yield from make_plan(services, readings, fold_tags=options.fold_tags, spared=spared)
    masked = Masked()
    if plan.snapshot.exposure.masked:
        # Before the backup, which would otherwise be another copy of the secrets.
        yield Step("Masking secrets")
        masked = mask_stored(services, bank_id, actor)
    cleaning = _described(plan, options.examples)
    cleaning = replace(cleaning, applied=True, confirm=token, backups_with_secrets=list(masked.backups))
    if not any(each.count for name, each in proposed.changes.items() if name != "secrets"):
        return cleaning
    yield Step("Taking a backup")
    backup = services.backups.create_automatic("bulk", services.clock())
    yield Step("Applying the plan")
    with journaled(services, bank_id, "clean", actor) as journal, review.noting_closed_items(journal):
        remember_spared(journal, shown, spared)
        skipped = carry_out(journal, plan)
    return replace(cleaning, action_id=journal.action.id, skipped=skipped, backup=backup.path if backup else None)


def _described(plan: Plan, shown: int) -> Cleaning:
    snapshot, folds = plan.snapshot, plan.folds
    valid = {memory.key: memory for memory in snapshot.valid}
    staying = [memory for key, memory in valid.items() if key not in plan.noise and key not in plan.rewritten]
    refolded = [m for m in staying if (folds.tags_of(m), folds.context_of(m)) != (m.tags, m.context)]
    renamed = folds.redundant | folds.lone_tags | folds.lone_contexts
    renamings = [
        *(Example(" + ".join(tags), other="(removed)") for tags in folds.contradictions),
        *(Example(name, other=broad) for name, broad in renamed.items() if broad),
    ]

    def listed(keys: Iterable[int], heirs: Mapping[int, int] | None = None) -> Changes:
        rows = [Example.of(plan.memories[key], plan.memories[heirs[key]] if heirs else None) for key in keys]
        return Changes(len(rows), sample(rows, shown))

    def retired(heirs: Mapping[int, int]) -> Changes:
        return listed([key for key in valid if key in heirs], heirs)

    new, questions = [key for key in plan.kept if key not in valid], review.most_harmful(plan)
    changes = {
        "secrets": Changes(len(snapshot.exposure.secrets), secret_examples(plan)),
        "sources": Changes(len(plan.reread.passages)),
        "noise": listed(key for key in valid if key in plan.noise),
        "rewritten": retired(plan.rewritten),
        "returned": listed(key for key in new if key in plan.returned),
        "added": listed(key for key in new if key not in plan.returned and key not in plan.rewritten.values()),
        "duplicates": retired(plan.duplicates),
        "stale": retired(plan.stale),
        "labels": Changes(sum(not memory.kind and bool(plan.memories[memory.key].kind) for memory in staying)),
        "tags": Changes(len(refolded), renamings if refolded else []),
        "review": Changes(
            len(questions),
            [Example.of(plan.memories[d.memory], plan.memories.get(d.other or 0)) for d in sample(questions, shown)],
        ),
    }
    heirs = plan.rewritten | plan.duplicates | plan.stale
    outcome = repr((sorted(plan.noise), sorted(heirs.items()), [plan.memories[key].id for key in new], renamings))
    newest = max((memory.key for memory in snapshot.memories), default=0)
    return Cleaning(
        bank_id=snapshot.bank.id,
        changes=changes,
        before=figures.count_shares(figures.shares_of(plan)),
        after=figures.count_shares(figures.shares_after(plan)),
        confirm=f"{newest}-{digest(outcome, snapshot.bank.salt)}",
    )
