"""Cheap numeric features of what two statements share and where they differ."""

import re
import zlib
from collections.abc import Set
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from memsift.models.encoder import unit
from memsift.models.transformer import Floats, Transformer
from memsift.text.normalize import has_han, simplify
from memsift.text.words import STOP_WORDS, is_identifier, search_terms, stem, tokens

BUCKETS = 1 << 14
LONGEST = 600  # Characters. Comparing is quadratic, and a statement is seldom a quarter as long.

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_CAPITALISED = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z]+")
_SIMILARITY_STEPS = np.array([0.2, 0.3, 0.45, 0.6, 0.9], np.float32)


@dataclass(frozen=True, slots=True)
class Words:
    ordered: list[str]
    distinct: Set[str]
    terms: Set[str]
    fragments: Set[str]
    numbers: Set[str]
    identifiers: Set[str]
    names: Set[str]
    chinese: float

    @classmethod
    def of(cls, text: str) -> "Words":
        text = text[:LONGEST]
        ordered = tokens(text)
        content = [word for word in ordered if word not in STOP_WORDS]
        return cls(
            ordered=ordered,
            distinct=set(ordered),
            terms=set(search_terms(text)),
            fragments={fragment for word in content for fragment in _fragments(word)},
            numbers={number.replace(",", "") for number in _NUMBER.findall(text)},
            identifiers={word for word in ordered if is_identifier(word) and word[0].isalpha() and "'" not in word},
            names={name.lower() for name in _CAPITALISED.findall(text)} - STOP_WORDS,
            chinese=sum(map(has_han, ordered)) / max(len(ordered), 1),
        )


@dataclass(frozen=True, slots=True)
class Meaning:
    sentence: Floats
    pieces: Floats
    """The encoder's embedding of each token, normalised to unit length."""
    weights: Floats
    """Each token's weight, from its embedding's length: the encoder gives uninformative words short vectors."""

    @classmethod
    def of(cls, text: str, sentence: Floats, model: Transformer) -> "Meaning":
        vectors = model.table[model.tokenize(simplify(text[:LONGEST]).lower()) or model.tokenize(".")]
        lengths = np.linalg.norm(vectors, axis=1) + 1e-9
        return cls(sentence, vectors / lengths[:, None], lengths**2 / np.sum(lengths**2))


@dataclass(frozen=True, slots=True)
class Comparison:
    measures: Floats
    buckets: list[int]
    vectors: Floats
    cosine: float

    @classmethod
    def of(cls, words: tuple[Words, Words], meanings: tuple[Meaning, Meaning]) -> "Comparison":
        measures, buckets = _compare_words(*words)
        alignment, vectors = _compare_meanings(*meanings)
        cosine = float(meanings[0].sentence @ meanings[1].sentence)
        return cls(np.concatenate([measures, alignment]), buckets, vectors, cosine)


def _compare_words(old: Words, new: Words) -> tuple[Floats, list[int]]:
    """Lexical features, and the hash buckets of the words that were dropped, added or kept, or are next to a change."""
    edits = SequenceMatcher(None, old.ordered, new.ordered, autojunk=False).get_opcodes()
    changes = [edit for edit in edits if edit[0] != "equal"]
    measures = [old.chinese, new.chinese, abs(old.chinese - new.chinese), np.log1p(len(changes))]
    measures += [len(changes) == 1 and changes[0][0] == kind for kind in ("replace", "insert", "delete")]
    for side in ("distinct", "terms", "fragments", "numbers", "identifiers"):
        measures += _overlap(getattr(old, side), getattr(new, side))
    measures += _overlap(old.names | (new.names & old.distinct), new.names | (old.names & new.distinct))
    measures += _changed_places(old, new, [(start, end) for _, start, end, _, _ in changes])
    measures += _changed_places(new, old, [(start, end) for _, _, _, start, end in changes])

    marks = [f"-{stem(word)}" for word in old.distinct - new.distinct]
    marks += [f"+{stem(word)}" for word in new.distinct - old.distinct]
    marks += [f"={stem(word)}" for word in old.distinct & new.distinct]
    if len(changes) <= 2:
        padded = ["^", *old.ordered, "$"]
        marks += [mark for _, start, end, _, _ in changes for mark in (f"<{padded[start]}", f">{padded[end + 1]}")]
    return np.array(measures, np.float32), sorted(zlib.crc32(mark.encode()) % BUCKETS for mark in marks)


def _compare_meanings(old: Meaning, new: Meaning) -> tuple[Floats, Floats]:
    """Measurements of how well the tokens align, and vectors that say what the two have in common and do not."""
    similarity = old.pieces @ new.pieces.T
    measures = [float(old.sentence @ new.sentence)]
    vectors = [np.abs(old.sentence - new.sentence), unit(old.sentence * new.sentence)]
    for side, best in ((old, similarity.max(axis=1)), (new, similarity.max(axis=0))):
        matched, middle = side.weights * best, (len(best) + 1) // 2
        measures += [matched.sum(), best.min(), best[0], best[-1]]
        measures += [matched[half].sum() / side.weights[half].sum() for half in (slice(middle), slice(-middle, None))]
        measures += list(side.weights @ (best[:, None] > _SIMILARITY_STEPS))
        vectors.append(unit((1 - best) @ side.pieces) * float(best.min() < 0.99))
    return np.array(measures, np.float32), np.concatenate(vectors)


def _fragments(word: str) -> list[str]:
    return list(word) if has_han(word) else [word[at : at + 4] for at in range(max(len(word) - 3, 1))]


def _overlap(old: Set[str], new: Set[str]) -> list[float]:
    shared, dropped, added = len(old & new), len(old - new), len(new - old)
    counts = [count / (count + 2) for count in (shared, dropped, added)]
    return [*counts, shared / max(len(old), 1), shared / max(len(new), 1), bool(dropped and added)]


def _changed_places(words: Words, other: Words, spans: list[tuple[int, int]]) -> list[float]:
    """Where a text was changed, and in what kind of word. A subject tends to come first and a value last."""
    size = max(len(words.ordered), 1)
    places = [spans[0][0], spans[0][1], spans[-1][0], spans[-1][1]] if spans else [size] * 4
    measures = [size / (size + 10), *(place / size for place in places), places[0] == 0, places[-1] == size]
    content = [word for word in words.ordered if word not in STOP_WORDS] or [""]
    measures += [word in other.distinct for word in (content[0], content[len(content) > 1], content[-1])]
    for span in (spans[0], spans[-1]) if spans else [(0, 0)] * 2:
        changed = set(words.ordered[slice(*span)])
        measures += [bool(changed & kind) for kind in (words.numbers, words.identifiers, words.names)]
        measures += [changed <= STOP_WORDS, len(changed) / (len(changed) + 2)]
    return measures
