"""The figures and names in a statement, which a merge must not lose."""

import re

from memsift.text.dates.anchors import without_anchors
from memsift.text.normalize import fold, has_han, nfkc
from memsift.text.words import STOP_WORDS, is_identifier, search_terms, tokens

FULLER_BY = 3
"""How many more terms a wording needs to count as fuller, not merely different."""

_FIGURE = re.compile(
    r"(?P<sign>(?<![\w.])[-−])?(?P<currency>[$€£¥₹₩])?(?<![A-Za-z\d.])(?P<digits>\d+(?:,\d{3})*(?:\.\d+)*)"
)
_NAME = re.compile(r"(?<![.!?:] )(?<!^)(?<![A-Za-z])[A-Z][A-Za-z]+")


def figures(text: str) -> set[tuple[bool, str, str]]:
    """Each number's sign, currency and digits. A date that was added beside "yesterday" is ignored."""
    found = _FIGURE.finditer(nfkc(without_anchors(text)))
    return {(bool(each["sign"]), each["currency"] or "", each["digits"].replace(",", "").lstrip("0")) for each in found}


def has_details_beyond(text: str, other: str) -> bool:
    """Whether `text` has a figure, an identifier or a name that `other` lacks. Names count only within one language."""
    if {digits for _, _, digits in figures(text)} - {digits for _, _, digits in figures(other)}:
        return True
    names = {
        word for word in tokens(without_anchors(text)) if is_identifier(word) and word[0].isalpha() and "'" not in word
    }
    if has_han(text) == has_han(other):
        names |= {name.casefold() for name in _NAME.findall(text)} - STOP_WORDS - {"user"}
    return any(name not in fold(other) for name in names)


def is_fuller(text: str, other: str) -> bool:
    """Whether `text` is the more detailed of two statements that say the same."""
    if has_details_beyond(other, text):
        return False
    ours, theirs = set(search_terms(text)), set(search_terms(other))
    says_more = len(ours) - len(theirs) >= (1 if theirs <= ours else FULLER_BY) and has_han(text) == has_han(other)
    return says_more or has_details_beyond(text, other)


def only_adds(text: str, other: str) -> bool:
    """Whether `text` has all the words of `other`, and more."""
    return set(search_terms(other)) < set(search_terms(text))


def share_a_word(text: str, other: str) -> bool:
    """Whether two statements share a search term. Statements in different languages are assumed to."""
    return has_han(text) != has_han(other) or not set(search_terms(text)).isdisjoint(search_terms(other))
