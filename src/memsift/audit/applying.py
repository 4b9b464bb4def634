"""Writing a cleaning's plan to the store."""

from collections.abc import Collection
from dataclasses import replace

from memsift.audit import review
from memsift.audit.plan import Plan
from memsift.domain.history import Question, ReviewItem
from memsift.domain.memory import DUPLICATE, NOISE, NOT_IN_SOURCE, READ_AGAIN, REWRITTEN, Memory, new_id
from memsift.retain.candidate import Candidate
from memsift.retain.extract.extractor import VERSION
from memsift.retain.journal import Journal
from memsift.retain.reconcile import link

_PLANNED = ("kind", "topic", "stage", "origin", "tags", "context", "said_at", "true_from", "expires_at")


def carry_out(journal: Journal, plan: Plan) -> int:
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


def remember_spared(journal: Journal, plan: Plan, memory_ids: Collection[str]) -> None:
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
