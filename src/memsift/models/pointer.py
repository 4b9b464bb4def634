"""A small network that points to the words, anywhere in a few exchanges, that a claim needs in order to stand alone.

It reads the base model's lower states, and features of each token's context. `training/pointer.py` has the network.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from memsift.models.manifest import MANIFEST, WEIGHTS
from memsift.models.tagger import CHUNK, COMMON, Ints, Tokens, sigmoid, softmax
from memsift.models.transformer import Floats, Transformer, open_graph
from memsift.text.options import LAST, MOST_LINES, Option, offers, ordinal_in, question_number, recommended
from memsift.text.prose import Prose
from memsift.text.sentences import Span
from memsift.text.words import search_terms

Slot = Literal["subject", "value", "reason", "project"]
SLOTS: tuple[Slot, ...] = get_args(Slot)
GRAPH = WEIGHTS / "pointer.onnx"

LONGEST_SPAN = 28
LIKELY_INSIDE = 0.3
EXCHANGES, MOST_TOKENS = 4, 640
OF_LAST_REPLY, OF_OTHERS, OF_END, OF_NEXT_REPLY, AROUND_CLAIM = 440, 112, 48, 64, 64
FEW_TOKENS = 5
_STOP = re.compile(r"(?:[.?!]\**\s|[。？！|]\**\s?)$")
_OPENING, _REPLY = EXCHANGES + 1, EXCHANGES + 2
_NEIGHBOURS = ((0, False), (1, False), (1, True), (_REPLY, True))
"""By distance and whether the assistant wrote it: the claim's message, the exchange before, and the reply."""


class MessageLike(Protocol):
    @property
    def prose(self) -> Prose: ...
    @property
    def tokens(self) -> Tokens: ...
    @property
    def by_assistant(self) -> bool: ...
    @property
    def claimed(self) -> Sequence[Span]:
        """The spans of the message's claims."""


@dataclass(frozen=True, slots=True)
class WindowText:
    """Some of a message's tokens."""

    message: int
    tokens: Tokens
    breaks: Ints
    """1 for each token that starts a line or follows omitted tokens."""
    stops: Ints
    """1 for each token that starts a sentence or a table cell."""
    distance: int
    """How many exchanges before the claim's own. The opening message and the reply have special values."""


def lower_states(model: Transformer, ids: Ints) -> Floats:
    chunks = np.array_split(ids, -(-len(ids) // CHUNK))
    return np.concatenate([model.states(chunk.tolist(), MANIFEST.frozen_layers)[1:-1] for chunk in chunks])


def excerpts(messages: Sequence[MessageLike], at: int, claim: Span, label: str) -> list[WindowText]:
    """What is read for a claim, in order: the opening, the last exchanges, the claim's surroundings and the reply."""

    def excerpt(number: int, rows: Ints, distance: int) -> WindowText:
        text, whole = messages[number].prose.text, messages[number].tokens
        tokens = whole[rows := rows[(rows >= 0) & (rows < len(whole))]]
        breaks = tokens.opens_line | (np.diff(rows, prepend=-2) > 1)
        stops = [_STOP.search(text, max(start - 4, 0), start) is not None for start in tokens.starts]
        return WindowText(number, tokens, breaks.astype(np.intp), np.array(stops, np.intp), distance)

    inside = messages[at].tokens.within(claim)
    found = [excerpt(at, np.arange(inside[0] - 2 * AROUND_CLAIM, inside[-1] + AROUND_CLAIM), 0)]
    opening = next(number for number, each in enumerate(messages) if number == at or not each.by_assistant)
    distance, room = 1, MOST_TOKENS
    for number in range(at - 1, -1, -1):
        size, by_assistant = len(messages[number].tokens), messages[number].by_assistant
        # When a reply is several messages, the last ones hold its substance.
        is_narration = by_assistant and number < at - 2 and messages[number + 1].by_assistant
        # The user's messages are short and name most subjects, so long replies must not crowd them out.
        if number == opening or (distance <= EXCHANGES and (room > 0 or not by_assistant) and not is_narration):
            # The options may come before a short question about them.
            may_offer = label == "choice" and by_assistant and room > OF_LAST_REPLY
            most = OF_LAST_REPLY if number == at - 1 or may_offer else OF_OTHERS
            rows = np.union1d(np.arange(most - OF_END), np.arange(size - OF_END, size))
            found.append(excerpt(number, rows, min(distance, _OPENING)))
            room -= len(found[-1].tokens)
        distance += not by_assistant
    found.reverse()
    if at + 1 < len(messages) and messages[at + 1].by_assistant:
        found.append(excerpt(at + 1, np.arange(OF_NEXT_REPLY), _REPLY))
    return [each for each in found if len(each.tokens)]


def features(
    messages: Sequence[MessageLike], window: Sequence[WindowText], states: Floats, at: int, claim: Span, label: str
) -> Floats:
    """A row for each token of the window. Its first column says whether the token is in the claim."""
    text = messages[at].prose.text
    words, question = text[slice(*claim)], question_number(text, claim[0])
    ordinal, centred = ordinal_in(words), states - states.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)
    claimed = np.concatenate([each.tokens.inside([claim] if each.message == at else []) for each in window])
    similarities = np.split(unit @ unit[claimed > 0].T, np.cumsum([len(each.tokens) for each in window]))
    asked = [label == "choice", label == "retract", label == "pref", *(ordinal == n for n in (1, 2, LAST, None))]
    asked.append(len(messages[at].tokens.within(claim)) < FEW_TOKENS)
    blocks = []
    for each, similarity in zip(window, similarities, strict=False):
        tokens, message, is_own = each.tokens, messages[each.message], each.message == at
        columns = [tokens.inside([span] if is_own else []) for span in (claim, (0, claim[0]))]
        columns.append(tokens.inside(message.claimed if each.message <= at else []))
        columns += [*_layout(message.prose, each), *_options(message.prose, tokens, similarity, words, question)]
        where = [message.by_assistant, each.message == at - 1, each is window[0]]
        where += [each.distance == distance for distance in range(_REPLY + 1)]
        blocks.append(np.column_stack([*columns, np.tile([*where, *asked], (len(tokens), 1))]))
    return np.column_stack([np.concatenate(blocks), *_echoes(messages, window, unit, claimed)]).astype(np.float32)


def _layout(prose: Prose, excerpt: WindowText) -> Iterator[Floats]:
    text, tokens = prose.text, excerpt.tokens
    lines = [line for line in prose.lines[:MOST_LINES] if len(tokens.within((line.start, line.end)))]
    for kind in ("paragraph", "heading", "item", "header", "row"):
        yield tokens.inside((line.start, line.end) for line in lines if line.kind == kind)
    sentences = [span for span in prose.sentences() if span[1] > tokens.starts[0] and span[0] < tokens.ends[-1]]
    questions = list(filter(prose.is_question, sentences))
    openings = [(start, start + 1) for start, _ in sentences]
    yield from map(tokens.inside, (questions, questions[-1:], sentences[:1], sentences[-1:], openings, prose.envelopes))
    line_of = np.cumsum(excerpt.breaks)
    yield excerpt.breaks.astype(np.float32)
    yield from (np.asarray(0.7**lines_away, np.float32) for lines_away in (line_of - 1, line_of[-1] - line_of))
    words = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    for test in (str.isalnum, str.isdigit, str.isascii, str.islower, str.istitle):
        yield np.array([test(word) for word in words], np.float32)
    yield np.array([text[start - 1 : start].isspace() for start in tokens.starts], np.float32)
    for mark in ("**", "`"):
        yield np.asarray(np.cumsum([word.count(mark) for word in words]) % 2, np.float32)


def _options(prose: Prose, tokens: Tokens, similarity: Floats, claim: str, question: int | None) -> Iterator[Floats]:
    """Features for which tokens name an option, and which option the claim numbers, describes or may be accepting.

    `similarity` has the cosine between each token and each of the claim's tokens.
    """
    found, ordinal, terms = offers(prose), ordinal_in(claim), set(search_terms(claim))
    advised = [recommended(prose, offer) for offer in found]
    # Of a reply's lists, the one with the recommendation is the likeliest to hold the alternatives.
    chief = [offer for offer, option in zip(found, advised, strict=True) if option]
    for ours in (
        [each for each in found if each.numerals],
        [each for each in found if not each.numerals],
        chief,
        found[:1],
    ):
        yield tokens.inside(option.name for offer in ours for option in offer.options)
        for number in (ordinal, question):
            yield tokens.inside(option.name for offer in ours if (option := offer.at(number)))
    yield tokens.inside(option.name for option in advised if option)

    def shared(option: Option) -> float:
        return len(terms.intersection(search_terms(" ".join(prose.text[slice(*each)] for each in option.body)))) / 2

    def alike(option: Option) -> float:
        return float(similarity[tokens.inside(option.body) > 0].max(axis=0, initial=0).mean()) * 8

    for measure in (shared, alike):
        leads = np.zeros(len(tokens), np.float32)
        for offer in found:
            scores = list(map(measure, offer.options))
            leads[tokens.within(offer.options[int(np.argmax(scores))].name)] = np.tanh(max(scores) - sorted(scores)[-2])
        yield leads


def _echoes(
    messages: Sequence[MessageLike], window: Sequence[WindowText], unit: Floats, claimed: Floats
) -> Iterator[Floats]:
    """How much each token, and its line, has in common with the claim and with each neighbouring message."""
    ids = np.concatenate([each.tokens.ids for each in window])
    line_of = np.cumsum(np.concatenate([each.breaks for each in window]))
    sizes, is_uncommon = [len(each.tokens) for each in window], ids > COMMON
    sides = [(each.distance, messages[each.message].by_assistant) for each in window]
    cosines = unit @ unit.T * (line_of[:, None] != line_of) * is_uncommon[:, None]
    for group in (claimed, *(np.repeat([side == wanted for side in sides], sizes) for wanted in _NEIGHBOURS)):
        others = np.flatnonzero(group * is_uncommon)
        is_same = ((ids[:, None] == ids[others]) & (line_of[:, None] != line_of[others])).any(axis=1)
        nearest = cosines[:, others].max(axis=1, initial=0)
        for values in (is_same.astype(np.float32), nearest**2 * 2):
            yield values
            yield np.tanh(np.bincount(line_of, values) / 3)[line_of]


@dataclass(frozen=True, slots=True)
class Pointed:
    message: int
    span: Span
    needed: float
    """The probability that this slot should be filled at all."""
    confidence: float
    """The probability that the span is, or overlaps, the right words."""


class Pointer:
    def __init__(self, model: Transformer) -> None:
        self._model, self._session = model, open_graph(GRAPH)

    def point(
        self, messages: Sequence[MessageLike], at: int, claims: Sequence[tuple[Span, str]]
    ) -> list[dict[Slot, Pointed]]:
        """For each claim of the message `at`, given with its label, the likeliest words for each slot."""
        found: list[dict[Slot, Pointed]] = []
        known: dict[bytes, Floats] = {}
        for claim, label in claims:
            window = excerpts(messages, at, claim, label)
            for ids in (each.tokens.ids for each in window if each.tokens.ids.tobytes() not in known):
                known[ids.tobytes()] = lower_states(self._model, ids)
            states = np.concatenate([known[each.tokens.ids.tobytes()] for each in window])
            described = features(messages, window, states, at, claim, label)
            spans, needed = self._session.run(None, {"states": states[None], "features": described[None]})
            found.append(best_spans(window, described[:, 0] == 0, spans[0], needed[0]))
        return found


def best_spans(
    window: Sequence[WindowText], is_free: NDArray[np.bool_], logits: Floats, needed: Floats
) -> dict[Slot, Pointed]:
    """The likeliest span for each slot, from its start and end logits, widened within one sentence or cell.

    The same words in another place are the same answer, so their probability counts too.
    """
    owners = [(each, row) for each in window for row in range(len(each.tokens))]
    ids = np.concatenate([each.tokens.ids for each in window])
    line_of = np.cumsum(np.concatenate([each.breaks | each.stops for each in window]) | np.diff(is_free, prepend=False))
    firsts, lasts = np.nonzero(np.triu(np.tril(line_of[:, None] == line_of, LONGEST_SPAN)) & is_free)
    found: dict[Slot, Pointed] = {}
    for number, slot in enumerate(SLOTS if len(firsts) else ()):
        chances = softmax(logits[firsts, 2 * number] + logits[lasts, 2 * number + 1])
        edges = np.bincount(firsts, chances, len(ids) + 1) - np.bincount(lasts + 1, chances, len(ids) + 1)
        inside = np.cumsum(edges)[:-1]
        peak = inside.argmax()
        likeliest = (chances * (firsts <= peak) * (lasts >= peak)).argmax()
        is_widened = (firsts <= firsts[likeliest]) & (lasts >= lasts[likeliest])
        is_widened &= np.minimum(inside[firsts], inside[lasts]) >= LIKELY_INSIDE * inside[peak]
        best = np.where(is_widened, lasts - firsts + 1, chances).argmax()
        (excerpt, first), (_, last) = owners[firsts[best]], owners[lasts[best]]
        span = int(excerpt.tokens.starts[first]), int(excerpt.tokens.ends[last])
        confidence = min(float(inside[ids == ids[peak]].sum()), 1)
        found[slot] = Pointed(excerpt.message, span, float(sigmoid(needed)[number]), confidence)
    return found
