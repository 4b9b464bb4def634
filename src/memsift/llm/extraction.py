"""Asking the LLM for the facts in a stretch of passages, and keeping those that the passages support."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from memsift.domain.config import BankConfig
from memsift.domain.source import Passage
from memsift.domain.statement import Relation, Segment, Statement
from memsift.llm import labels
from memsift.llm.calls import Block, Caller, Json, Reply, at_most
from memsift.models.judge import Claim, relations
from memsift.retain.decide import SAME, UNSURE
from memsift.retain.extract.labels import CONCLUSIONS, LONGEST_STATEMENT, standing_alone, statement_of
from memsift.retain.extract.steering import LIKE_IGNORED
from memsift.retain.handover import prose_of
from memsift.text import grounding
from memsift.text.normalize import wording
from memsift.text.striking import sentences

Label = Literal["fact", "pref", "decision", "event", "lesson", "now", "ref", "problem", "cause", "fix", "prevention"]
Name = Annotated[str, at_most(100)]

NEARBY = 2  # Passages on each side that may say what "it" is.
SURE_GATE = 0.9
_NEVER_ASSERTED = ("maybe", "echo", "ask", "paste", "frame")
_OF_THE_MOMENT = ("try", "task", "problem", "info")

_TASK = """You pick out what an assistant should remember from the passages of a conversation or a note.
Keep what a person asserts about themselves, their work and their wishes, and the conclusions of work. Leave out small \
talk, questions, hypotheticals, attempts that led nowhere, and the assistant's claims about the user.

For each fact give:
- passage: the number of the passage that says it.
- quote: the words of that passage that say it, copied exactly.
- text: one statement that stands alone. Stay in the passage's language, script, voice and own words. Say who or what \
a pronoun means. Keep every name, number and negation. Leave dates as they were said.
- label: fact; pref (a preference or standing rule); decision; event; lesson; now (true for some days); ref (useful \
for some weeks). For debugging, give only: problem (what was wrong), cause, fix (what worked) and prevention (how to \
avoid it, if that was said).
- entities: the people, places and things that it names.

A passage's `notes` are what a simpler reader kept. Give a fact for a note to improve it. List in `drop` the number of \
each note that should not be remembered at all. It is fine to find nothing."""
_MODES = {
    "verbose": "Keep more: give every detail that could matter later, each as a fact of its own.",
    "verbatim": "The passages are stored as they are. Give one fact for each, for the sake of its entities and labels.",
}


class _Fact(Reply):
    passage: int
    quote: Annotated[str, at_most(LONGEST_STATEMENT)]
    text: Annotated[str, at_most(LONGEST_STATEMENT)]
    label: Label = "fact"
    topic: Name = ""
    entities: Annotated[tuple[Name, ...], at_most(8, "Items")] = ()
    labels: Annotated[tuple[Name, ...], at_most(8, "Items")] = ()


class Extraction(Reply):
    facts: list[_Fact]
    drop: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Sifted:
    passage: Passage
    segments: list[Segment]
    context: str = ""
    notes: dict[int, str] = field(default_factory=dict)
    """What is stored from it, by numbers that run through the stretch."""


@dataclass(frozen=True, slots=True)
class _Quoted:
    fact: _Fact
    sifted: Sifted
    sentence: str
    around: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    passage: Passage
    sentence: str
    """The whole sentences that it quotes from."""
    statement: Statement
    entities: Sequence[str] = ()
    tags: Sequence[str] = ()
    was_kept: bool = True
    """The extractor, too, kept something of those sentences."""
    is_whole: bool = False
    """The local judge finds that it says the same as they do."""


@dataclass(frozen=True, slots=True)
class Findings:
    facts: list[Finding]
    problem: Finding | None
    drop: set[int]
    may_drop: bool
    """Only a mission gives it that right, and only an answer with nothing invented in it."""
    unsupported: int


def brief(config: BankConfig) -> list[Block]:
    topics = ", ".join(f"{t.value} ({t.description})" if t.description else t.value for t in config.topics)
    groups = "\n".join(labels.described(config.entity_labels))
    custom = config.retain_extraction_mode == "custom" and config.retain_custom_instructions
    mission = config.retain_mission
    blocks = [
        Block(_TASK),
        Block(f"Give each fact one topic of: {topics}.", "entity_labels"),
        groups and Block(f"Give each fact its `labels`, written key:value:\n{groups}", "entity_labels"),
        Block(_MODES.get(config.retain_extraction_mode, ""), "retain_extraction_mode"),
        mission
        and Block(f"What this memory is for, which decides what to keep and drop:\n{mission}", "retain_mission"),
        custom and Block(f"Follow these instructions too:\n{custom}", "retain_custom_instructions"),
    ]
    return [block for block in blocks if block and block.text]


def extract(caller: Caller, stretch: Sequence[Sifted], config: BankConfig, problem: str = "") -> Findings:
    """`problem` is that of the episode which was open when the stretch began."""
    texts = [prose_of(each.passage) for each in stretch]
    shown = [_shown(number, each, texts[number - 1]) for number, each in enumerate(stretch, 1)]
    material = {"passages": shown} | ({"open_problem": problem} if problem else {})
    reply = caller.ask(brief(config), material, Extraction, most=3 * sum(len(sentences(text)) for text in texts))
    quoting = (_quoted(fact, stretch, texts, problem) for fact in reply.facts)
    worded = [each for each in quoting if each and (each.sifted.passage.as_is or _is_true_in_words(each))]
    pairs = [(Claim(each.sentence, None), Claim(each.fact.text, None)) for each in worded]
    judged = zip(worded, relations(pairs, caller.services.models), strict=True)
    supported = [
        (each, relation) for each, relation in judged if each.sifted.passage.as_is or _is_true_in_sense(each, relation)
    ]
    found = [(each.fact.label, _finding(each, relation, config)) for each, relation in supported]
    return Findings(
        facts=[finding for label, finding in found if finding and label != "problem"],
        problem=next((finding for label, finding in found if label == "problem"), None),
        drop=set(reply.drop) & {number for each in stretch for number in each.notes},
        may_drop=config.is_steered and len(supported) == len(reply.facts),
        unsupported=len(reply.facts) - len(supported),
    )


def overlap(one: str, other: str) -> bool:
    return wording(one) in wording(other) or wording(other) in wording(one)


def _shown(number: int, sifted: Sifted, text: str) -> Json:
    passage = sifted.passage
    notes = [{"note": note, "text": kept} for note, kept in sifted.notes.items()]
    about = {"speaker": passage.speaker, "context": sifted.context[:200], "notes": notes}
    return {"passage": number, "role": passage.role, "text": text} | {k: v for k, v in about.items() if v}


def _quoted(fact: _Fact, stretch: Sequence[Sifted], texts: list[str], problem: str) -> _Quoted | None:
    if not 0 < fact.passage <= len(stretch):
        return None
    at = fact.passage - 1
    prose, around = texts[at], [problem, stretch[at].passage.speaker, *texts[max(at - NEARBY, 0) : at + NEARBY + 1]]
    touched = [each for each in sentences(prose) if grounding.content_words(each) and overlap(each, fact.quote)]
    sentence = prose[prose.find(touched[0]) : prose.rfind(touched[-1]) + len(touched[-1])] if touched else ""
    return (
        _Quoted(fact, stretch[at], sentence, "\n".join(around)) if grounding.is_quoted(fact.quote, sentence) else None
    )


def _is_true_in_words(quoted: _Quoted) -> bool:
    text, words = quoted.fact.text, grounding.content_words(quoted.fact.text)
    return (
        len(text) <= LONGEST_STATEMENT
        and len(grounding.absent(words, quoted.sentence)) <= len(words) * 2 // 3
        and grounding.adds_little(text, quoted.around)
        and grounding.keeps_language(text, quoted.sentence)
        and grounding.keeps_sense(text, quoted.sentence)
    )


def _is_true_in_sense(quoted: _Quoted, relation: Relation) -> bool:
    """The further its words stray from the sentence, the more the local judge must vouch for it."""
    words = grounding.content_words(quoted.fact.text)
    if grounding.absent(words, quoted.around) or not grounding.keeps_order(quoted.fact.text, quoted.sentence):
        return relation.same >= SAME
    return not grounding.absent(words, quoted.sentence) or relation.replaces < UNSURE


def _finding(quoted: _Quoted, relation: Relation, config: BankConfig) -> Finding | None:
    """None where the extractor has the last word."""
    fact, sifted, sentence = quoted.fact, quoted.sifted, quoted.sentence
    passage, label = sifted.passage, str(fact.label)
    segments = [
        segment
        for segment in sifted.segments
        if grounding.content_words(segment.sentence) and overlap(segment.sentence, sentence)
    ]
    was_kept = any(segment.statement for segment in segments)
    if not was_kept and label != "problem":
        sure = {segment.label for segment in segments if segment.confidence >= SURE_GATE}
        is_conclusion = label in (*CONCLUSIONS, "prevention")
        is_barred = any(segment.label in _NEVER_ASSERTED or segment.why == LIKE_IGNORED for segment in segments)
        if is_barred or "chat" in sure or (passage.role == "assistant" and not is_conclusion):
            return None
        if sure.intersection(_OF_THE_MOMENT) and label not in ("cause", "fix", "prevention") and not config.is_steered:
            label = "now"  # A setting that was tried once must not come back as a rule.
    topic = fact.topic if any(fact.topic == each.value for each in config.topics) else ""
    bare = " ".join(fact.text.split()).removeprefix(f"{passage.speaker}: ")
    text = standing_alone([bare], passage)
    statement = statement_of(text, label, topic, config, by_assistant=passage.role == "assistant")
    named = [
        name for name in fact.entities[:24] if len(name) <= 100 and grounding.is_quoted(name, fact.text + sentence)
    ]
    picked, tags = labels.checked(fact.labels[:24], config.entity_labels, quoted.around)
    return Finding(
        passage=passage,
        sentence=sentence,
        statement=replace(statement, topic=topic or None),
        entities=[*(named if config.entities_allow_free_form else []), *picked],
        # A label must not move a memory into another scope.
        tags=[tag for tag in tags if not tag.startswith(tuple(config.isolating_tag_prefixes))],
        was_kept=was_kept,
        is_whole=relation.same >= SAME,
    )
