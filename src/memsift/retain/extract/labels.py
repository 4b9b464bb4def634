"""What each of the tagger's labels means for a memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta, timezone

from memsift.domain.config import BankConfig
from memsift.domain.labels import label_groups
from memsift.domain.memory import Kind, Stage, Step
from memsift.domain.source import ASKS_TO_FORGET, Passage
from memsift.domain.statement import Statement
from memsift.models.extractor import Classification
from memsift.models.tagger import LASTING, PASSING
from memsift.text.blocks import BlockKind
from memsift.text.dates import anchor_dates

LONGEST_STATEMENT = 450
CONCLUSIONS = ("cause", "fix", "decision", "lesson")
WORTH_KEEPING = (*LASTING, "cause", "fix", *PASSING)

# A lasting fact that expires is lost, while a temporary one that stays is only clutter.
SURE_TO_EXPIRE = {"now": 0.4, "ref": 0.5}
SOME_GROUNDS = 0.25

BLOCK_REASONS: dict[BlockKind, str] = {
    "recalled": "memories that were recalled into the prompt",
    "summary": "a summary of earlier turns",
    "skill": "a skill's instructions",
    "system": "the system's text",
    "scheduled": "the text of a scheduled job",
    "code": "code",
    "output": "a log or a tool's output",
    "quoted": "someone else's text, quoted or pasted",
    "media": "the description of a picture or a file",
}
STEPS_OF_WORK: dict[str, Step] = {"cause": "cause", "fix": "fix", "prevention": "prevention"}


@dataclass(frozen=True, slots=True)
class Meaning:
    why: str
    kind: Kind = "fact"
    stage: Stage = "knowledge"


# The kind and stage of a label that is left out apply to plain text, all of which is kept.
MEANINGS = {
    "chat": Meaning("small talk", "event", "process"),
    "ask": Meaning("a question", "event", "process"),
    "task": Meaning("a request for the moment", "event", "process"),
    "problem": Meaning("the report of a problem", "event", "process"),
    "try": Meaning("a step of work, not its conclusion", "event", "process"),
    "slip": Meaning("a fault that will not come again", "event", "process"),
    "failed": Meaning("a fix that did not work", "event", "process"),
    "worked": Meaning("a fix that worked", "event", "process"),
    "maybe": Meaning("a hypothetical, a wish or an example"),
    "frame": Meaning("the start of a role play or the like"),
    "paste": Meaning("a request about someone else's text"),
    "echo": Meaning("the assistant's words about the user"),
    "info": Meaning("general knowledge or advice"),
    "reply": Meaning("the assistant's own words"),
    "fragment": Meaning("its subject could not be named"),
    "trivial": Meaning("of no use outside its conversation"),
    "heading": Meaning("a heading, which lends its words to its items"),
    "forget": Meaning(ASKS_TO_FORGET),
    "retract": Meaning("the user took it back"),
    "fact": Meaning("a lasting fact"),
    "pref": Meaning("a preference or standing instruction", "preference"),
    "decision": Meaning("a settled decision", "decision", "decision"),
    "choice": Meaning("a choice among the assistant's proposals", "decision", "decision"),
    "event": Meaning("something that happened or is planned", "event"),
    "lesson": Meaning("a lesson that will apply again", "lesson"),
    "cause": Meaning("the cause of a problem", "lesson"),
    "fix": Meaning("the fix for a problem", "lesson"),
    "prevention": Meaning("how to keep a problem from coming back", "lesson"),
    "now": Meaning("true for some days", "fact", "process"),
    "ref": Meaning("useful for some weeks", "fact", "reference"),
}


def kept_label(found: Classification) -> str:
    """The best label for text that must be kept, even if the tagger would leave it out."""
    if found.share(WORTH_KEEPING) < SOME_GROUNDS:
        return "fact"
    passing = found.likeliest(PASSING)
    expires = found.share(PASSING) > SURE_TO_EXPIRE[passing] * found.share(WORTH_KEEPING)
    return passing if expires else found.likeliest((*LASTING, "cause", "fix"))


def statement_of(
    text: str, label: str, topic: str, config: BankConfig, *, by_assistant: bool = False, is_doubtful: bool = False
) -> Statement:
    """Build a labelled statement. A doubtful one gets a short lifetime until it is said again."""
    meaning = MEANINGS[label]
    stage = "reference" if is_doubtful and meaning.stage != "process" else meaning.stage
    return Statement(
        text=text,
        type="experience" if by_assistant else "world",
        origin="assistant" if by_assistant else "user",
        kind=meaning.kind,
        topic=topic,
        stage=allowed_stage(stage, config),
        step=STEPS_OF_WORK.get(label),
        is_doubtful=is_doubtful,
    )


def allowed_stage(stage: Stage, config: BankConfig) -> Stage:
    allowed = {each.value.casefold() for each in label_groups(config.entity_labels).get("stage", ())}
    return stage if not allowed or stage in allowed else "knowledge"


def standing_alone(wordings: Sequence[str], passage: Passage) -> str:
    """The first wording that fits once the speaker and absolute dates are added, or else the last without dates."""
    name = f"{passage.speaker}: " if passage.speaker and passage.role != "assistant" else ""
    dated = (with_dates(text, passage) for text in wordings)
    return name + next((text for text in dated if len(name + text) <= LONGEST_STATEMENT), wordings[-1])


def with_dates(text: str, passage: Passage) -> str:
    zone = timezone(timedelta(minutes=passage.utc_offset))
    return anchor_dates(text, passage.said_at.astimezone(zone)) if passage.said_at else text
