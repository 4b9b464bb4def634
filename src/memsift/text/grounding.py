"""Lexical checks that a rewritten text is faithful to its source."""

import re
from collections.abc import Sequence
from itertools import groupby

from memsift.text.dates.anchors import without_anchors
from memsift.text.entities import find_entities
from memsift.text.normalize import fold, has_han, simplify, wording
from memsift.text.words import STOP_WORDS, stem, tokens

# What a writer adds to join statements, or to say whose they are.
_FRAME = frozenset(
    stem(word)
    for word in (
        *("user", "assistant", "prefer", "decide", "problem", "cause", "fix", "prevent", "prevention", "use"),
        *("用户", "使用者", "助手", "偏好", "决定", "问题", "原因", "导致", "修复", "解决", "预防", "使用", "并且"),
        "牠",
    )
)
_NUMERAL = re.compile(
    r"\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twice|\w{3,5}teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
    r"|[一二两三四五六七八九十百千万亿]*[二两三四五六七八九十百千万亿][一二两三四五六七八九十百千万亿]*"
)
NEGATION = re.compile(
    r"\b(?:not|no|never|none|nobody|nothing|neither|nor|without|cannot|instead of|rather than|against|used to"
    r"|(?:avoid|quit|stop|hate|dislike)\w{0,4})\b|n't\b|禁止|避免|讨厌|[不没别勿未无]"
    r"|\b(?:do|does|did|ca|wo|is|are|was|has|have|should)nt\b"
)
# Small words that reverse a statement's meaning, and that word search drops as stop words.
_PIVOT = re.compile(
    r"\b(?:(?:on|up|down)(?= *(?:[,.;!?\n]|$))|off|over|under|above|below|before|after|more|less|only)\b"
    r"|以上|以下|之前|之后"
)
# Words that say how sure a statement is, or that it is about someone else.
_QUALIFIER = re.compile(
    r"\b(?:might|may|maybe|perhaps|probably|could|would|if|unless|sister|brother|mother|father|mum|mom|dad|wife|husband"
    r"|partner|son|daughter|friend|colleague|boss)\b"
    r"|可能|也许|或许|如果|[姐妹哥弟妈爸]|老婆|老公|儿子|女儿|朋友|同事|老板"
)
_CLAUSE_END = re.compile(r"[,;:!?。]|\.(?:\s|$)|\b(?:but|because|so|and)\b")


def content_words(text: str) -> set[str]:
    """The text's stems and Simplified Chinese words, without stop words."""
    return set(in_order(text))


def specifics(text: str) -> set[str]:
    """The text's numbers, identifiers and names, which a faithful rewording neither adds nor alters."""
    text = without_anchors(text)
    names = {word for name in find_entities(text) for word in content_words(name)}
    coded = {word for word in content_words(text) if not word.isalpha()}
    return names | coded | set(map(stem, _NUMERAL.findall(fold(text))))


def absent(words: set[str], text: str) -> set[str]:
    """The words that the text lacks. Chinese words are matched as substrings, since segmenting depends on context."""
    held, folded = content_words(text), fold(text)
    return {word for word in words - held if not (has_han(word) and word in folded)}


def is_quoted(words: str, text: str) -> bool:
    return bool(content_words(words)) and wording(words) in wording(text)


def keeps_language(text: str, source: str) -> bool:
    """Whether Chinese stays Chinese, in the same script. Other translations are caught as new words."""
    simplified = simplify(source)
    converted = any(each not in source and simplify(each) in simplified for each in text if has_han(each))
    return has_han(text) == has_han(source) and not converted


def flips(text: str, source: str) -> bool:
    """Whether the text affirms a word that the source only negates, or the reverse."""
    ours, theirs = _by_polarity(text), _by_polarity(source)
    for our_side, same_side, other_side in zip(ours, theirs, reversed(theirs), strict=True):
        strays = absent(content_words(our_side), same_side)
        if strays - absent(strays, other_side):
            return True
    return False


def adds_little(text: str, source: str) -> bool:
    """Whether the text adds no specifics, and at most one new word in four."""
    words = content_words(text)
    return bool(words) and not absent(specifics(text), source) and len(absent(words, source)) <= len(words) // 4


def keeps_substance(text: str, source: str, *, strictly: bool = False) -> bool:
    """Whether the text keeps the source's specifics and pivots, and two thirds of its words, or all if `strictly`."""
    words = content_words(source)
    is_enough = len(absent(words, text)) <= (0 if strictly else len(words) // 3)
    return is_enough and not absent(specifics(source), text) and _found(_PIVOT, source) <= _found(_PIVOT, text)


def keeps_sense(text: str, source: str) -> bool:
    """Whether the text flips no negation, adds no pivot such as "off", and drops no "might" or "my sister"."""
    keeps_qualifiers = _found(_QUALIFIER, source) <= _found(_QUALIFIER, text)
    return keeps_qualifiers and _found(_PIVOT, text) <= _found(_PIVOT, source) and not flips(text, source)


def keeps_order(text: str, source: str) -> bool:
    """Whether the shared words keep their order. "Go over Rust" has all the words of "Rust over Go"."""
    shared, theirs = content_words(text) & content_words(source), iter(in_order(source))
    return all(word in theirs for word in dict.fromkeys(in_order(text)) if word in shared)


def keeps_apart(text: str, sources: Sequence[str]) -> bool:
    """Whether each source's own words stay together and in order, so that no value moves to another subject."""
    words = [content_words(source) for source in sources]
    own = {word: at for at, held in enumerate(words) for word in held if sum(word in each for each in words) == 1}
    runs = [
        (at, " ".join(run)) for at, run in groupby((word for word in in_order(text) if word in own), own.__getitem__)
    ]
    return len(runs) == len(dict(runs)) and all(keeps_order(run, sources[at]) for at, run in runs)


def in_order(text: str) -> list[str]:
    words = (re.sub(r"n't$|'\w{1,2}$", "", word) for word in tokens(without_anchors(text)))
    return [root for word in words if word and word not in STOP_WORDS and (root := stem(word)) not in _FRAME]


def _found(pattern: re.Pattern[str], text: str) -> set[str]:
    return set(pattern.findall(fold(text)))


def _by_polarity(text: str) -> tuple[str, str]:
    """What is affirmed, and what follows a negation in its clause."""
    halves = [[*NEGATION.split(clause, maxsplit=1), ""] for clause in _CLAUSE_END.split(fold(text))]
    return " ".join(half[0] for half in halves), " ".join(half[1] for half in halves)
