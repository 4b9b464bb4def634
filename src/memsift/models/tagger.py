"""A tuned cross-encoder that labels each token of a message, given the words before it.

`training/SESSIONS.md` and `training/LABELS.md` define the labels.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from memsift.domain.errors import ModelError
from memsift.models.manifest import MANIFEST
from memsift.models.tokenizer import END, Tokenizer
from memsift.models.transformer import Floats, Transformer
from memsift.text.normalize import digest, simplify
from memsift.text.sentences import Span

Voice = Literal["user", "assistant", "friend", "note", "statement"]
"""`friend` is a named person talking to another person, `note` is plain text, and `statement` is a finished one."""
Ints = NDArray[np.intp]

VOICES: tuple[Voice, ...] = get_args(Voice)
LEFT_OUT = ("chat", "ask", "task", "try", "maybe", "paste", "echo", "info")
LASTING = ("fact", "pref", "decision", "choice", "event", "lesson")
PASSING = ("now", "ref")
KEPT = LASTING + PASSING
WORK = ("problem", "cause", "fix", "slip", "failed", "worked")
LABELS = (*LEFT_OUT, *KEPT, *WORK, "retract", "frame")
TOPICS = ("business", "infra", "dev_tools", "code", "content", "research", "personal", "other")
MARKS = ("begins", "elliptical", "changes", "established")
OUTPUTS = len(LABELS) + len(TOPICS) + len(MARKS)
IS_CONTEXT, IS_ECHO, IS_PICK, FEATURES = range(2 * len(VOICES), 2 * len(VOICES) + 4)
"""The indexes of a token's features after those for voice and line start. They carry context that is out of view."""
COMMON = 1000  # Tokens with lower numbers are in nearly every text.

CHUNK = 128
FIRST_READ, LAST_READ = 512, 128  # Tokens read from each end. The middle of a longer message is pasted text.
SHORT_REPLY, CONTEXT, SHORT_REPLY_CONTEXT = 16, 24, 48
REMEMBERED = 1000
_LONGEST_TOKEN = 16  # Characters. This limits how much of a long paste is tokenised.


@dataclass(frozen=True, slots=True)
class Tokens:
    text: str
    ids: Ints
    starts: Ints
    ends: Ints
    opens_line: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ints) -> "Tokens":
        return Tokens(self.text, self.ids[rows], self.starts[rows], self.ends[rows], self.opens_line[rows])

    @property
    def lines(self) -> list[Span]:
        """The spans of the text that the tokens cover."""
        is_after_gap = self.starts[1:] - self.ends[:-1] > _LONGEST_TOKEN
        cuts = [0, *(np.flatnonzero(self.opens_line[1:] | is_after_gap) + 1), len(self)]
        return [(int(self.starts[first]), int(self.ends[stop - 1])) for first, stop in pairwise(cuts) if first < stop]

    @property
    def words(self) -> str:
        return " ".join(self.text[start:end] for start, end in self.lines)

    def within(self, span: Span) -> Ints:
        return np.flatnonzero((self.ends > span[0]) & (self.starts < span[1]))

    def inside(self, spans: Iterable[Span]) -> Floats:
        """A mask that is 1 for each token in any of the spans."""
        marks = np.zeros(len(self), np.float32)
        for span in spans:
            marks[self.within(span)] = 1
        return marks


@dataclass(frozen=True, slots=True)
class TokenLabels:
    """Probabilities, with a row for each token."""

    tokens: Tokens
    labels: Floats
    topics: Floats
    begins: Floats
    """The probability that a statement starts at the token."""
    elliptical: Floats
    """The probability that the token's statement needs a subject from elsewhere."""
    changes: Floats
    """The probability that the token's statement changes an earlier one."""
    established: Floats
    """The probability that the token's cause was confirmed by investigation, or its fix was applied."""

    @classmethod
    def of(cls, tokens: Tokens, logits: Floats) -> "TokenLabels":
        labels, topics, marks = np.split(logits, [len(LABELS), OUTPUTS - len(MARKS)], axis=1)
        return cls(tokens, softmax(labels), softmax(topics), *sigmoid(marks.T))

    @classmethod
    def joined(cls, tokens: Tokens, parts: Sequence["TokenLabels"]) -> "TokenLabels":
        columns = ("labels", "topics", *MARKS)
        return cls(tokens, *(np.concatenate([getattr(each, name) for each in parts]) for name in columns))

    def share(self, labels: Sequence[str]) -> Floats:
        return np.asarray(self.labels[:, [LABELS.index(label) for label in labels]].sum(axis=1), np.float32)


def tokenize(
    tokenizer: Tokenizer, text: str, lines: Sequence[Span] | None = None, first: int = FIRST_READ, last: int = LAST_READ
) -> Tokens:
    """The `first` and `last` tokens of these lines, or of the whole text."""
    if tokenizer.locate is None:
        raise ModelError("the extractor's base model must have a sentencepiece tokenizer")
    lines = [(0, len(text))] if lines is None else lines
    rows: list[tuple[int, int, int, bool]] = []
    for start, end in _ends_of(lines, first * _LONGEST_TOKEN, last * _LONGEST_TOKEN):
        words = simple if len(simple := simplify(text[start:end])) == end - start else text[start:end]
        ids, places = tokenizer.locate(words)
        for number, (token, (left, right)) in enumerate(zip(ids, places, strict=True)):
            rows.append((token, start + right - len(words[left:right].lstrip()), start + right, number == 0))
    table = np.array(rows if len(rows) <= first + last else rows[:first] + rows[len(rows) - last :], np.intp).reshape(
        -1, 4
    )
    return Tokens(text, table[:, 0], table[:, 1], table[:, 2], table[:, 3].astype(bool))


def _ends_of(lines: Sequence[Span], first: int, last: int) -> Iterator[Span]:
    """The lines' spans, limited to the `first` and `last` characters of their total."""
    total, at = sum(end - start for start, end in lines), 0
    for start, end in lines:
        head, tail = start + max(first - at, 0), start + max(total - last - at, 0)
        pieces = [(start, end)] if tail <= head else [(start, min(head, end)), (tail, end)]
        yield from (piece for piece in pieces if piece[0] < piece[1])
        at += end - start


@dataclass(frozen=True, slots=True)
class Context:
    """The context that the tagger reads a message with."""

    before: str = ""
    """The previous message or, for an assistant's message, the current problem."""
    frame: str = ""
    """The words that set up a role play or the like."""
    picks: Sequence[Span] = ()
    """The spans of the message that pick an option of the previous message by number."""


def inputs(
    tokenizer: Tokenizer, tokens: Tokens, voice: Voice, context: Context
) -> Iterator[tuple[Ints, Floats, slice]]:
    """The model's inputs for a message: ids, their features, and which of the message's tokens they end with.

    The first chunk follows the end of what came before. A person's later chunks follow the message's own opening,
    which says whose words they are.
    """
    before, frame = (tokenize(tokenizer, text).ids for text in (context.before, context.frame))
    own = np.eye(FEATURES, dtype=np.float32)[2 * VOICES.index(voice) + tokens.opens_line]
    own[:, IS_ECHO] = np.isin(tokens.ids, before) & (tokens.ids > COMMON)
    own[:, IS_PICK] = tokens.inside(context.picks)
    before = before[-(SHORT_REPLY_CONTEXT if len(tokens) <= SHORT_REPLY else CONTEXT) :]
    for rows in _chunks(tokens):
        lead = tokens.ids[:CONTEXT] if rows.start and voice != "assistant" else before
        ids = np.array([*frame[:CONTEXT], *lead, END, *tokens.ids[rows]])
        features = np.pad(own[rows], ((len(ids) + 1 - len(own[rows]), 1), (0, 0)))  # Also for the start and end tokens.
        features[:, IS_CONTEXT] = ~features.any(axis=1)
        yield ids, features, rows


def _chunks(tokens: Tokens) -> Iterator[slice]:
    cuts = [0]
    while len(tokens) - cuts[-1] > CHUNK:
        latest = cuts[-1] + CHUNK
        line_starts = np.flatnonzero(tokens.opens_line[latest - CHUNK // 2 : latest + 1])
        cuts.append(latest - CHUNK // 2 + int(line_starts[-1]) if len(line_starts) else latest)
    return (slice(*pair) for pair in pairwise([*cuts, len(tokens)]) if pair[0] < pair[1])


class Tagger:
    def __init__(self, model: Transformer) -> None:
        self._model, self.tokenizer = model, model.tokenizer
        # An LRU cache, since each exchange is read again with later ones. It holds hashes, not text.
        self._read: OrderedDict[str, tuple[Floats, Floats]] = OrderedDict()
        self._lock = threading.Lock()

    def logits(self, tokens: Tokens, voice: Voice, context: Context) -> Floats:
        """A row for each token. If another model cut them, each gets the row of the own token in which it starts."""
        own = tokenize(self.tokenizer, tokens.text, tokens.lines, 2 * FIRST_READ)
        if not len(own):
            return np.zeros((len(tokens), OUTPUTS), np.float32)
        chunks = inputs(self.tokenizer, own, voice, context)
        logits = np.concatenate([self._run(ids, marks, rows.stop - rows.start)[0] for ids, marks, rows in chunks])
        if not np.array_equal(own.ids, tokens.ids):
            logits = logits[np.searchsorted(own.ends, tokens.starts, "right").clip(max=len(own) - 1)]
        return np.asarray(logits, np.float32)

    def mean_state(self, text: str) -> Floats:
        """The mean state of a note's first chunk, after the last layer."""
        chunks = inputs(self.tokenizer, tokenize(self.tokenizer, text), "note", Context())
        states = (self._run(ids, marks, rows.stop)[1] for ids, marks, rows in chunks)
        return next(states, np.zeros(MANIFEST.width, np.float32))

    def _run(self, ids: Ints, features: Floats, size: int) -> tuple[Floats, Floats]:
        """The logits of the last `size` tokens, and their mean state."""
        key = digest(f"{ids.tolist()}{np.flatnonzero(features).tolist()}")
        with self._lock:
            if key in self._read:
                self._read.move_to_end(key)
                return self._read[key]
        logits, states = (rows[-size - 1 : -1] for rows in self._model.run(ids.tolist(), features=features))
        read = logits.copy(), states.mean(axis=0)
        with self._lock:
            self._read[key] = read
            if len(self._read) > REMEMBERED:
                self._read.popitem(last=False)
        return read


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
