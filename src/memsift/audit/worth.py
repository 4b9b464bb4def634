"""Whether a memory that the extractor never read is worth keeping, judged with its neighbours in the session."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from memsift.audit.appraisals import Answer, Appraisals, Inquiry
from memsift.audit.progress import Work
from memsift.audit.snapshot import Snapshot
from memsift.domain.config import BankConfig
from memsift.domain.memory import Memory
from memsift.domain.statement import Statement
from memsift.models.registry import Models
from memsift.models.tagger import LABELS
from memsift.retain.extract.labels import MEANINGS, STEPS, kept_label, statement_of
from memsift.retain.extract.steering import steering
from memsift.retain.extract.topics import choose_topics
from memsift.text.blocks import is_by_machine
from memsift.text.sentences import sentence_spans

SURE, UNSURE = 0.6, 0.25
"""Of the chance that a memory is noise: from the first it is retired, and from the second a person is asked."""
LONGEST_NOISE = 600  # A longer text is a piece of a document, too much to dismiss at one reading.
SESSION_GAP = timedelta(hours=2)
NEIGHBOURS = 2  # On each side.
NEIGHBOUR_LIFT = 3.0
"""How many times the odds of noise rise among nothing but noise, and fall among none."""
POSSIBLE_CONCLUSION = 0.35
AT_ONCE = 128

_NOISE = (*STEPS, "maybe", "paste", "echo")
_STEERS = (None, False, True)
# Hindsight appends these to a fact. They are the same for a step as for a rule, and would only blur the two.
_ANNOTATION = re.compile(r" \| (?:When|Where|Involving): [^|]*[^| ]")


@dataclass(frozen=True, slots=True)
class Worth:
    noise: float
    """The chance that it is."""
    why: str
    """What sort of noise it would be."""
    statement: Statement
    """Its labels, should it stay."""
    may_go: bool
    """Whether a model's word is enough to retire it, or to give it a lifetime."""


@dataclass(frozen=True, slots=True)
class _Read:
    memory: Memory
    labels: dict[str, float]
    statement: Statement
    steer: bool | None


def appraise(snapshot: Snapshot, appraisals: Appraisals, models: Models) -> Work[dict[int, Worth]]:
    """By key, for each valid memory that has no labels, or that the extractor itself took for a step."""
    config = snapshot.bank.config
    unjudged = {m.key for m in snapshot.valid if not m.kind or (m.kind, m.stage) == ("event", "process")}
    sessions = list(_sessions(snapshot.memories))
    notes = [
        (memory, _words(session[place - 1].text) if place else "")
        for session in sessions
        for place, memory in enumerate(session)
        if memory.key in unjudged
    ]
    settings = repr((config.topics, config.keep_examples, config.ignore_examples))
    answers = yield from appraisals.answers(
        "Reading memories",
        [Inquiry(memory.key, repr((memory.text, before, settings))) for memory, before in notes],
        lambda places: _read([(_words(notes[at][0].text), notes[at][1]) for at in places], config, models),
        AT_ONCE,
    )
    read = {m.key: _unpacked(m, answer, config) for (m, _), answer in zip(notes, answers, strict=True) if answer}
    return {
        key: worth
        for session in sessions
        for key, worth in _among_neighbours([read[memory.key] for memory in session if memory.key in read], snapshot)
    }


def _sessions(memories: Sequence[Memory]) -> Iterator[list[Memory]]:
    """The memories of one document, up to a long pause."""
    documents = defaultdict(list)
    for memory in memories:
        documents[memory.document_id].append(memory)
    for said in documents.values():
        session = said[:1]
        for memory in said[1:]:
            if memory.true_from - session[-1].true_from > SESSION_GAP:
                yield session
                session = []
            session.append(memory)
        yield session


def _words(text: str) -> str:
    return _ANNOTATION.sub("", text[: 2 * LONGEST_NOISE]).replace(" | ", ". ")


def _read(notes: list[tuple[str, str]], config: BankConfig, models: Models) -> list[Answer]:
    """A memory of several sentences is worth as much as the best of them."""
    split = [_sentences(text) for text, _ in notes]
    before = [earlier for sentences, (_, earlier) in zip(split, notes, strict=True) for _ in sentences]
    classified = iter(models.extractor.require().classify([one for each in split for one in each], "note", before))
    best = [min(islice(classified, len(each)), key=lambda one: one.share(_NOISE)) for each in split]
    texts, names = [text for text, _ in notes], [topic.value for topic in config.topics]
    topics, steers = choose_topics(texts, best, config.topics, models), steering(texts, config, models)
    return [
        [*map(one.labels.__getitem__, LABELS), LABELS.index(kept_label(one)), names.index(topic), _STEERS.index(steer)]
        for one, topic, steer in zip(best, topics, steers, strict=True)
    ]


def _unpacked(memory: Memory, answer: Answer, config: BankConfig) -> _Read:
    *chances, label, topic, steer = answer
    statement = statement_of(memory.text, LABELS[int(label)], config.topics[int(topic)].value, config)
    return _Read(memory, dict(zip(LABELS, chances, strict=True)), statement, _STEERS[int(steer)])


def _sentences(text: str) -> list[str]:
    if len(text) > LONGEST_NOISE:
        return [text]
    # What follows a semicolon finishes a thought, and often looks like a fact alone.
    joined = text.replace("；", "，")
    return [text[start:end] for start, end in sentence_spans(joined, LONGEST_NOISE)] or [text]


def _among_neighbours(session: list[_Read], snapshot: Snapshot) -> Iterator[tuple[int, Worth]]:
    alone = [_alone(each, snapshot) for each in session]
    conclusions = {
        best.memory.key
        for label in ("cause", "fix")
        if session and (best := max(session, key=lambda each: each.labels[label])).labels[label] >= POSSIBLE_CONCLUSION
    }
    for place, (each, chance) in enumerate(zip(session, alone, strict=True)):
        around = [*alone[max(place - NEIGHBOURS, 0) : place], *alone[place + 1 : place + 1 + NEIGHBOURS]]
        lift = NEIGHBOUR_LIFT ** (2 * sum(around) / len(around) - 1) if around else 1 / NEIGHBOUR_LIFT
        noise = chance * lift / (chance * lift + 1 - chance)
        label = max((*_NOISE, "now"), key=each.labels.__getitem__)
        why = "true only at the time" if label == "now" else MEANINGS[label].why
        if each.steer is not None:
            noise = float(not each.steer)
        elif is_by_machine(each.memory.text):
            noise, why = 1.0, "a log, or text that a program injected"
        elif each.memory.key in conclusions:
            noise = min(noise, UNSURE)
        may_go = len(each.memory.text) <= LONGEST_NOISE and not snapshot.is_protected(each.memory)
        yield each.memory.key, Worth(noise, why, each.statement, may_go)


def _alone(read: _Read, snapshot: Snapshot) -> float:
    """What was true for some days is noise once they are over."""
    is_over = snapshot.now - read.memory.last_said > timedelta(days=snapshot.bank.config.process_lifetime_days)
    return min(sum(read.labels[label] for label in _NOISE) + is_over * read.labels["now"], 1)
