"""From the classifier's probabilities to one label for a clause, and what that label means for a memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memsift.domain.config import BankConfig
from memsift.domain.memory import Kind, Stage
from memsift.models.encoder import LocalEncoder
from memsift.models.sentence import KEPT, LASTING, LEFT_OUT, PASSING, Reading, Voice
from memsift.retain.likeness import likeness

CONCLUSIONS = ("cause", "fix", "decision", "lesson")
STEPS = ("problem", "try", "task", "ask", "chat")

# People talk to a friend about their lives, and to an assistant about anything, so the same doubt weighs differently.
SURE_TO_KEEP: dict[Voice, float] = {"user": 0.5, "assistant": 0.45, "friend": 0.3}
# When no work is in hand, an assistant's "because" nearly always explains the world, not a fault.
SURE_OUTSIDE_WORK = 0.93
# Nor is a user's "the timeout is 5 seconds" likely to be a step of work then, so that label weighs less.
STEP_OUTSIDE_WORK = 0.3
# A lasting fact that expires is lost, while a passing one that stays is only clutter.
SURE_TO_EXPIRE = {"now": 0.5, "ref": 0.7}
SURE_OF_STEP = 0.8
SOME_GROUNDS = 0.25
LIKE_AN_EXAMPLE = 0.6
LIKE_KEPT, LIKE_IGNORED = "like one of the bank's keep examples", "like one of the bank's ignore examples"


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
    "maybe": Meaning("a hypothetical, a wish or an example"),
    "paste": Meaning("a request about someone else's text"),
    "echo": Meaning("the assistant's words about the user"),
    "info": Meaning("general knowledge or advice"),
    "fact": Meaning("a lasting fact"),
    "pref": Meaning("a preference or standing instruction", "preference"),
    "decision": Meaning("a settled decision", "decision", "decision"),
    "event": Meaning("something that happened or is planned", "event"),
    "lesson": Meaning("a lesson that will apply again", "lesson"),
    "cause": Meaning("the cause of a problem", "lesson"),
    "fix": Meaning("the fix for a problem", "lesson"),
    "prevention": Meaning("how to keep a problem from coming back", "lesson"),
    "now": Meaning("true for some days", "fact", "process"),
    "ref": Meaning("useful for some weeks", "fact", "reference"),
}


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    why: str
    confidence: float
    keep: bool


def judge(reading: Reading, voice: Voice, steer: bool | None = None, *, at_work: bool = True) -> Verdict:
    """Judge what was said in a conversation. `steer` is what the bank's own examples say, if they say anything."""
    if voice != "assistant":
        reading = _reweighed(reading, {"echo": 0.1, "try": 1 if at_work else STEP_OUTSIDE_WORK})
    worth = reading.share(CONCLUSIONS if voice == "assistant" else KEPT)
    # No example makes the assistant a witness about the user.
    if steer and voice == "assistant" and reading.labels["echo"] > 0.2:
        steer = None
    needed = SURE_OUTSIDE_WORK if voice == "assistant" and not at_work else SURE_TO_KEEP[voice]
    keep = worth >= needed if steer is None else steer
    if keep:
        label = reading.likeliest(CONCLUSIONS) if voice == "assistant" else kept_label(reading)
    else:
        label = reading.likeliest(LEFT_OUT)
    if steer is not None:
        return Verdict(label, LIKE_KEPT if keep else LIKE_IGNORED, 1.0, keep)
    return Verdict(label, MEANINGS[label].why, worth if keep else 1 - worth, keep)


def _reweighed(reading: Reading, weights: dict[str, float]) -> Reading:
    labels = {label: share * weights.get(label, 1) for label, share in reading.labels.items()}
    total = sum(labels.values())
    return replace(reading, labels={label: share / total for label, share in labels.items()})


def kept_label(reading: Reading) -> str:
    """The label of words that will be kept whatever the classifier thinks of them."""
    if reading.share(KEPT) < SOME_GROUNDS:
        return "fact"
    passing = reading.likeliest(PASSING)
    expires = reading.share(PASSING) > SURE_TO_EXPIRE[passing] * reading.share(KEPT)
    return passing if expires else reading.likeliest(LASTING)


def judge_note(reading: Reading, steer: bool | None = None, *, headed: bool = False) -> Verdict:
    """Plain text is all kept. What would have been left out of a conversation expires instead."""
    # Under a heading, "Restart the service" is a line of a manual rather than an attempt.
    is_step = not headed and reading.share((*STEPS, "now")) > SURE_OF_STEP if steer is None else not steer
    label = reading.likeliest((*STEPS, "now")) if is_step else kept_label(reading)
    return Verdict(label, MEANINGS[label].why, reading.labels[label], keep=True)


def steering(texts: Sequence[str], config: BankConfig, encoder: LocalEncoder | None) -> list[bool | None]:
    """For each text, whether the nearest of the bank's examples is one to keep; None if none is near."""
    examples = [*config.keep_examples, *config.ignore_examples]
    if not examples or not texts:
        return [None] * len(texts)
    rows = likeness(texts, examples, encoder)
    return [bool(row.argmax() < len(config.keep_examples)) if row.max() >= LIKE_AN_EXAMPLE else None for row in rows]
