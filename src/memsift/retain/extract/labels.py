"""Labelling a statement: what each of the tagger's labels means for a memory, and which topic it gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsift.domain.config import BankConfig
from memsift.domain.labels import OTHER, Topic, label_groups
from memsift.domain.memory import Kind, Stage, Step
from memsift.domain.source import ASKS_TO_FORGET
from memsift.domain.statement import Statement
from memsift.models.extractor import Classification
from memsift.models.registry import Models
from memsift.models.tagger import LASTING, PASSING, TOPICS
from memsift.text.blocks import BlockKind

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
LEAST_SIMILARITY = 0.2
# The similarity that full confidence of the topic head counts as: more than a bare name, less than a close example.
LEARNED = 0.35


@dataclass(frozen=True, slots=True)
class LabelMeaning:
    why: str
    kind: Kind = "fact"
    stage: Stage = "knowledge"


# The kind and stage of a label that is left out apply to plain text, all of which is kept.
MEANINGS = {
    "chat": LabelMeaning("small talk", "event", "process"),
    "ask": LabelMeaning("a question", "event", "process"),
    "task": LabelMeaning("a request for the moment", "event", "process"),
    "problem": LabelMeaning("the report of a problem", "event", "process"),
    "try": LabelMeaning("a step of work, not its conclusion", "event", "process"),
    "slip": LabelMeaning("a fault that will not come again", "event", "process"),
    "failed": LabelMeaning("a fix that did not work", "event", "process"),
    "worked": LabelMeaning("a fix that worked", "event", "process"),
    "maybe": LabelMeaning("a hypothetical, a wish or an example"),
    "frame": LabelMeaning("the start of a role play or the like"),
    "paste": LabelMeaning("a request about someone else's text"),
    "echo": LabelMeaning("the assistant's words about the user"),
    "info": LabelMeaning("general knowledge or advice"),
    "reply": LabelMeaning("the assistant's own words"),
    "fragment": LabelMeaning("its subject could not be named"),
    "trivial": LabelMeaning("of no use outside its conversation"),
    "heading": LabelMeaning("a heading, which lends its words to its items"),
    "forget": LabelMeaning(ASKS_TO_FORGET),
    "retract": LabelMeaning("the user took it back"),
    "fact": LabelMeaning("a lasting fact"),
    "pref": LabelMeaning("a preference or standing instruction", "preference"),
    "decision": LabelMeaning("a settled decision", "decision", "decision"),
    "choice": LabelMeaning("a choice among the assistant's proposals", "decision", "decision"),
    "event": LabelMeaning("something that happened or is planned", "event"),
    "lesson": LabelMeaning("a lesson that will apply again", "lesson"),
    "cause": LabelMeaning("the cause of a problem", "lesson"),
    "fix": LabelMeaning("the fix for a problem", "lesson"),
    "prevention": LabelMeaning("how to keep a problem from coming back", "lesson"),
    "now": LabelMeaning("true for some days", "fact", "process"),
    "ref": LabelMeaning("useful for some weeks", "fact", "reference"),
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


def choose_topics(
    texts: Sequence[str], classified: Sequence[Classification], topics: Sequence[Topic], models: Models
) -> list[str]:
    names = [topic.value for topic in topics if topic.value != OTHER]
    scores = [{name: LEARNED * each.topics.get(name.casefold(), 0) for name in names} for each in classified]
    clues = [(topic.value, clue) for topic in topics for clue in _clues(topic)]
    if not clues and set(TOPICS) <= {topic.value for topic in topics}:
        return [max(TOPICS, key=each.topics.__getitem__) for each in classified]
    if clues and texts and (encoder := models.backbone.get()):
        for score, row in zip(scores, encoder.cosines(texts, [clue for _, clue in clues]).tolist(), strict=True):
            for (name, _), alike in zip(clues, row, strict=True):
                score[name] = max(score.get(name, 0), alike)
    floor = {OTHER: LEAST_SIMILARITY}
    return [max([*floor.items(), *score.items()], key=lambda item: item[1])[0] for score in scores]


def _clues(topic: Topic) -> list[str]:
    """The texts that a topic is recognised by. A default topic's name is not one, since the head has learned it."""
    name = topic.value.replace("_", " ").replace("-", " ")
    described = [f"{name}: {topic.description}"] if topic.description else []
    return [*([] if topic.value.casefold() in TOPICS else [name]), *described, *topic.examples]
