"""The `observe` job: the LLM joins a few facts about one thing into an observation."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Annotated

from memsift.domain.bank import Bank
from memsift.domain.history import LLM
from memsift.domain.job import Job
from memsift.domain.memory import FACT_TYPES, LASTING, Memory, new_id
from memsift.domain.selection import MemoryFilter
from memsift.domain.tags import tag_filter
from memsift.llm.calls import Caller, Instruction, Reply, at_most
from memsift.recall.query import Query
from memsift.recall.recall import recall
from memsift.retain.episodes import LONGEST_OBSERVATION
from memsift.retain.journal import Journal
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text import grounding
from memsift.text.entities import find_entities

MOST_SOURCES = 6
RELATED, AT_ONCE = 3, 40

_TASK = f"""Write observations from these remembered facts. An observation joins 2 to {MOST_SOURCES} facts that have \
the same topic and are about one and the same person or thing. Keep it narrow, and under {LONGEST_OBSERVATION} \
characters. It will be shown in place of its facts, so keep every name, number, date and negation of theirs, in their \
own words, order and language, and add nothing. Give the numbers of its facts in `facts`. Facts that share a `joined` \
number are one observation already: give all of them again, with more, or leave them all out. Most facts need none."""


class _Observation(Reply):
    facts: Annotated[list[int], at_most(MOST_SOURCES, "Items")]
    text: Annotated[str, at_most(LONGEST_OBSERVATION)]


class ObservationsReply(Reply):
    observations: list[_Observation]


def brief(mission: str | None) -> list[Instruction]:
    steer = (
        [
            Instruction(
                f"What observations are wanted here, whatever their topics. Write no others:\n{mission}",
                "observations_mission",
            )
        ]
        if mission
        else []
    )
    return [Instruction(_TASK), *steer]


def is_observable(fact: Memory) -> bool:
    """Whether to send a fact for observing. An expiring fact is not worth a call, and an episode needs none."""
    return fact.type in FACT_TYPES and fact.state == "valid" and fact.stage in LASTING and fact.episode is None


def batch_of(tx: Transaction, job: Job) -> list[Job]:
    """The job, and others of its scope that can share its call, due or not."""
    waiting = [
        job,
        *(each for each in tx.jobs.deferred(job.bank, job.room or AT_ONCE, "observe") if each.key != job.key),
    ]
    bank, facts = tx.banks.get(job.bank), tx.memories.by_key(each.subject for each in waiting)
    if bank is None or job.subject not in facts:
        return [job]
    alike = [
        each for each in waiting if each.subject in facts and bank.same_scope(facts[job.subject], facts[each.subject])
    ]
    return alike[: job.room or AT_ONCE]


def observe(caller: Caller, job: Job) -> None:
    services = caller.services
    with services.store.read() as tx:
        bank, jobs = tx.banks.get(job.bank), batch_of(tx, job)
        fresh = [fact for fact in tx.memories.by_key(each.subject for each in jobs).values() if is_observable(fact)]
        covered = _covering(tx, [fact.key for fact in fresh])
    if bank is None:
        return
    fresh = [fact for fact in fresh if fact.key not in covered] if bank.config.enable_observations else []
    facts, joined = _with_neighbours(services, bank, fresh)
    _store(services, jobs, _ask(caller, bank, facts, joined) if len(facts) > 1 else [])


def mission_for(bank: Bank, fact: Memory) -> str | None:
    """The observation mission of the fact's scope. If set, it groups facts instead of topic and similarity."""
    return bank.config.for_observing(bank.isolating(fact.tags))[0]


def _ask(caller: Caller, bank: Bank, facts: list[Memory], joined: dict[int, int]) -> list[tuple[str, list[Memory]]]:
    """Ask the LLM for observations, and return the faithful ones, each with its facts."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(joined.values()), 1)}
    shown = [
        {"fact": number, "topic": fact.topic, "text": fact.text}
        | ({"joined": numbers[joined[fact.key]]} if fact.key in joined else {})
        for number, fact in enumerate(facts, 1)
    ]
    reply = caller.ask(brief(mission_for(bank, facts[0])), {"facts": shown}, ObservationsReply, most=len(facts) // 2)
    written = []
    for each in reply.observations:
        text, named = " ".join(each.text.split()), sorted(set(each.facts))
        sources = [facts[number - 1] for number in named if 0 < number <= len(facts)]
        if len(sources) == len(named) and _is_faithful(bank, text, sources):
            written.append((text, sources))
    caller.note_refused(Counter({"unfaithful": len(reply.observations) - len(written)}))
    return written


def _covering(tx: Transaction, facts: list[int]) -> dict[int, int]:
    """For each of these facts that is under a valid observation, that observation's key."""
    above = tx.observations.built_on(facts)
    found = tx.memories.by_key(key for keys in above.values() for key in keys)
    return {fact: key for fact, keys in above.items() for key in keys if found[key].state == "valid"}


def _with_neighbours(services: Services, bank: Bank, fresh: list[Memory]) -> tuple[list[Memory], dict[int, int]]:
    """The facts that have similar neighbours in their topic, with those neighbours. An isolated fact costs no call.

    Also returns the key of the observation that each fact is already part of, if any.
    """
    facts: dict[int, Memory] = {}
    for fact in fresh:
        near = _neighbours(services, bank, fact)
        facts |= {each.key: each for each in (fact, *near) if near or mission_for(bank, fact)}
    with services.store.read() as tx:
        under = tx.observations.sources(set(_covering(tx, list(facts)).values()))
        joined = {fact: observation for observation, sources in under.items() for fact in sources}
        facts |= {key: fact for key, fact in tx.memories.by_key(joined).items() if bank.same_scope(fact, fresh[0])}
    return sorted(facts.values(), key=lambda fact: (fact.topic or "", fact.key)), joined


def _neighbours(services: Services, bank: Bank, fact: Memory) -> list[Memory]:
    topic = [] if mission_for(bank, fact) else [f"topic:{fact.topic}"]
    within = tag_filter([*topic, *bank.isolating(fact.tags)], "all_strict")
    query = Query(
        text=fact.text,
        searches="everything",
        types=FACT_TYPES,
        tags=within,
        owner=fact.owner,
        budget="low",
        max_tokens=1000,
    )
    # A fact matches its own text so well that recall cuts off most others, so its entities are queried too.
    asked = [query, *(replace(query, text=name) for name in fact.entities[:2])]
    found = {each.memory.key: each.memory for one in asked for each in recall(services, bank.id, one).results}
    near = (other for key, other in found.items() if key != fact.key and bank.same_scope(fact, other))
    return list(filter(is_observable, near))[:RELATED]


def _is_faithful(bank: Bank, text: str, sources: list[Memory]) -> bool:
    together = "\n".join(fact.text for fact in sources)
    return (
        2 <= len(sources) <= MOST_SOURCES
        and len(text) <= LONGEST_OBSERVATION
        and (bool(mission_for(bank, sources[0])) or len({fact.topic for fact in sources}) == 1)
        and all(bank.same_scope(one, other) for one, other in combinations(sources, 2))
        and all(bank.tags_agree(one, other) for one, other in combinations(sources, 2))
        and all(grounding.keeps_substance(text, fact.text) for fact in sources)
        and grounding.adds_little(text, together)
        and grounding.keeps_language(text, together)
        and grounding.keeps_sense(text, together)
        and grounding.keeps_apart(text, [fact.text for fact in sources])
    )


def _store(services: Services, jobs: list[Job], written: list[tuple[str, list[Memory]]]) -> None:
    with services.store.write(jobs[0].bank) as tx:
        tx.jobs.delete(job.key for job in jobs)
        bank = tx.banks.get(jobs[0].bank)
        if bank is None or not written:
            return
        about = {"operation_id": jobs[0].parent}
        with Journal.begin(tx, bank, "consolidation", LLM, services.clock(), **about) as journal:
            for text, sources in written:
                current = tx.memories.by_key(fact.key for fact in sources)
                if all(current.get(fact.key) == fact for fact in sources) and not tx.reviews.conflicts_among(current):
                    _put(journal, text, sources)
    embed(services, journal.without_vector)


def _put(journal: Journal, text: str, sources: list[Memory]) -> None:
    """Create or extend an observation. It only ever gains facts, so its history quotes no fact that it lacks."""
    tx, keys = journal.tx, [fact.key for fact in sources]
    earlier = tx.observations.sources(set(_covering(tx, keys).values()))
    if len(earlier) > 1 or any(not set(under) < set(keys) for under in earlier.values()):
        return
    latest = max(sources, key=lambda fact: fact.last_said)
    values = {
        "text": text,
        "tags": list(dict.fromkeys(tag for fact in sources for tag in fact.tags)),
        "entities": list(dict.fromkeys([*(name for fact in sources for name in fact.entities), *find_entities(text)])),
        "said_at": latest.said_at,
        "true_from": max(fact.true_from for fact in sources),
    }
    if observation := tx.memories.get(next(iter(earlier), None)):
        journal.change(observation, "a fact joined it", **values)
    elif _has_room(journal, latest):
        kind = Counter(fact.kind for fact in sources).most_common(1)[0][0]
        new = replace(latest, key=0, id=new_id(), type="observation", kind=kind, stage="knowledge", pinned=False)
        times = {"recorded_at": journal.now, "updated_at": journal.now, "edited_at": None}
        observation = journal.add(replace(new, **values, **times), None)  # type: ignore[arg-type]
    if observation:
        tx.observations.set_sources(journal.bank.key, observation.key, keys)


def _has_room(journal: Journal, fact: Memory) -> bool:
    bank = journal.bank
    _, most = bank.config.for_observing(bank.isolating(fact.tags))
    if most < 0:
        return True
    held = journal.tx.memories.page(bank.key, MemoryFilter(types=("observation",)), journal.now).items
    return sum(bank.same_scope(fact, each) for each in held) < most
