"""Reconciling's deciding half: a statement becomes evidence for a memory, or a new one with its place in time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from memsift.domain.config import HELD
from memsift.domain.history import Ruling
from memsift.domain.memory import LASTING, Evidence, Memory
from memsift.domain.statement import Relation
from memsift.models.judge import REPLACES, SAME, UNSURE
from memsift.retain.compare import Candidate
from memsift.retain.journal import Journal
from memsift.retain.succession import take_place
from memsift.retain.support import from_source, from_text
from memsift.text.normalize import wording_digest

MOST_DECISIONS = 50


@dataclass(frozen=True, slots=True)
class Outcome:
    memory: Memory | None = None
    left_out: str | None = None


def reconcile(
    journal: Journal, proposal: Candidate, episode: int | None, earlier: Mapping[int, int], *, by_llm: bool = False
) -> Outcome:
    """`earlier` maps the places of this batch's proposals to the memories that they came to.

    What only the LLM found changes no other memory: if it has a rival, it is held until a person approves it.
    """
    if ruling := _ruling_against(journal, proposal):
        return _obey(journal, ruling, proposal, episode)
    related = _related(journal, proposal, earlier)
    rivals = [memory for memory, relation in related if relation.replaces >= REPLACES]
    rivals = [memory for memory in rivals if _can_compete(journal, proposal, memory, episode)]
    twins = [
        memory for memory, relation in related if relation.same >= SAME and journal.bank.tags_agree(memory, proposal)
    ]
    twin = next((memory for memory in twins if _is_same_interval(proposal, memory)), None)
    if twin and twin.origin == "user" and proposal.statement.origin == "assistant" and not proposal.statement.step:
        return Outcome(left_out="the assistant repeated what was already known")
    if by_llm and twin and episode and twin.episode == episode and proposal.statement.step:
        link(journal, twin, proposal, episode, refined=True)
        return Outcome(twin)
    if by_llm:
        return Outcome(left_out="it is known already") if twins else _add_beside(journal, proposal, episode, related)
    if twin:
        memory = _merge(journal, twin, proposal, episode)
    else:
        memory = _add(journal, proposal, episode)
        # It is back, so whatever had replaced it is a rival, whether or not the judge saw that.
        rivals += [
            head for old in twins if old.state == "superseded" and (head := journal.tx.memories.last_of_chain(old))
        ]
        if journal.bank.config.hold_for_approval and memory.stage in LASTING:
            return Outcome(_hold(journal, memory, rivals))
    if memory.state == "valid":
        memory = take_place(journal, memory, proposal.time, [rival.key for rival in rivals if rival.key != memory.key])
    if memory.state == "valid" and not twin:
        _ask_if_unsure(journal, memory, related)
    return Outcome(memory)


def _add_beside(
    journal: Journal, proposal: Candidate, episode: int | None, related: list[tuple[Memory, Relation]]
) -> Outcome:
    rivals = [memory for memory, _ in related if _can_compete(journal, proposal, memory, episode)]  # Even unsure ones.
    if any(rival.last_said > proposal.time for rival in rivals):
        return Outcome(left_out="it has changed since")
    memory = _add(journal, proposal, episode, refined=True)
    if rivals or (journal.bank.config.hold_for_approval and memory.stage in LASTING):
        memory = _hold(journal, memory, rivals)
    return Outcome(memory)


def _hold(journal: Journal, memory: Memory, rivals: list[Memory]) -> Memory:
    """It stays out of recall, and replaces nothing, until a person approves it."""
    journal.ask("approve", memory)
    for rival in rivals:
        if rival.state == "valid":
            journal.ask("conflict", memory, rival)
    return journal.invalidate(memory, HELD)


def _related(journal: Journal, proposal: Candidate, earlier: Mapping[int, int]) -> list[tuple[Memory, Relation]]:
    relations: dict[int, Relation] = {}
    for (kind, number), relation in sorted(proposal.relations.items(), key=lambda item: -item[1].same):
        key = {"memory": number, "proposal": earlier.get(number)}.get(kind)
        if key and (relation.same >= SAME or relation.replaces >= UNSURE):
            relations.setdefault(key, relation)
    found = journal.tx.memories.by_key(relations) if relations else {}
    related = [(found[key], relation) for key, relation in relations.items() if key in found]
    return sorted(related, key=lambda pair: pair[0].state != "valid")


def _ruling_against(journal: Journal, proposal: Candidate) -> Ruling | None:
    """The ruling that forbids this statement, unless the user is saying it afresh."""
    keys = [key for (kind, key), relation in proposal.relations.items() if kind == "ruling" and relation.same >= SAME]
    passage, statement = proposal.passage, proposal.statement
    for ruling in reversed(journal.tx.rulings.by_key(keys).values()) if keys else ():
        same_words = ruling.digest == wording_digest(statement.text, journal.bank.salt)
        resent = passage.document_id in ruling.document_ids and (same_words or passage.role == "text")
        if _is_overruled(journal, ruling, proposal, same_words=same_words):
            continue
        if resent or statement.origin != "user" or proposal.time <= ruling.made_at:
            return ruling
    return None


def _is_overruled(journal: Journal, ruling: Ruling, proposal: Candidate, *, same_words: bool) -> bool:
    """A small edit leaves old and new text alike. A statement that has the new words is not the one ruled wrong."""
    edited = ruling.replacement and wording_digest(ruling.replacement, journal.bank.salt)
    return not same_words and edited == wording_digest(proposal.statement.text, journal.bank.salt)


def _obey(journal: Journal, ruling: Ruling, proposal: Candidate, episode: int | None) -> Outcome:
    """The statement changes nothing. It is still linked, so that its words are marked wherever they are shown."""
    memory = journal.tx.memories.get(ruling.memory)
    if memory and proposal.statement.origin == "user":
        link(journal, memory, proposal, episode, ruled_out=True)
    return Outcome(left_out="a person has ruled it wrong")


def _can_compete(journal: Journal, proposal: Candidate, memory: Memory, episode: int | None) -> bool:
    if memory.state == "invalidated" or not journal.bank.tags_agree(memory, proposal):
        return False
    if memory.passage == proposal.passage.key and proposal.passage.role == "text":
        return False  # The lines of one note were written to stand together.
    if episode and memory.episode == episode and (step := proposal.statement.step):
        # A fix names the value that caused the trouble, and both stay true.
        return any(
            found.memory == memory.key and found.step == step for found in journal.tx.evidence.of_episode(episode)
        )
    return True


def _is_same_interval(proposal: Candidate, twin: Memory) -> bool:
    """Whether this is one more report of that memory, and not the fact coming back."""
    if twin.state == "valid" or twin.reason == HELD or proposal.statement.origin == "assistant":
        return True
    ended = twin.true_until if twin.state == "superseded" else twin.retired_at
    return ended is not None and twin.true_from != ended and proposal.time < ended


def _merge(journal: Journal, memory: Memory, proposal: Candidate, episode: int | None) -> Memory:
    link(journal, memory, proposal, episode)
    statement = proposal.statement
    stage = statement.stage if memory.stage not in LASTING and statement.stage in LASTING else memory.stage
    said_at = max(filter(None, (memory.said_at, proposal.said_at)), default=None)
    expires_at = journal.expiry(stage, proposal.time, pinned=memory.pinned)
    return journal.change(
        memory,
        "it was said again",
        tags=list(dict.fromkeys([*memory.tags, *proposal.tags])),
        origin="user" if "user" in (memory.origin, statement.origin) else "assistant",
        stage=stage,
        episode=memory.episode or (episode if statement.step else None),
        said_at=said_at,
        true_from=min(memory.true_from, proposal.time),
        expires_at=expires_at and max(expires_at, memory.expires_at or expires_at),
    )


def _add(journal: Journal, proposal: Candidate, episode: int | None, **marks: bool) -> Memory:
    memory = journal.add(new_memory(journal, proposal, episode), proposal.vector)
    link(journal, memory, proposal, episode, **marks)
    if memory.stage == "decision":
        _ask_if_crowded(journal, memory)
    return memory


def _ask_if_crowded(journal: Journal, decision: Memory) -> None:
    is_crowded = journal.tx.memories.count_in_stage(decision.bank, "decision") > MOST_DECISIONS
    if is_crowded and not journal.tx.reviews.open(decision.bank, question="too_many_decisions").total:
        journal.ask("too_many_decisions", decision)


def new_memory(journal: Journal, proposal: Candidate, episode: int | None = None) -> Memory:
    statement, passage, part = proposal.statement, proposal.passage, proposal.part
    return Memory(
        bank=passage.bank,
        type=statement.type,
        origin=statement.origin,
        kind=statement.kind,
        topic=statement.topic,
        stage=statement.stage,
        tags=part.tags,
        episode=episode if statement.step else None,
        said_at=proposal.said_at,
        true_from=proposal.time,
        expires_at=journal.expiry(statement.stage, proposal.time),
        recorded_at=journal.now,
        updated_at=journal.now,
        **from_source(passage, part),
        **from_text(statement.text, proposal.said_at, passage.utc_offset, part.entities, journal.bank.config),
    )


def link(journal: Journal, memory: Memory, proposal: Candidate, episode: int | None = None, **marks: bool) -> None:
    statement = proposal.statement
    evidence = Evidence(
        bank=memory.bank,
        memory=memory.key,
        passage=proposal.passage.key,
        text=statement.text,
        sentence=proposal.sentence,
        origin=statement.origin,
        said_at=proposal.said_at,
        step=statement.step,
    )
    if episode and statement.step:
        evidence = replace(evidence, episode=episode)
        journal.episodes.add(episode)
    journal.tx.evidence.add(replace(evidence, **marks))  # type: ignore[arg-type]


def _ask_if_unsure(journal: Journal, memory: Memory, related: list[tuple[Memory, Relation]]) -> None:
    """Both stay valid. A person is asked about the likeliest pair."""
    current = journal.tx.memories.by_key(other.key for other, _ in related) if related else {}
    doubts = [
        (max(relation.same, relation.replaces), relation.same > relation.replaces, other)
        for stale, relation in related
        if (other := current[stale.key]).state_at(journal.now) == "valid" and other.passage != memory.passage
        if "process" not in (other.stage, memory.stage) and (memory.episode is None or other.episode != memory.episode)
    ]
    if doubts:
        confidence, is_duplicate, other = max(doubts, key=lambda doubt: doubt[0])
        journal.ask("duplicate" if is_duplicate else "conflict", memory, other, confidence)
