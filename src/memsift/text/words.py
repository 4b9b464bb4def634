"""The words of a text, as word search sees them."""

import re
import threading
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

import rjieba
import Stemmer

from memsift.text.normalize import HAN, fold, has_han

_LETTERS = rf"[^\W_{HAN}]+"
# Joined runs (node-07, v2.1.3, a/b.txt) and the C family's suffixes make one token.
_TOKEN = re.compile(rf"(?P<han>[{HAN}]+)|{_LETTERS}(?:[-_./:@']{_LETTERS})*(?:\+\+|#)?")
_PIECE = re.compile(_LETTERS)
_CLITIC = re.compile(r"(?:n't|'(?:s|m|re|ve|ll|d))$")


def word_list(name: str) -> list[list[str]]:
    lines = files(__package__).joinpath(name).read_text("utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


THIRD_PERSON = re.compile(r"(?:he|she|they|it|his|her|their)\b|[他她它]", re.IGNORECASE)
FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine)\b|我(?![们們])", re.IGNORECASE)
STOP_WORDS = frozenset(word for line in word_list("stop_words.txt") for word in line)
_BASE_FORMS = {form: base for base, *forms in word_list("irregular_forms.txt") for form in forms}
_STEMMER = Stemmer.Stemmer("english")
_STEMMER_LOCK = threading.Lock()  # PyStemmer's objects are not thread-safe.


def tokens(text: str) -> list[str]:
    """The folded words of a text, in order, with none dropped or stemmed."""
    found: list[str] = []
    for token in _TOKEN.finditer(fold(text)):
        found += rjieba.cut(token[0]) if token["han"] else [token[0]]
    return found


def search_terms(text: str) -> list[str]:
    """What a text is indexed and searched by: stems, whole identifiers with their pieces, and Chinese words."""
    terms: list[str] = []
    for token in _TOKEN.finditer(fold(text)):
        terms += _chinese_terms(token[0]) if token["han"] else _other_terms(token[0])
    return terms


def word_features(text: str) -> set[str]:
    """A text's words, bigrams and Chinese characters, for a linear classifier. All numbers count as one word."""
    words = ["0" if word.isdigit() else word for word in tokens(text)]
    characters = {character for word in words if has_han(word) for character in word}
    return {*words, *characters, *map(" ".join, pairwise(["^", *words, "$"]))}


def is_identifier(term: str) -> bool:
    """Whether a term is an identifier, such as `node-07`, `k8s` or `c++`, which must match exactly."""
    return term.isascii() and not term.isalpha() and not (term.isdigit() and len(term) < 3)


def is_verb(word: str) -> bool:
    """Whether a word is a verb. Only Chinese verbs and irregular English verbs are recognised."""
    return (
        rjieba.tag(word)[0][1].startswith("v") if has_han(word) else word in _BASE_FORMS.values() or word in _BASE_FORMS
    )


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(_BASE_FORMS.get(word, word)))


def _other_terms(token: str) -> list[str]:
    token = _CLITIC.sub("", token)
    pieces = _PIECE.findall(token)
    if token.endswith(("++", "#")):
        return [token]
    stems = [stem(piece) for piece in pieces if piece not in STOP_WORDS]
    return [token, *stems] if len(pieces) > 1 else stems


def _chinese_terms(run: str) -> list[str]:
    """Words, and the pairs of characters between stop words, which find what the segmenter cut differently."""
    words = rjieba.cut(run)
    terms = [word for word in words if len(word) != 2 and word not in STOP_WORDS]
    for piece in "".join(" " if word in STOP_WORDS else word for word in words).split():
        terms += [piece[start : start + 2] for start in range(len(piece) - 1)]
    return terms
