"""A small network that points to the words, anywhere in a few exchanges, that a claim needs in order to stand alone.

It reads the base model's lower states, and features that say where each token stands. `training/pointer.py` has it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from memsift.models.manifest import MANIFEST, WEIGHTS
from memsift.models.tagger import CHUNK, Ints, Tokens, sigmoid, softmax
from memsift.models.transformer import Floats, Transformer, open_graph
from memsift.text.markdown import LineKind
from memsift.text.options import LAST, options, ordinal_in, question_number
from memsift.text.prose import Prose
from memsift.text.sentences import Span, sentence_spans

Slot = Literal["subject", "value", "reason", "project"]
SLOTS: tuple[Slot, ...] = get_args(Slot)
GRAPH = WEIGHTS / "pointer.onnx"

EXCHANGES, MOST_TOKENS = 4, 640
OF_LAST_REPLY, OF_OTHERS, AROUND_CLAIM = 400, 48, 64
LONGEST_SPAN = 28
LIKELY_INSIDE = 0.3
PICKED = 3.0  # In log odds. Not more, since a pair of options in one sentence is not counted.
_OPENING, _REPLY = EXCHANGES + 1, EXCHANGES + 2


class Message(Protocol):
    @property
    def prose(self) -> Prose: ...
    @property
    def tokens(self) -> Tokens: ...
    @property
    def by_assistant(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Some of a message's tokens."""

    message: int
    tokens: Tokens
    distance: int
    """In exchanges before the claim's own; or a number of its own for the opening message and for the reply."""


@dataclass(frozen=True, slots=True)
class Pointed:
    message: int
    span: Span
    needed: float
    """The probability that this slot should be filled at all."""
    confidence: float
    """The probability that these are the words, or overlap them."""


class Pointer:
    def __init__(self, model: Transformer) -> None:
        self._model, self._session = model, open_graph(GRAPH)

    def point(
        self, messages: Sequence[Message], at: int, claims: Sequence[tuple[Span, str]]
    ) -> list[dict[Slot, Pointed]]:
        """For each claim of the message `at`, given with its label, the likeliest words for each slot."""
        found: list[dict[Slot, Pointed]] = []
        states: dict[bytes, Floats] = {}
        for claim, label in claims:
            window = excerpts(messages, at, claim)
            for ids in (each.tokens.ids for each in window if each.tokens.ids.tobytes() not in states):
                states[ids.tobytes()] = lower_states(self._model, ids)
            described = features(messages, window, at, claim, label)
            given = {
                "states": np.concatenate([states[each.tokens.ids.tobytes()] for each in window]),
                "features": described,
            }
            spans, needed = self._session.run(None, {name: values[None] for name, values in given.items()})
            found.append(
                best_spans(window, described[:, 0] == 0, only_picked(messages, window, at, claim, spans[0]), needed[0])
            )
        return found


def lower_states(model: Transformer, ids: Ints) -> Floats:
    chunks = np.array_split(ids, -(-len(ids) // CHUNK))
    return np.concatenate([model.states(chunk.tolist(), MANIFEST.frozen_layers)[1:-1] for chunk in chunks])


def excerpts(messages: Sequence[Message], at: int, claim: Span) -> list[Excerpt]:
    """What is read for a claim, in order: the opening, the last exchanges, the claim's surroundings and the reply."""
    inside = messages[at].tokens.within(claim)
    found = [Excerpt(at, messages[at].tokens[max(inside[0] - 2 * AROUND_CLAIM, 0) : inside[-1] + AROUND_CLAIM], 0)]
    opening = next(number for number, each in enumerate(messages) if number == at or not each.by_assistant)
    distance, room = 1, MOST_TOKENS
    for number in range(at - 1, -1, -1):
        tokens, by_assistant = messages[number].tokens, messages[number].by_assistant
        # Of a reply in several messages, the last says it all.
        is_narration = by_assistant and number < at - 2 and messages[number + 1].by_assistant
        if number == opening or (distance <= EXCHANGES and room > 0 and not is_narration):
            most = OF_LAST_REPLY if number == at - 1 else 2 * OF_OTHERS
            rows = np.arange(len(tokens))
            found.append(
                Excerpt(
                    number,
                    tokens[rows[(rows < most - OF_OTHERS) | (rows >= len(rows) - OF_OTHERS)]],
                    min(distance, _OPENING),
                )
            )
            room -= len(found[-1].tokens)
        distance += not by_assistant
    found.reverse()
    if at + 1 < len(messages) and messages[at + 1].by_assistant:
        found.append(Excerpt(at + 1, messages[at + 1].tokens[:OF_OTHERS], _REPLY))
    return [each for each in found if len(each.tokens)]


def features(messages: Sequence[Message], window: Sequence[Excerpt], at: int, claim: Span, label: str) -> Floats:
    """A row for each token of the window. Its first column says whether the token is in the claim."""
    text, own = messages[at].prose.text, messages[at].tokens
    ordinal, number = ordinal_in(text[slice(*claim)]), question_number(text, claim[0])
    ids = np.concatenate([each.tokens.ids for each in window])
    # Low numbers are the commonest tokens, which match anything.
    telling = [each.tokens.ids[each.tokens.ids > 1000] for each in window]
    claimed = own.ids[own.within(claim)]
    elsewhere = [
        claimed[claimed > 1000],
        *(
            np.concatenate(
                [
                    ids[:0],
                    *(
                        found
                        for each, found in zip(window, telling, strict=True)
                        if (each.distance, messages[each.message].by_assistant) == side
                    ),
                ]
            )
            for side in ((0, False), (1, False), (1, True), (_REPLY, True))
        ),
    ]
    asked = [
        label == "choice",
        label == "retract",
        label == "pref",
        ordinal == 1,
        ordinal == 2,
        ordinal == LAST,
        ordinal is None,
        len(claimed) < 5,
    ]
    blocks = []
    for each in window:
        tokens, message = each.tokens, messages[each.message]
        is_own = each.message == at
        columns = [_inside(tokens, [claim] if is_own else []), _inside(tokens, [(0, claim[0])] if is_own else [])]
        columns += [*_layout(message.prose, tokens), *_picked(message.prose, tokens, ordinal, number)]
        columns += _shared(tokens, elsewhere)
        where = [
            message.by_assistant,
            each.message == at - 1,
            each is window[0],
            *(each.distance == n for n in range(_REPLY + 1)),
        ]
        blocks.append(np.column_stack([*columns, np.tile([*where, *asked], (len(tokens), 1))]))
    return np.concatenate(blocks).astype(np.float32)


def _inside(tokens: Tokens, spans: Sequence[Span]) -> Floats:
    marks = np.zeros(len(tokens), np.float32)
    for span in spans:
        marks[tokens.within(span)] = 1
    return marks


def _layout(prose: Prose, tokens: Tokens) -> Iterator[Floats]:
    text = prose.text
    lines = [line for line in prose.lines if len(tokens.within((line.start, line.end)))]
    for kind in get_args(LineKind)[:5]:
        yield _inside(tokens, [(line.start, line.end) for line in lines if line.kind == kind])
    sentences = [
        (line.start + a, line.start + b) for line in lines for a, b in sentence_spans(text[line.start : line.end], 1000)
    ]
    questions = [span for span in sentences if text[slice(*span)].rstrip("*").endswith(("?", "？"))]
    for spans in (
        questions,
        questions[-1:],
        sentences[:1],
        sentences[-1:],
        [(a, a + 1) for a, _ in sentences],
        prose.envelopes,
    ):
        yield _inside(tokens, spans)
    line_of = np.cumsum(tokens.opens_line)
    yield tokens.opens_line.astype(np.float32)
    yield np.asarray(0.7 ** (line_of[-1] - line_of), np.float32)
    words = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    for test in (str.isalnum, str.isdigit, str.isascii, str.islower):
        yield np.array([test(word) for word in words], np.float32)
    for mark in ("**", "`"):
        yield np.asarray(np.cumsum([word.count(mark) for word in words]) % 2, np.float32)


def _picked(prose: Prose, tokens: Tokens, ordinal: int | None, question: int | None) -> Iterator[Floats]:
    """Which tokens are in an option, in the one that the claim picks, and in the question that it answers."""
    found = options(prose.text, prose.lines[:200])
    for is_marked in (True, False):
        ours = [each for each in found if each.is_marked == is_marked]
        yield _inside(tokens, [each.span for each in ours])
        yield _inside(tokens, [each.span for each in ours if each.is_picked_by(ordinal)])
        yield _inside(tokens, [each.span for each in ours if each.is_picked_by(question)])


def _shared(tokens: Tokens, elsewhere: Sequence[Ints]) -> Iterator[Floats]:
    """Whether each token is also in the claim or in a nearby message, and how much of its line is."""
    line_of = np.cumsum(tokens.opens_line)
    for other in elsewhere:
        shared = np.isin(tokens.ids, other).astype(np.float32)
        yield shared
        yield np.asarray(np.tanh(np.bincount(line_of, shared) / 3)[line_of], np.float32)


def only_picked(messages: Sequence[Message], window: Sequence[Excerpt], at: int, claim: Span, logits: Floats) -> Floats:
    """Counting needs no model: the value of "the second" lies in something that is second, if anything is."""
    ordinal = ordinal_in(messages[at].prose.text[slice(*claim)])
    offered = options(messages[at - 1].prose.text, messages[at - 1].prose.lines) if at and ordinal else []
    found = [each for each in offered if each.is_picked_by(ordinal)]
    picked = [each.span for each in found if each.is_marked] or [each.span for each in found]
    inside = np.concatenate([_inside(each.tokens, picked if each.message == at - 1 else []) for each in window])
    logits, column = logits.copy(), 2 * SLOTS.index("value")
    logits[:, column : column + 2] += PICKED * inside[:, None]
    return logits


def best_spans(
    window: Sequence[Excerpt], is_free: NDArray[np.bool_], logits: Floats, needed: Floats
) -> dict[Slot, Pointed]:
    """`logits` has each slot's start and end. A span stays in one line, and is widened to all that is likely in it."""
    owners = [(each, row) for each in window for row in range(len(each.tokens))]
    opens = np.concatenate(
        [each.tokens.opens_line | (np.diff(each.tokens.starts, prepend=-99) > 40) for each in window]
    )
    line_of = np.cumsum(opens | np.diff(is_free, prepend=False))
    firsts, lasts = np.nonzero(np.triu(np.tril(line_of[:, None] == line_of, LONGEST_SPAN)) & is_free)
    found: dict[Slot, Pointed] = {}
    for number, slot in enumerate(SLOTS if len(firsts) else ()):
        chances = softmax(logits[firsts, 2 * number] + logits[lasts, 2 * number + 1])
        inside = np.cumsum(
            np.bincount(firsts, chances, len(owners) + 1) - np.bincount(lasts + 1, chances, len(owners) + 1)
        )
        is_widened = (firsts <= firsts[chances.argmax()]) & (lasts >= lasts[chances.argmax()])
        is_widened &= (inside[firsts] >= LIKELY_INSIDE) & (inside[lasts] >= LIKELY_INSIDE)
        best = np.where(is_widened, lasts - firsts + 1, chances).argmax()
        overlapping = (firsts <= lasts[best]) & (lasts >= firsts[best])
        (excerpt, first), (_, last) = owners[firsts[best]], owners[lasts[best]]
        span = int(excerpt.tokens.starts[first]), int(excerpt.tokens.ends[last])
        found[slot] = Pointed(excerpt.message, span, float(sigmoid(needed)[number]), float(chances[overlapping].sum()))
    return found
