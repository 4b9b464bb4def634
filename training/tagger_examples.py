"""The tagger's training examples: messages of the labelled sessions, and the labelled single turns."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memsift.models.tagger import (
    KEPT,
    LABELS,
    LEFT_OUT,
    MARKS,
    PASSING,
    TOPICS,
    Context,
    Tokens,
    Voice,
    inputs,
    tokenize,
)
from memsift.models.tokenizer import Tokenizer
from memsift.text.normalize import has_han
from memsift.text.options import picks
from memsift.text.prose import Prose, read_prose
from training import sessions, turns
from training.splits import split_of
from training.turns import Example, Part
from training.turns_frames import framed

UNKNOWN = -1
_SENDERS = ("Ines", "Ravi Menon", "jo_k", "Tuomas H.", "小周", "陳怡君", "Slack: dana", "微信 老何")
_RARE = ("now", "ref", "failed", "worked", "cause", "fix")


@dataclass(frozen=True, slots=True)
class Target:
    """What is known of some characters. Several labels mean that one of them is right."""

    span: tuple[int, int]
    labels: Sequence[str]
    topic: str | None = None
    begins: bool | None = None
    elliptical: bool | None = None
    changes: bool | None = None
    established: bool | None = None


@dataclass(frozen=True, slots=True)
class Row:
    ids: np.ndarray
    features: np.ndarray
    allowed: np.ndarray
    weights: np.ndarray
    topics: np.ndarray
    marks: np.ndarray


def rows_of(
    tokenizer: Tokenizer, tokens: Tokens, voice: Voice, context: Context, targets: Sequence[Target], rest=LEFT_OUT
) -> Iterator[Row]:
    allowed = np.tile(np.isin(LABELS, rest), (len(tokens), 1))
    topics, marks = np.full(len(tokens), UNKNOWN), np.full((len(tokens), len(MARKS)), float(UNKNOWN), np.float32)
    owner = np.zeros(len(tokens), int)
    for number, target in enumerate(targets, 1):
        if len(inside := tokens.within(target.span)):
            allowed[inside], owner[inside] = np.isin(LABELS, target.labels), number
            topics[inside] = TOPICS.index(target.topic) if target.topic else UNKNOWN
            marks[inside] = [UNKNOWN if (mark := getattr(target, name)) is None else mark for name in MARKS]
            marks[inside[1:], 0] = UNKNOWN if target.begins is None else 0
    # A one-word answer counts for more than one word of a long paste.
    weights = (np.bincount(owner)[owner] ** -0.7).astype(np.float32)
    weights *= 1 + ~allowed[:, ~np.isin(LABELS, PASSING)].any(axis=1)  # Short lives are rare, and easily missed.
    for ids, features, rows in inputs(tokenizer, tokens, voice, context):
        yield Row(ids, features, allowed[rows], weights[rows], topics[rows], marks[rows])


def tokens_of(tokenizer: Tokenizer, prose: Prose) -> Tokens:
    return tokenize(tokenizer, prose.text, [(line.start, line.end) for line in prose.lines])


def labelled_sessions(part: Part, pattern: str = "**/*") -> list[list[sessions.Message]]:
    found = [session for path in sorted(sessions.FOLDER.glob(f"{pattern}.txt")) for session in sessions.read(path)]
    return [each for each in found if part == split_of(each[0].text, 20, tuning=2)]


def from_session(tokenizer: Tokenizer, session: list[sessions.Message], chance: random.Random) -> Iterator[Row]:
    before, last, frame, problem, at_work = "", read_prose(""), "", "", 0
    # A session that follows no piece of work may mention a fault without labelling it.
    has_work = any(label.name in sessions.WORK for message in session for label in message.labels)
    rest = LEFT_OUT if has_work or chance.random() < 0.3 else (*LEFT_OUT, "problem")
    for message in (message for message in session if message.role != "tool"):
        if message.role == "user" and chance.random() < 0.03:  # A sender's name must decide nothing.
            message = replace(message, text=f"[{chance.choice(_SENDERS)}] {message.text}")
        prose = read_prose(message.text, by_assistant=message.role == "assistant")
        tokens, targets = tokens_of(tokenizer, prose), [_target(message, label) for label in message.labels]
        if message.role != "assistant":
            yield from rows_of(
                tokenizer, tokens, message.role, Context(before, frame, picks(prose, last)), targets, rest
            )
            at_work -= 1
        elif targets or at_work > 0 or (at_work > -4 and problem and chance.random() < 0.3):
            yield from rows_of(tokenizer, tokens, "assistant", Context(problem), targets)
        elif len(message.text.encode()) >= sessions.LONG_REPLY and before and chance.random() < 0.1:
            yield from rows_of(
                tokenizer, tokens, "assistant", Context(before), []
            )  # A request may be taken for a problem.
        for label in message.labels:
            frame = label.claim if label.name == "frame" else frame
            problem = label.claim if label.name == "problem" else problem
            at_work = {"problem": 2, "failed": 2, "worked": 0, "slip": 0}.get(label.name, at_work)
        before, last = tokens.words, prose


def _target(message: sessions.Message, label: sessions.Label) -> Target:
    span = sessions.places(message.text, label.claim)[0]
    if label.name not in (*KEPT, "retract"):
        return Target(span, [label.name], begins=True, established={"!": True, "?": False}.get(label.mark))
    return Target(span, [label.name], None, True, "subject" in label.fields, label.mark == "!")


def from_statements(tokenizer: Tokenizer, statements: Iterable[tuple[str, bool]]) -> Iterator[Row]:
    for text, is_kept in statements:
        tokens = tokenize(tokenizer, text)
        yield from rows_of(tokenizer, tokens, "statement", Context(), [], KEPT if is_kept else LEFT_OUT)


def from_turns(tokenizer: Tokenizer, chance: random.Random, *, notes: bool) -> Iterator[Row]:
    """A different sample at each call. Only the small tagger reads `notes`."""
    conversations = turns.conversations("train")
    written = [example for conversation in conversations for example in conversation]
    for conversation in conversations:
        problem = ""
        for message in _messages(conversation):
            problem = next((example.text for example in message if example.labels == ("problem",)), problem)
            if message[0].voice == "assistant":  # It is read after the problem, as it is in use.
                message[0] = replace(message[0], before=problem)
            voice, labels = message[0].voice, {label for example in message for label in example.labels}
            if voice == "note" and not notes:
                continue
            is_idle = voice == "assistant" and labels.isdisjoint(("cause", "fix"))
            if chance.random() < (0.1 if is_idle else 0.4 if voice == "user" and labels.isdisjoint(_RARE) else 0.9):
                yield from _spoken(tokenizer, [turns.restyled(e) if chance.random() < 0.3 else e for e in message])
    # Two lifetimes in one breath must be told apart.
    said = [each for each in written if each.voice == "user" and not each.elliptical and len(each.text) < 60]
    for passing in chance.sample([each for each in said if each.labels[0] in PASSING], 150):
        lasting = [
            each for each in said if each.labels[0] in ("fact", "pref") and has_han(each.text) == has_han(passing.text)
        ]
        first, second = chance.sample([passing, chance.choice(lasting)], 2)
        joint = chance.choice(["，", " "] if has_han(first.text) else [",", ", and", " and"])
        words = first.text.rstrip(".。!！,，")
        core = first.core and (first.core[0], min(first.core[1], len(words)))
        yield from _spoken(tokenizer, [replace(first, text=words + joint, core=core), second])
    # The audit reads whatever another system wrote down as a note.
    noted = [replace(each, voice="note") for each in chance.sample(written, 1000) if not each.elliptical]
    noted += [replace(each, voice="note") for each in written if each.labels[0] in PASSING and chance.random() < 0.4]
    paired = list(turns.paired_statements(conversations))
    for example in (*noted, *chance.sample(list(framed()), 1000), *chance.sample(paired, 500)):
        if example.voice != "assistant" and (notes or example.voice != "note"):
            yield from _spoken(tokenizer, [example])


def _messages(conversation: list[Example]) -> Iterator[list[Example]]:
    """A note is read a sentence at a time."""
    message: list[Example] = []
    for example in conversation:
        if message and (example.opens or example.voice == "note"):
            yield message
            message = []
        message.append(example)
    yield from [message] if message else []


def _spoken(tokenizer: Tokenizer, message: list[Example]) -> Iterator[Row]:
    text, targets, first = "", [], message[0]
    for example in message:
        text += " " if text and text[-1].isascii() else ""
        start, end = example.core if example.core and example.voice != "note" else (0, len(example.text))
        begins = True if example.core else None
        targets.append(
            Target((len(text) + start, len(text) + end), _allowed(example), example.topic, begins, example.elliptical)
        )
        text += example.text
    yield from rows_of(tokenizer, tokenize(tokenizer, text), first.voice, Context(first.before), targets)


def _allowed(example: Example) -> Sequence[str]:
    """The single turns do not tell apart all that the sessions do."""
    labels = example.labels
    if example.voice == "assistant":
        is_step = labels == ("try",)
        return labels if labels[0] in ("cause", "fix") else (*LEFT_OUT, "slip", *(("cause", "fix") if is_step else ()))
    if example.voice == "note":
        return ("try",) if labels[0] in ("failed", "worked") else labels
    if labels == ("try",):
        return (*labels, "failed")
    return (*labels, "choice") if example.elliptical else labels
