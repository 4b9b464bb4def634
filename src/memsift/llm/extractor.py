"""The LLM as an extractor: one call reads a window, and also says which memories each fact repeats or replaces."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Annotated, Literal

from memsift.domain.config import BankConfig
from memsift.domain.json import Json
from memsift.domain.labels import OTHER, LabelGroup, groups_in
from memsift.domain.llm import Refusal
from memsift.domain.memory import Stage
from memsift.domain.statement import Segment, Statement
from memsift.domain.tags import LABELS
from memsift.llm.calls import Caller, Instruction, Reply, at_most
from memsift.llm.checks import contradicted, refusal_of
from memsift.llm.turns import CitedFact, CitedSpan, ShownTurn, turns_of
from memsift.retain.extract.labels import MEANINGS, allowed_stage, statement_of
from memsift.retain.extract.windows import Window
from memsift.retain.extract.wording import LONGEST_STATEMENT, standing_alone
from memsift.text import grounding
from memsift.text.grounding import is_quoted
from memsift.text.normalize import digest
from memsift.text.redaction import sentences

Name = Annotated[str, at_most(100)]
Names = Annotated[tuple[Name, ...], at_most(8, "Items")]

MOST_CITED = 8
_STAGES: dict[str, Stage] = {"weeks": "reference", "days": "process"}

_TASK = """\
List what the user's assistant should still know in later sessions, from these turns. `earlier` ones are only context.
Keep: facts about the user, their people, things and projects; preferences and standing rules, even in an aside or a \
complaint; settled choices, with their subject; dated plans; the final outcome of a problem that could come back \
(symptom, cause and fix in one fact).
Leave out: one-off requests and task details, progress, the assistant's own file names and steps, routine fixes, \
small talk, questions, hypotheticals, role play, text to translate or edit, advice or options not taken, guesses, and \
whatever was later changed, taken back or to be forgotten. Most turns hold nothing.

Give one short fact for each thing, as it stands at the end:
- cites: exact words that together hold all of it: subject, project, value, and the user's words to state or accept it.
- text: one sentence that stands alone and names its subject and project, in the user's language and script. Call \
the user "the user" (用户, 使用者). Build it from the cited words and plain linking words; you may mend typos. \
Copy names, numbers, commands and dates as written, and keep every negation and condition. Leave out old and \
rejected values.
- lasts: always, or weeks or days for what soon passes.
- same: ids of the `memories` that say this already.
- replaces: ids of those that can no longer be true. If only part changes, carry the rest into your text.
Memories marked `draft` are a weaker reader's take on these turns. Put each in the `same` of your fact that covers it, \
or else in `drop`."""
_MODES = {
    "verbose": "Keep more: give every detail that could matter later, each as a fact of its own.",
    "verbatim": "The turns are stored as they are. Give one fact for each, for the sake of its entities and labels.",
}
_NOTHING = ("", "none", "null", "n/a")


class _Cite(Reply):
    turn: int
    words: Annotated[str, at_most(LONGEST_STATEMENT)]


class _Fact(Reply):
    cites: Annotated[tuple[_Cite, ...], at_most(MOST_CITED, "Items")]
    text: Annotated[str, at_most(LONGEST_STATEMENT)]
    label: Literal["fact", "pref", "decision", "event", "lesson", "outcome"] = "fact"
    lasts: Literal["always", "weeks", "days"] = "always"
    topic: Name = ""
    entities: Names = ()
    labels: Names = ()
    same: Names = ()
    replaces: Names = ()


class ExtractionReply(Reply):
    facts: list[_Fact]
    drop: tuple[Name, ...] = ()


@dataclass(frozen=True, slots=True)
class Shown:
    """A memory that the LLM is shown."""

    key: int
    text: str
    day: str = ""
    is_draft: bool = False
    """The local extractor made this memory from the turns that are being read."""
    may_lend: bool = True
    """Anyone who may see these turns may see this memory too, so a new fact may use its words."""
    salt: str = ""

    @property
    def id(self) -> str:
        """A short hash, which a model that has not read the list cannot guess."""
        return digest(self.text + self.salt)[:4]


def _by_id(memories: Sequence[Shown]) -> dict[str, Shown]:
    """The memories by id. Ids are short and texts may repeat, so collisions are resolved with a salt."""
    by_id: dict[str, Shown] = {}
    for memory in memories:
        salted = (replace(memory, salt="+" * times) for times in count())
        unique = next(each for each in salted if each.id not in by_id)
        by_id[unique.id] = unique
    return by_id


@dataclass(frozen=True, slots=True)
class FactVerdict:
    """The keys of the memories that one fact repeats, and that it replaces."""

    same: tuple[int, ...] = ()
    replaces: tuple[int, ...] = ()


@dataclass(slots=True)
class LlmExtractor:
    caller: Caller
    memories: Sequence[Shown] = ()
    verdicts: dict[str, FactVerdict] = field(default_factory=dict)
    """The verdict for each extracted statement, by its text."""
    dropped: set[int] = field(default_factory=set)
    refusals: Counter[Refusal] = field(default_factory=Counter)

    def extract(self, windows: Sequence[Window]) -> dict[int, list[Segment]]:
        found: dict[int, list[Segment]] = {passage.key: [] for window in windows for passage in window.wanted}
        for window in windows:
            for key, segment in self._read(window):
                found[key].append(segment)
        return found

    def _read(self, window: Window) -> list[tuple[int, Segment]]:
        turns, by_id = turns_of(window), _by_id(self.memories)
        material = {"turns": list(map(_turn, turns)), "memories": list(map(_memory, by_id.values()))}
        most = len(by_id) + 2 * sum(len(sentences(turn.shown)) for turn in turns)
        reply = self.caller.ask(brief(window.config), material, ExtractionReply, most=most)
        checked = [(fact, _checked(fact, turns, by_id)) for fact in reply.facts]
        refusals = Counter(each for _, each in checked if not isinstance(each, CitedFact))
        worded = [(fact, claimed) for fact, claimed in checked if isinstance(claimed, CitedFact)]
        verdicts = contradicted([claimed for _, claimed in worded], self.caller.services.judge)
        borne_out = [each for each, is_false in zip(worded, verdicts, strict=True) if not is_false]
        refusals["contradicted"] += len(worded) - len(borne_out)
        self.refusals += refusals
        if refusals.total() <= len(borne_out):  # A reply that is mostly wrong may drop no drafts.
            self.dropped |= {by_id[name].key for name in reply.drop if name in by_id and by_id[name].is_draft}
        segments = []
        for fact, claimed in borne_out:
            anchor, segment = _segment(fact, claimed, window.config)
            keys = (tuple(by_id[name].key for name in ids if name in by_id) for ids in (fact.same, fact.replaces))
            if segment.statement and segment.statement.text not in self.verdicts:
                self.verdicts[segment.statement.text] = FactVerdict(*keys)
                segments.append((anchor.passage.key, segment))
        return segments


def brief(config: BankConfig) -> list[Instruction]:
    topics = ", ".join(f"{t.value} ({t.description})" if t.description else t.value for t in config.topics)
    groups = "\n".join(_describe_labels(config.entity_labels))
    custom = config.retain_extraction_mode == "custom" and config.retain_custom_instructions
    mission = config.retain_mission
    blocks = [
        Instruction(_TASK),
        Instruction(f"Give each fact one topic of: {topics}.", "entity_labels"),
        groups and Instruction(f"Give each fact its `labels`, written key:value:\n{groups}", "entity_labels"),
        Instruction(_MODES.get(config.retain_extraction_mode, ""), "retain_extraction_mode"),
        mission
        and Instruction(
            f"What this memory is for. It overrides what to keep and leave out:\n{mission}", "retain_mission"
        ),
        custom and Instruction(f"Follow these instructions too:\n{custom}", "retain_custom_instructions"),
    ]
    return [block for block in blocks if block and block.text]


def _turn(turn: ShownTurn) -> Json:
    passage = turn.passage
    about = {"earlier": turn.is_earlier, "speaker": passage.speaker}
    role = "note" if passage.role == "text" else passage.role
    return {"turn": turn.number, **{name: value for name, value in about.items() if value}, role: turn.shown}


def _memory(shown: Shown) -> Json:
    return {"id": shown.id, **({"draft": True} if shown.is_draft else {"date": shown.day}), "text": shown.text}


def _checked(fact: _Fact, turns: Sequence[ShownTurn], memories: Mapping[str, Shown]) -> CitedFact | Refusal:
    by_number, cites = {turn.number: turn for turn in turns}, fact.cites[: 2 * MOST_CITED]
    found = [
        CitedSpan.find(cite.words[: 2 * LONGEST_STATEMENT], by_number[cite.turn])
        for cite in cites
        if cite.turn in by_number
    ]
    citations = sorted(filter(None, found), key=lambda each: (each.turn.number, each.span))
    text = " ".join(fact.text.split())
    if not citations or citations[-1].turn.is_earlier:
        return "not_cited"
    if citations[-1].turn.passage.as_is:
        return CitedFact(citations[-1].sentence, citations[-1:], turns)
    if len(text) > LONGEST_STATEMENT:
        return "too_long"
    stored = {name: each.text for name, each in memories.items() if each.may_lend and not each.is_draft}
    carried = "\n".join(stored.get(name, "") for name in (*fact.same, *fact.replaces))
    claimed = CitedFact(
        text,
        citations,
        turns,
        fact.label in ("outcome", "lesson"),
        carried,
        "\n".join(stored.values()),
        len(citations) == len(cites),
    )
    refusal = refusal_of(claimed)
    return claimed if refusal is None else refusal if claimed.is_all_found else "not_cited"


def _segment(fact: _Fact, claimed: CitedFact, config: BankConfig) -> tuple[ShownTurn, Segment]:
    """A fact's segment and its turn: the last cited turn of the user's or, for an outcome, of either side."""
    ours = [each for each in claimed.citations if not each.turn.is_earlier]
    anchor = ours[-1] if claimed.is_outcome else next((each for each in reversed(ours) if each.turn.by_user), ours[-1])
    passage, label = anchor.turn.passage, "fix" if fact.label == "outcome" else fact.label
    topic = fact.topic if any(fact.topic == each.value for each in config.topics) else OTHER
    text = standing_alone([claimed.text.removeprefix(f"{passage.speaker}: ")], passage)
    statement = statement_of(text, label, topic, config, by_assistant=claimed.is_outcome and bool(claimed.borrowed))
    named = [name for name in fact.entities[:24] if len(name) <= 100 and grounding.is_quoted(name, claimed.source)]
    picked, tags = _allowed_labels(fact.labels[:24], config.entity_labels, anchor.turn.shown)
    statement = replace(
        Statement(text=passage.text) if passage.as_is else statement,
        stage=None if passage.as_is else allowed_stage(_STAGES.get(fact.lasts, MEANINGS[label].stage), config),
        quotes=tuple(each.quote for each in claimed.citations if each is not anchor),
        changes=bool(fact.replaces),
        entities=(*(named if config.entities_allow_free_form else []), *picked),
        # A label must not move a memory into another scope.
        tags=tuple(tag for tag in tags if not tag.startswith(tuple(config.isolating_tag_prefixes))),
        by_llm=True,
    )
    return anchor.turn, Segment(sentence=anchor.words, label=label, why=MEANINGS[label].why, statement=statement)


def _describe_labels(labels: object) -> list[str]:
    lines = []
    for name, group in _offered(labels).items():
        values = [
            f"{each.value} ({each.description})" if each.description else each.value for each in group.values or ()
        ]
        choice = f"of: {', '.join(values)}" if group.is_closed else "in the passage's own words"
        count = "any number" if group.is_multiple else "at most one" if group.optional else "one"
        lines.append(f"- {name}: {count} {choice}. {group.description or ''}".strip())
    return lines


def _allowed_labels(picks: Iterable[str], labels: object, source: str) -> tuple[list[str], list[str]]:
    """The picks that the bank allows, as `key:value`, and those of them that are also to be tags."""
    offered, kept = _offered(labels), dict[str, LabelGroup]()
    for pick in picks:
        name = next((name for name in offered if pick.casefold().startswith(f"{name.casefold()}:")), None)
        if name is None or (value := pick[len(name) + 1 :].strip()).casefold() in _NOTHING:
            continue
        group = offered[name]
        listed = {each.value.casefold(): each.value for each in group.values or ()}
        is_allowed = value.casefold() in listed if group.is_closed else is_quoted(value, source)
        if is_allowed and (group.is_multiple or not any(each.startswith(f"{name}:") for each in kept)):
            kept[f"{name}:{listed.get(value.casefold(), value)}"] = group
    return list(kept), [label for label, group in kept.items() if group.tag]


def _offered(labels: object) -> dict[str, LabelGroup]:
    """The label groups to offer the LLM, except topic and stage, which are columns and are asked for separately."""
    return dict(_flat({group.key: group for group in groups_in(labels) if group.key.casefold() not in LABELS}))


def _flat(
    groups: Mapping[str, LabelGroup], prefix: str = "", *, tag: bool | None = False
) -> Iterator[tuple[str, LabelGroup]]:
    for key, group in groups.items():
        if group.type == "map":
            yield from _flat(group.fields or {}, f"{prefix}{key}:", tag=tag or group.tag)
        else:
            yield f"{prefix}{key}", group.model_copy(update={"tag": tag or group.tag})
