"""The value that differs between two wordings of a fact, and finding it in other texts."""

import re
from dataclasses import dataclass

from memsift.text.dates import without_anchors
from memsift.text.normalize import HAN, fold, has_han, nfkc
from memsift.text.words import STOP_WORDS, search_terms, stem, tokens

MOST_WORDS = 3
"""If more words than this differ, the fact was reworded, and none of them is taken as its value."""
_LETTER = rf"[^\W_{HAN}]"
_AMOUNT = re.compile(r"(\d+(?:[.:]\d+)*)[a-z]{0,4}")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


@dataclass(frozen=True, slots=True)
class ValueChange:
    old: tuple[str, ...]
    new: tuple[str, ...]
    subject: frozenset[str]
    """The search terms of the words other than the values."""
    is_chinese: bool

    @classmethod
    def between(cls, before: str, after: str) -> "ValueChange":
        old = _values(before, after)
        subject = {*search_terms(f"{before} {after}")} - {*search_terms(" ".join([*old, *_values(after, before)]))}
        return cls(old, _values(after, before), frozenset(subject), has_han(before))

    def is_missed_by(self, text: str) -> bool:
        """Whether the text has the old value and not the new, and may be about the same subject."""
        folded = _THOUSANDS.sub("", fold(without_anchors(text)))
        stale = [value for value in self.old if value in folded and _pattern(value).search(folded)]
        if not stale or (self.new and all(_pattern(value).search(folded) for value in self.new)):
            return False
        is_rare = any(len(value) >= 4 and not value.isalpha() and not value.endswith("00") for value in stale)
        return is_rare or has_han(text) != self.is_chinese or not self.subject.isdisjoint(search_terms(text))

    def applied_to(self, text: str, spelt_as_in: str) -> str | None:
        """The text with the new value, if it is clear which value stands for which."""
        if len(self.old) != len(self.new):
            return None
        changed = text
        for old, new in zip(self.old, self.new, strict=True):
            spelling = _pattern(new).search(nfkc(spelt_as_in))
            changed = _pattern(old).sub((spelling[0] if spelling else new).replace("\\", r"\\"), changed)
        return changed if changed != text and not self.is_missed_by(changed) else None


def _values(text: str, other: str) -> tuple[str, ...]:
    """The values in `text` that `other` lacks: figures and identifiers, or else names, or else a few words."""
    theirs = {stem(word) for word in _words(other)}
    own = list(dict.fromkeys(word for word in _words(text) if stem(word) not in theirs and word not in STOP_WORDS))
    names = {fold(name) for name in re.findall(r"(?<=\S )[A-Z]\w+", text)}
    exact = [word for word in own if not word.replace("'", "").isalpha()] or [word for word in own if word in names]
    return tuple(exact or (own if len(own) <= MOST_WORDS else ()))


def _words(text: str) -> list[str]:
    """The text's tokens, with units stripped from amounts, since "30s" is also written "30 seconds"."""
    words = tokens(_THOUSANDS.sub("", without_anchors(text)))
    return [amount[1] if (amount := _AMOUNT.fullmatch(word)) else word for word in words]


def _pattern(value: str) -> re.Pattern[str]:
    if _AMOUNT.fullmatch(value):
        return re.compile(rf"(?<!{_LETTER})(?<!\d\.){',?'.join(map(re.escape, value))}(?![.,]?\d)")
    edges = ("", "") if has_han(value) else (rf"(?<!{_LETTER})", rf"(?!{_LETTER})")
    return re.compile(re.escape(value).join(edges), re.IGNORECASE)
