"""Applying the result of `decide`: a statement becomes evidence for an existing memory, or a new memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memsift.domain.config import HELD, BankConfig
from memsift.domain.memory import FORGOTTEN, Citation, Evidence, Memory
from memsift.domain.statement import Relation, Statement
from memsift.retain.candidate import Candidate
from memsift.retain.decide import MOST_DECISIONS, Decision, Known, decide, doubt_about, repeated
from memsift.retain.expiry import expiry
from memsift.retain.journal import Journal
from memsift.retain.succession import supersede_rivals
from memsift.retain.support import from_source, from_text


def reconcile(
    journal: Journal,
    candidate: Candidate,
    episode: int | None,
    earlier: Mapping[int, int],
    *,
    revised: Sequence[Memory] = (),
) -> tuple[Memory | None, str]:
    """Decide on a candidate and store the result. Returns its memory, or else why it was left out.

    `earlier` maps the batch's candidate indexes to memory keys.
    """
    decision = decide(candidate, _known(journal, candidate, episode, earlier, revised))
    ruled = decision.ruling and journal.tx.memories.get(decision.ruling.memory)
    if ruled and candidate.statement.origin == "user":
        # The passage is still linked, so that its words are marked as ruled out wherever they are shown.
        link(journal, ruled, candidate, episode, ruled_out=True)
    for forgotten in decision.forgotten:
        journal.tx.reviews.close(forgotten.key, journal.now)
        journal.invalidate(forgotten, FORGOTTEN)
    if decision.left_out:
        return None, decision.left_out
    if decision.twin:
        link(journal, decision.twin, candidate, episode)
        memory = _merge(journal, decision.twin, candidate, episode, rewords=decision.rewords)
    else:
        memory = _add(journal, candidate, episode)
    heads = (journal.tx.memories.last_of_chain(old) for old in decision.returning)
    rivals = [rival for rival in (*decision.rivals, *heads) if rival and rival.key != memory.key]
    if decision.action == "hold":
        return _hold(journal, memory, rivals), ""
    for old in (old for old in revised if old.key != memory.key):
        journal.supersede(old, memory, candidate.time)
    if memory.state == "valid":
        memory = supersede_rivals(journal, memory, candidate.time, [rival.key for rival in rivals])
    if memory.state == "valid":
        _ask_if_unsure(journal, memory, decision)
    return memory, ""


def _known(
    journal: Journal, candidate: Candidate, episode: int | None, earlier: Mapping[int, int], revised: Sequence[Memory]
) -> Known:
    tx, of_memories, of_rulings = journal.tx, dict[int, Relation](), dict[int, Relation]()
    for (kind, number), relation in sorted(candidate.relations.items(), key=lambda item: -item[1].same):
        if kind == "ruling":
            of_rulings[number] = relation
        elif key := number if kind == "memory" else earlier.get(number):
            of_memories.setdefault(key, relation)
    memories = tx.memories.by_key(of_memories) if of_memories else {}
    rulings = tx.rulings.by_key(of_rulings) if of_rulings else {}
    lessons = [key for key, memory in memories.items() if memory.kind == "lesson"]
    steps = tx.evidence.of_memories(lessons) if lessons else []
    return Known(
        journal.bank,
        [(memory, of_memories[key]) for key, memory in memories.items()],
        [(ruling, of_rulings[key]) for key, ruling in rulings.items()],
        episode,
        {each.memory: each.step for each in steps if each.step},
        revised,
    )


def _hold(journal: Journal, memory: Memory, rivals: list[Memory]) -> Memory:
    """Keep a memory out of recall, replacing nothing, until a person approves it."""
    journal.ask("approve", memory)
    for rival in rivals:
        if rival.state == "valid":
            journal.ask("conflict", memory, rival)
    return journal.invalidate(memory, HELD)


def _merge(journal: Journal, memory: Memory, candidate: Candidate, episode: int | None, *, rewords: bool) -> Memory:
    statement, config = candidate.statement, journal.bank.config
    copy = new_memory(candidate, config, journal.now)
    values = repeated(memory, copy, config, is_doubtful=statement.is_doubtful)
    if rewords:
        named = [name for name in memory.entities if name not in memory.text]
        values |= from_text(statement.text, candidate.said_at, candidate.passage.utc_offset, named, config)
    return journal.change(
        memory, "it was said again", episode=memory.episode or (episode if statement.step else None), **values
    )


def _add(journal: Journal, candidate: Candidate, episode: int | None) -> Memory:
    memory = journal.add(new_memory(candidate, journal.bank.config, journal.now, episode), candidate.vector)
    link(journal, memory, candidate, episode)
    if memory.stage == "decision":
        _ask_if_crowded(journal, memory)
    return memory


def _ask_if_crowded(journal: Journal, decision: Memory) -> None:
    is_crowded = journal.tx.memories.count_in_stage(decision.bank, "decision") > MOST_DECISIONS
    if is_crowded and not journal.tx.reviews.open(decision.bank, question="too_many_decisions").total:
        journal.ask("too_many_decisions", decision)


def new_memory(candidate: Candidate, config: BankConfig, now: datetime, episode: int | None = None) -> Memory:
    statement, passage, part = candidate.statement, candidate.passage, candidate.part
    named = [*part.entities, *statement.entities]
    memory = Memory(
        bank=passage.bank,
        type=statement.type,
        origin=statement.origin,
        kind=statement.kind,
        topic=statement.topic,
        stage=statement.stage,
        tags=list(dict.fromkeys([*part.tags, *statement.tags])),
        episode=episode if statement.step else None,
        said_at=candidate.said_at,
        true_from=candidate.time,
        recorded_at=now,
        updated_at=now,
        **from_source(passage, part),
        **from_text(statement.text, candidate.said_at, passage.utc_offset, named, config),
    )
    return replace(memory, expires_at=expiry(memory, candidate.time, config))


def link(journal: Journal, memory: Memory, candidate: Candidate, episode: int | None = None, **marks: bool) -> None:
    statement = candidate.statement
    evidence = Evidence(
        bank=memory.bank,
        memory=memory.key,
        passage=candidate.passage.key,
        text=statement.text,
        sentence=candidate.sentence,
        origin=statement.origin,
        said_at=candidate.said_at,
        step=statement.step,
        refined=statement.by_llm,
    )
    if episode and statement.step:
        evidence = replace(evidence, episode=episode)
        journal.episodes.add(episode)
    cite(journal, journal.tx.evidence.add(replace(evidence, **marks)), statement)  # type: ignore[arg-type]


def cite(journal: Journal, evidence: Evidence, statement: Statement) -> None:
    """Record the other words that a statement was made from."""
    journal.tx.citations.add_all(
        [
            Citation(bank=evidence.bank, evidence=evidence.key, passage=each.passage, words=each.words)
            for each in statement.quotes
        ]
    )


def _ask_if_unsure(journal: Journal, memory: Memory, decision: Decision) -> None:
    """Queue a review item for the likeliest duplicate or conflict, if any. Both memories stay valid."""
    current = journal.tx.memories.by_key(other.key for other, _ in decision.doubts) if decision.doubts else {}
    doubts = [(current[other.key], relation) for other, relation in decision.doubts]
    if doubt := doubt_about(memory, doubts, journal.now):
        question, other, confidence = doubt
        journal.ask(question, memory, other, confidence)
