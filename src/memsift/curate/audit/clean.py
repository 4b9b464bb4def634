"""Previewing a cleaning's plan, and applying it as one action that `undo` can reverse."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsift.curate.audit import review, statistics
from memsift.curate.audit.findings import AuditExample, sample, secret_examples
from memsift.curate.audit.plan import Plan, make_plan, plan_for, read_bank
from memsift.curate.audit.progress import Progress, Work
from memsift.curate.audit.secrets import Masked, mask_stored
from memsift.curate.audit.snapshot import of_stored
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Actor, Question, ReviewItem
from memsift.domain.memory import DUPLICATE, NOISE, NOT_IN_SOURCE, READ_AGAIN, REWRITTEN, Memory, new_id
from memsift.llm.calls import Caller
from memsift.llm.opinions import DisputedMemory, second_opinion
from memsift.retain.candidate import Candidate
from memsift.retain.extract.extractor import VERSION
from memsift.retain.journal import Journal
from memsift.retain.reconcile import link
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.text.normalize import digest

_PLANNED = ("kind", "topic", "stage", "origin", "tags", "context", "said_at", "true_from", "expires_at")


@dataclass(frozen=True, slots=True)
class Options:
    fold_tags: bool = True
    reconsider: bool = False
    """Also propose what a person has restored or spared."""
    examples: int = 5
    """How many examples to show of each kind of change."""


@dataclass(frozen=True, slots=True)
class PlannedChanges:
    """The count and examples of one kind of change."""

    count: int
    examples: list[AuditExample] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SecondOpinion:
    answered: int
    spoken_for: dict[str, str]
    """The text of each memory that the LLM would keep, by id."""
    problem: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CleaningReport:
    bank_id: str
    changes: dict[str, PlannedChanges]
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


def preview(
    services: Services, bank_id: str, options: Options, *, second_opinion: bool = False
) -> Work[CleaningReport]:
    plan = yield from plan_for(services, bank_id, fold_tags=options.fold_tags, reconsider=options.reconsider)
    if not second_opinion:
        return _report(plan, options.examples)
    yield Progress("Asking the LLM")
    return replace(_report(plan, options.examples), second_opinion=_second_opinion(services, plan))


def apply(
    services: Services, bank_id: str, token: str, actor: Actor, options: Options, spared: Collection[str] = ()
) -> Work[CleaningReport]:
    """Apply a previewed plan. Memories added since are left for the next cleaning, so a busy bank can be cleaned.

    The `spared` memories are not changed, and later plans leave them alone until this cleaning is undone.
    """
    newest = token.partition("-")[0]
    if not (newest.isascii() and newest.isdecimal() and len(newest) < 19):
        raise InvalidError("confirm: expected the token of a plan")
    yield Progress("Checking the plan")
    readings = yield from read_bank(services, of_stored(services, bank_id, int(newest), reconsider=options.reconsider))
    plan = shown = yield from make_plan(services, readings, fold_tags=options.fold_tags)
    if (proposed := _report(shown, 0)).confirm != token:
        raise ConflictError("confirm: the bank is no longer as the plan showed it; make the plan again")
    if spared:
        plan = yield from make_plan(services, readings, fold_tags=options.fold_tags, spared=spared)
    masked = Masked()
    if plan.snapshot.exposure.masked:
        # Before the backup, which would otherwise be another copy of the secrets.
        yield Progress("Masking secrets")
        masked = mask_stored(services, bank_id, actor)
    cleaning = _report(plan, options.examples)
    cleaning = replace(cleaning, applied=True, confirm=token, backups_with_secrets=list(masked.backups))
    if not any(each.count for name, each in proposed.changes.items() if name != "secrets"):
        return cleaning
    yield Progress("Taking a backup")
    backup = services.backups.create_automatic("bulk", services.clock())
    yield Progress("Applying the plan")
    with journaled(services, bank_id, "clean", actor) as journal, review.noting_closed_items(journal):
        _remember_spared(journal, shown, spared)
        skipped = _write_plan(journal, plan)
    return replace(cleaning, action_id=journal.action.id, skipped=skipped, backup=backup.path if backup else None)


def _report(plan: Plan, shown: int) -> CleaningReport:
    snapshot, folds = plan.snapshot, plan.folds
    valid = {memory.key: memory for memory in snapshot.valid}
    staying = [memory for key, memory in valid.items() if key not in plan.noise and key not in plan.rewritten]
    refolded = [m for m in staying if (folds.tags_of(m), folds.context_of(m)) != (m.tags, m.context)]
    renamed = folds.redundant | folds.lone_tags | folds.lone_contexts
    renamings = [
        *(AuditExample(" + ".join(tags), other="(removed)") for tags in folds.contradictions),
        *(AuditExample(name, other=broad) for name, broad in renamed.items() if broad),
    ]

    def listed(keys: Iterable[int], heirs: Mapping[int, int] | None = None) -> PlannedChanges:
        rows = [AuditExample.of(plan.memories[key], plan.memories[heirs[key]] if heirs else None) for key in keys]
        return PlannedChanges(len(rows), sample(rows, shown))

    def retired(heirs: Mapping[int, int]) -> PlannedChanges:
        return listed([key for key in valid if key in heirs], heirs)

    new, questions = [key for key in plan.kept if key not in valid], review.most_harmful(plan)
    changes = {
        "secrets": PlannedChanges(len(snapshot.exposure.secrets), secret_examples(plan)),
        "sources": PlannedChanges(len(plan.reread.passages)),
        "noise": listed(key for key in valid if key in plan.noise),
        "rewritten": retired(plan.rewritten),
        "returned": listed(key for key in new if key in plan.returned),
        "added": listed(key for key in new if key not in plan.returned and key not in plan.rewritten.values()),
        "duplicates": retired(plan.duplicates),
        "stale": retired(plan.stale),
        "labels": PlannedChanges(sum(not memory.kind and bool(plan.memories[memory.key].kind) for memory in staying)),
        "tags": PlannedChanges(len(refolded), renamings if refolded else []),
        "review": PlannedChanges(
            len(questions),
            [
                AuditExample.of(plan.memories[d.memory], plan.memories.get(d.other or 0))
                for d in sample(questions, shown)
            ],
        ),
    }
    heirs = plan.rewritten | plan.duplicates | plan.stale
    outcome = repr((sorted(plan.noise), sorted(heirs.items()), [plan.memories[key].id for key in new], renamings))
    newest = max((memory.key for memory in snapshot.memories), default=0)
    return CleaningReport(
        bank_id=snapshot.bank.id,
        changes=changes,
        before=statistics.count_shares(statistics.shares_of(plan)),
        after=statistics.count_shares(statistics.shares_after(plan)),
        confirm=f"{newest}-{digest(outcome, snapshot.bank.salt)}",
    )


def _second_opinion(services: Services, plan: Plan) -> SecondOpinion:
    memories, cases = plan.memories, dict[int, DisputedMemory]()
    # The costliest mistakes come first, since the number of cases is limited.
    for heirs, finding in ((plan.stale, "the other has replaced it"), (plan.duplicates, "the other says it all")):
        cases |= {
            key: DisputedMemory(memories[key].text, finding, memories[heir].text)
            for key, heir in heirs.items()
            if key > 0
        }
    cases |= {
        key: DisputedMemory(memories[key].text, f"it is not worth keeping: {why}")
        for key, why in plan.noise.items()
        if key > 0
    }
    opinions = second_opinion(Caller(services, plan.snapshot.bank.key, "second_opinion"), cases)
    spoken_for = {memories[key].id: memories[key].text for key, agrees in opinions.agrees.items() if not agrees}
    return SecondOpinion(len(opinions.agrees), spoken_for, opinions.problem)


def _write_plan(journal: Journal, plan: Plan) -> int:
    """Apply the plan, and return how many memories were skipped because they changed after it was made."""
    tx, touched = journal.tx, plan.memories.keys() | plan.misread
    seen = {memory.key: memory for memory in plan.snapshot.memories if memory.key in touched}
    stored = tx.memories.by_key(seen)
    memories = {key: now for key, now in stored.items() if replace(now, updated_at=seen[key].updated_at) == seen[key]}
    skipped = len(seen) - len(memories)
    retired = dict.fromkeys(plan.misread - plan.rewritten.keys(), NOT_IN_SOURCE)
    retired |= {key: why if why == NOT_IN_SOURCE else f"{NOISE}: {why}" for key, why in plan.noise.items()}
    for key, memory in list(memories.items()):
        if key in retired:
            tx.reviews.close(key, journal.now)
            journal.invalidate(memories.pop(key), retired[key])
        elif key not in plan.rewritten:
            memories[key] = _update(journal, memory, plan)
    _add(journal, plan, memories)
    for key, heir in (plan.rewritten | plan.duplicates | plan.stale).items():
        if key in memories and heir in memories:
            memory, successor = memories[key], memories[heir]
            if key in plan.stale:
                journal.supersede(memory, successor, max(successor.true_from, memory.last_said))
            else:
                journal.supersede(
                    memory, successor, successor.true_from, DUPLICATE if key in plan.duplicates else REWRITTEN
                )
    review.ask(journal, review.most_harmful(plan), {key: memory.key for key, memory in memories.items()})
    tx.passages.set_extractor_version(plan.reread.passages, VERSION)
    return skipped


def _remember_spared(journal: Journal, plan: Plan, memory_ids: Collection[str]) -> None:
    """Record each spared memory as a dismissed review item, so that no later plan proposes the same change."""
    heirs = plan.duplicates | plan.stale
    for memory in (each for each in plan.snapshot.valid if each.id in memory_ids and each.key not in plan.kept):
        heir = max(heirs.get(memory.key, 0), 0) or None
        question: Question = "conflict" if heir else "noise"
        item = ReviewItem(bank=memory.bank, question=question, memory=memory.key, other=heir, created_at=journal.now)
        item = journal.tx.reviews.ask(item, journal.action.key)
        journal.tx.reviews.answer(item, "dismiss", journal.action.key, journal.now)


def _update(journal: Journal, memory: Memory, plan: Plan) -> Memory:
    planned = plan.memories[memory.key]
    values = {name: getattr(planned, name) for name in _PLANNED}
    if memory.key in plan.candidates:
        return journal.reinstate(memory, READ_AGAIN, **values)
    return journal.change(memory, "it was labelled" if planned.kind != memory.kind else "it was tidied", **values)


def _add(journal: Journal, plan: Plan, memories: dict[int, Memory]) -> None:
    """Make the new memories, and put each into `memories` under its key in the plan."""
    tx = journal.tx
    new = {key: each for key, each in plan.candidates.items() if key < 0 and key not in plan.noise}
    new = {key: each for key, each in new.items() if _is_supported(journal, each)}
    for key in (key for key in new if key not in plan.duplicates):
        memory = replace(plan.memories[key], key=0, id=new_id(), state="valid", true_until=None)
        memories[key] = journal.add(memory, new[key].vector)
    for key, candidate in new.items():
        if memory_of := memories.get(plan.duplicates.get(key, key)):
            made = {(each.memory, each.text) for each in tx.evidence.in_passages([candidate.passage.key])}
            if (memory_of.key, candidate.statement.text) not in made:
                link(journal, memory_of, candidate)
            tx.passages.update(candidate.passage.key, left_out=None)


def _is_supported(journal: Journal, candidate: Candidate) -> bool:
    """Whether the candidate's source is unchanged. It may have been erased, replaced or retagged since it was read."""
    quotes, tx = candidate.statement.quotes, journal.tx
    stored = tx.passages.by_key([candidate.passage.key, *(quote.passage for quote in quotes)])
    own = stored.get(candidate.passage.key)
    return (
        own is not None
        and (own.text, own.part, own.position)
        == (candidate.passage.text, candidate.part.key, candidate.passage.position)
        and tx.parts.get(own.part) == candidate.part
        and all(quote.passage in stored and quote.words in stored[quote.passage].text for quote in quotes)
    )
