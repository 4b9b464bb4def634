"""Ordering contradictory memories by when they were said, so that each one's validity ends where the next begins."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from memsift.domain.memory import DUPLICATE, Memory, new_id
from memsift.retain.decide import overrides, repeated, survivor
from memsift.retain.journal import Journal
from memsift.retain.support import follow_evidence

DISPUTED = "the assistant also guessed otherwise; restore the one that is right"


def supersede_rivals(journal: Journal, memory: Memory, said_at: datetime, rival_keys: Iterable[int]) -> Memory:
    """Insert a new valid memory in its rivals' timeline: it supersedes earlier ones, and later ones supersede it."""
    successors = []
    for key in dict.fromkeys(rival_keys):
        rival = journal.tx.memories.get(key)
        if rival is None or rival.state == "invalidated" or rival.true_until == rival.true_from:
            continue
        if rival.last_said <= memory.last_said and rival.state == "superseded":
            successors += _cut_short(journal, rival, memory, said_at)
        elif rival.last_said <= memory.last_said:
            memory = _follow(journal, rival, memory, said_at)
        elif overrides(rival, memory):
            successors.append(_split_in_time(journal, rival, memory))
        elif rival.state == "valid" and (memory.origin, rival.origin) == ("user", "assistant"):
            _overrule(journal, rival, memory)
        if memory.state != "valid":
            return memory
    if not successors:
        return memory
    successor = min(successors, key=lambda rival: rival.true_from)
    began = successor.true_from if successor.true_from > said_at else successor.last_said
    return journal.supersede(memory, successor, began)


def merge(journal: Journal, twins: Sequence[Memory]) -> None:
    """Merge two duplicate memories, keeping the fuller one."""
    keeper = survivor(twins)
    [copy] = (each for each in twins if each is not keeper)
    journal.change(keeper, "it was said again", **repeated(keeper, copy, journal.bank.config))
    journal.supersede(copy, keeper, keeper.true_from, DUPLICATE)


def _follow(journal: Journal, earlier: Memory, memory: Memory, said_at: datetime) -> Memory:
    if (memory.origin, earlier.origin) == ("assistant", "user"):
        return _overrule(journal, memory, earlier)
    # Within one piece of work, a later conclusion is a correction and not a second guess.
    same_work = memory.episode is not None and memory.episode == earlier.episode
    if _is_guess(journal, memory) and _is_guess(journal, earlier) and not same_work:
        memory = journal.invalidate(memory, DISPUTED)
        journal.ask("conflict", memory, journal.invalidate(earlier, DISPUTED))
    elif overrides(memory, earlier):
        journal.supersede(earlier, memory, max(said_at, earlier.last_said))
    return memory


def _cut_short(journal: Journal, retired: Memory, memory: Memory, said_at: datetime) -> list[Memory]:
    """Insert a late-arriving memory between a retired memory and its successor, if it belongs there.

    Returns that successor, or nothing.
    """
    if retired.true_until is None or retired.true_until <= memory.last_said or not overrides(memory, retired):
        return []
    successor = journal.tx.memories.find(retired.bank, retired.superseded_by)
    if successor is None or successor.key == memory.key:
        return []
    journal.supersede(retired, memory, said_at)
    return [successor]


def _split_in_time(journal: Journal, rival: Memory, memory: Memory) -> Memory:
    """Split a rival that was said both before and after `memory` into two rows, one for each period of validity."""
    tx, moment = journal.tx, memory.last_said
    times = {link.key: link.said_at for link in tx.evidence.of_memories([rival.key]) if link.said_at}
    before, after = ([key for key, time in times.items() if (time > moment) == side] for side in (False, True))
    if not before or not after or rival.edited_at or not overrides(memory, rival):
        return rival
    first = replace(rival, id=new_id(), said_at=max(times[key] for key in before), recorded_at=journal.now)
    first = journal.add(first, tx.memories.vectors([rival.key])[rival.key])
    for key in before:
        tx.evidence.update(key, memory=first.key)
    for earlier in tx.memories.replaced_by(rival):
        journal.change(earlier, "a statement arrived late", superseded_by=first.id)
    journal.supersede(first, memory, memory.true_from)
    journal.change(rival, "a statement arrived late", true_from=min(times[key] for key in after))
    follow_evidence(journal, [first.key, rival.key])
    return tx.memories.get(rival.key) or rival


def _overrule(journal: Journal, conclusion: Memory, users: Memory) -> Memory:
    """Supersede the assistant's conclusion with the user's statement. A fix that it carried out stays valid."""
    if not _is_fix(journal, conclusion):
        conclusion = journal.supersede(conclusion, users, conclusion.true_from, "the user said otherwise")
    journal.ask("conflict", conclusion, users)
    return conclusion


def _is_guess(journal: Journal, memory: Memory) -> bool:
    return memory.origin == "assistant" and memory.kind != "decision" and not _is_fix(journal, memory)


def _is_fix(journal: Journal, memory: Memory) -> bool:
    return any(link.step == "fix" for link in journal.tx.evidence.of_memories([memory.key]))
