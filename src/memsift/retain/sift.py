"""The gate: which words of a passage are worth keeping, and under which labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta, timezone

from memsift.domain.config import BankConfig
from memsift.domain.labels import label_groups
from memsift.domain.memory import Stage, Step
from memsift.domain.source import Passage
from memsift.domain.statement import Segment, Statement
from memsift.models import gate
from memsift.models.encoder import LocalEncoder
from memsift.models.registry import Models
from memsift.models.sentence import Sentence
from memsift.retain.clauses import Clause, closing_sentences, read_passages
from memsift.retain.drafts import BLOCK_REASONS, Draft, draft, worded
from memsift.retain.topics import choose_topics
from memsift.retain.verdicts import MEANINGS, Verdict, judge, judge_note, kept_label, steering
from memsift.text.blocks import Block, blocks
from memsift.text.dates import anchor_dates
from memsift.text.pronouns import last_introduction

EARLIER = 6
LONGEST_STATEMENT = 450

_UNREAD = {"tool": BLOCK_REASONS["output"], "system": BLOCK_REASONS["system"]}
_STEPS: dict[str, Step] = {"cause": "cause", "fix": "fix", "prevention": "prevention"}


@dataclass(frozen=True, slots=True)
class InContext:
    passage: Passage
    earlier: Sequence[Passage] = ()
    """The passages just before it in its document, oldest first."""
    working: bool = False
    """An unsolved problem was reported earlier in the document."""


def sift(passages: Sequence[InContext], config: BankConfig, models: Models) -> list[list[Segment]]:
    """The fate of every sentence and block of each passage, in order."""
    unread = list(map(_unread, passages))
    spoken = [given for given, fate in zip(passages, unread, strict=True) if fate is None]
    fates = iter(_sift(spoken, config, models.local.get()) if spoken else [])
    return [[fate] if fate else next(fates) for fate in unread]


def label(texts: Sequence[str], config: BankConfig, models: Models) -> list[Statement]:
    """Label texts that a person vouches for. Each becomes one statement, word for word."""
    encoder = models.local.get()
    readings = gate.read([Sentence(text, "note") for text in texts], encoder)
    topics = choose_topics(texts, readings, config.topics, encoder)
    return [
        statement_of(text, kept_label(reading), topic, config)
        for text, reading, topic in zip(texts, readings, topics, strict=True)
    ]


def _unread(given: InContext) -> Segment | None:
    passage = given.passage
    if why := _UNREAD.get(passage.role):
        return Segment(sentence=passage.text, label=passage.role, why=why)
    asked = next((one.text for one in reversed(given.earlier) if one.role == "user"), "")
    if passage.role == "assistant" and {block.kind for block in blocks(asked)} == {"scheduled"}:
        return Segment(sentence=passage.text, label="scheduled", why=BLOCK_REASONS["scheduled"])
    return None


def _sift(spoken: list[InContext], config: BankConfig, encoder: LocalEncoder | None) -> Iterator[list[Segment]]:
    read = read_passages([(given.passage, _answered(given)) for given in spoken], encoder)
    steers = iter(
        steering([part.text for parts in read for part in parts if isinstance(part, Clause)], config, encoder)
    )

    drafted = []
    for given, parts, busy in zip(spoken, read, _at_work(spoken, read), strict=True):
        judged = [part if isinstance(part, Block) else (part, _verdict(part, next(steers), busy)) for part in parts]
        drafted.append(list(draft(judged, _person_brought_up(given))))
    drafts = [part for parts in drafted for part in parts if isinstance(part, Draft)]
    texts, readings = [worded(one)[0] for one in drafts], [one.reading for one in drafts]
    topics = iter(choose_topics(texts, readings, config.topics, encoder))
    for given, found in zip(spoken, drafted, strict=True):
        yield [one if isinstance(one, Segment) else _kept(one, next(topics), given.passage, config) for one in found]


def _at_work(spoken: list[InContext], read: list[list[Clause | Block]]) -> Iterator[bool]:
    """For each passage, whether a problem, an attempt or a tool's output has come up in its document."""
    busy: set[int] = set()
    for given, parts in zip(spoken, read, strict=True):
        passage = given.passage
        already = passage.document in busy or given.working or any(one.role == "tool" for one in given.earlier)
        shows = any(part.reading.share(("problem", "try")) > 0.5 for part in parts if isinstance(part, Clause))
        if already or shows:
            busy.add(passage.document)
        # A user's words cannot vouch for their own context.
        yield already or (shows and passage.role == "assistant")


def _verdict(clause: Clause, steer: bool | None, at_work: bool) -> Verdict:
    if clause.sentence.voice == "note":
        return judge_note(clause.reading, steer, headed=bool(clause.place.heading))
    return judge(clause.reading, clause.sentence.voice, steer, at_work=at_work)


def _answered(given: InContext) -> Passage | None:
    return next((passage for passage in reversed(given.earlier) if passage.role not in _UNREAD), None)


def _person_brought_up(given: InContext) -> str:
    speaker = (given.passage.role, given.passage.speaker)
    own = [passage for passage in given.earlier[-4:] if (passage.role, passage.speaker) == speaker]
    return last_introduction([sentence for passage in own for sentence in closing_sentences(passage)])


def standing_alone(wordings: list[str], passage: Passage, bare: str) -> str:
    """The first wording that is not too long with its speaker named and its dates spelt out, or else the `bare` one."""
    if passage.said_at:
        said = passage.said_at.astimezone(timezone(timedelta(minutes=passage.utc_offset)))
        wordings = [anchor_dates(text, said) for text in wordings]
    name = f"{passage.speaker}: " if passage.speaker and passage.role != "assistant" else ""
    return name + next((text for text in wordings if len(name + text) <= LONGEST_STATEMENT), bare)


def _kept(kept: Draft, topic: str, passage: Passage, config: BankConfig) -> Segment:
    verdict, text = kept.verdict, standing_alone(worded(kept), passage, kept.text)
    statement = statement_of(text, verdict.label, topic, config, by_assistant=passage.role == "assistant")
    return Segment(
        sentence=kept.sentence, label=verdict.label, why=verdict.why, confidence=verdict.confidence, statement=statement
    )


def statement_of(text: str, label: str, topic: str, config: BankConfig, *, by_assistant: bool = False) -> Statement:
    return Statement(
        text=text,
        type="experience" if by_assistant else "world",
        origin="assistant" if by_assistant else "user",
        kind=MEANINGS[label].kind,
        topic=topic,
        stage=_allowed(MEANINGS[label].stage, config),
        step=_STEPS.get(label),
    )


def _allowed(stage: Stage, config: BankConfig) -> Stage:
    stages = {allowed.value.casefold() for allowed in label_groups(config.entity_labels).get("stage", ())}
    return stage if not stages or stage in stages else "knowledge"
