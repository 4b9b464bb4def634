"""A tuned cross-encoder that labels each token of a message, given the words before it.

`training/SESSIONS.md` and `training/LABELS.md` define the labels.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from memsift.models.manifest import MANIFEST
from memsift.models.transformer import END, Floats, Transformer
from memsift.text.normalize import digest, simplify
from memsift.text.sentences import Span

Voice = Literal["user", "assistant", "friend", "note"]
"""`friend` is a named person talking to another person, and `note` is plain text."""
Ints = NDArray[np.intp]

VOICES: tuple[Voice, ...] = get_args(Voice)
LEFT_OUT = ("chat", "ask", "task", "try", "maybe", "paste", "echo", "info")
LASTING = ("fact", "pref", "decision", "choice", "event", "lesson")
PASSING = ("now", "ref")
KEPT = LASTING + PASSING
WORK = ("problem", "cause", "fix", "slip", "failed", "worked")
LABELS = (*LEFT_OUT, *KEPT, *WORK, "retract", "frame")
TOPICS = ("business", "infra", "dev_tools", "code", "content", "research", "personal", "other")
OUTPUTS = len(LABELS) + len(TOPICS) + 3
SEGMENTS = 2 * len(VOICES) + 1
"""What is added to a token's state: its voice and whether it starts a line, or that it is context."""

CHUNK = 128
FIRST_READ, LAST_READ = 512, 128  # Of a longer message, the middle is a paste.
SHORT_REPLY, CONTEXT, SHORT_REPLY_CONTEXT = 16, 24, 48
REMEMBERED = 1000
_LONGEST_TOKEN = 16  # Characters. It bounds what is tokenised of a paste.


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: Ints
    starts: Ints
    ends: Ints
    opens_line: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ints) -> "Tokens":
        return Tokens(self.ids[rows], self.starts[rows], self.ends[rows], self.opens_line[rows])

    def within(self, span: Span) -> Ints:
        return np.flatnonzero((self.ends > span[0]) & (self.starts < span[1]))


@dataclass(frozen=True, slots=True)
class Tags:
    """Probabilities, with a row for each token."""

    tokens: Tokens
    labels: Floats
    topics: Floats
    begins: Floats
    """A statement starts here."""
    leans: Floats
    """Its statement needs a subject from elsewhere."""
    changes: Floats
    """Its statement changes an earlier one."""

    def share(self, labels: Sequence[str]) -> Floats:
        return np.asarray(self.labels[:, [LABELS.index(label) for label in labels]].sum(axis=1), np.float32)


def tokenize(
    model: Transformer, text: str, lines: Sequence[Span], first: int = FIRST_READ, last: int = LAST_READ
) -> Tokens:
    """The `first` and `last` tokens of these lines."""
    rows: list[tuple[int, int, int, bool]] = []
    for start, end in _ends_of(lines, first * _LONGEST_TOKEN, last * _LONGEST_TOKEN):
        words = simple if len(simple := simplify(text[start:end])) == end - start else text[start:end]
        ids, places = model.locate(words)
        for number, (token, (left, right)) in enumerate(zip(ids, places, strict=True)):
            rows.append((token, start + right - len(words[left:right].lstrip()), start + right, number == 0))
    table = np.array(rows if len(rows) <= first + last else rows[:first] + rows[len(rows) - last :], np.intp).reshape(
        -1, 4
    )
    return Tokens(table[:, 0], table[:, 1], table[:, 2], table[:, 3].astype(bool))


def _ends_of(lines: Sequence[Span], first: int, last: int) -> Iterator[Span]:
    """The lines, but for what lies between their `first` and `last` characters."""
    total, at = sum(end - start for start, end in lines), 0
    for start, end in lines:
        head, tail = start + max(first - at, 0), start + max(total - last - at, 0)
        pieces = [(start, end)] if tail <= head else [(start, min(head, end)), (tail, end)]
        yield from (piece for piece in pieces if piece[0] < piece[1])
        at += end - start


def inputs(
    tokens: Tokens, voice: Voice, before: Sequence[int], frame: Sequence[int] = ()
) -> Iterator[tuple[Ints, Ints, slice]]:
    """The model's inputs for a message: ids, their segments, and which of the message's tokens they end with.

    The first chunk follows the end of what came `before`. The others follow the message's own opening, which says
    whose words they are.
    """
    for rows in _chunks(tokens):
        reach = SHORT_REPLY_CONTEXT if len(tokens) <= SHORT_REPLY else CONTEXT
        context = [*frame[:CONTEXT], *(tokens.ids[:CONTEXT].tolist() if rows.start else before[-reach:]), END]
        own = 2 * VOICES.index(voice) + tokens.opens_line[rows]
        yield np.array([*context, *tokens.ids[rows]]), np.array([*[SEGMENTS - 1] * len(context), *own]), rows


def _chunks(tokens: Tokens) -> Iterator[slice]:
    cuts = [0]
    while len(tokens) - cuts[-1] > CHUNK:
        latest = cuts[-1] + CHUNK
        line_starts = np.flatnonzero(tokens.opens_line[latest - CHUNK // 2 : latest + 1])
        cuts.append(latest - CHUNK // 2 + int(line_starts[-1]) if len(line_starts) else latest)
    return (slice(*pair) for pair in pairwise([*cuts, len(tokens)]) if pair[0] < pair[1])


class Tagger:
    def __init__(self, model: Transformer) -> None:
        self.model = model
        # Each exchange is read with those before it. They are known here by hash only.
        self._logits: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def tag(self, tokens: Tokens, voice: Voice, before: Sequence[int] = (), frame: Sequence[int] = ()) -> Tags:
        chunks = [
            self._run(ids, segments, rows.stop - rows.start)
            for ids, segments, rows in inputs(tokens, voice, before, frame)
        ]
        logits = np.concatenate(chunks or [np.zeros((0, OUTPUTS), np.float32)])
        labels, topics, marks = np.split(logits, [len(LABELS), OUTPUTS - 3], axis=1)
        return Tags(tokens, softmax(labels), softmax(topics), *sigmoid(marks.T))

    def _run(self, ids: Ints, segments: Ints, size: int) -> Floats:
        key = digest(f"{ids.tolist()}{segments.tolist()}")
        with self._lock:
            if key in self._logits:
                self._logits.move_to_end(key)
                return self._logits[key]
        weights = self.model.extras
        added = weights["segments"][np.pad(segments, 1, constant_values=SEGMENTS - 1)]
        states = self.model.states(ids.tolist(), MANIFEST.layers, added)
        logits = np.asarray(states[-size - 1 : -1] @ weights["head.weight"].T + weights["head.bias"], np.float32)
        with self._lock:
            self._logits[key] = logits
            if len(self._logits) > REMEMBERED:
                self._logits.popitem(last=False)
        return logits


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
