"""The types of a language's date rules. Every repeat in a pattern is bounded, which keeps matching linear."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from .readers import ParsedDate

Vocabulary = Mapping[str, Mapping[str, int]]  # group name -> word -> value

FULL_YEAR = r"(?:1[5-9]|2[01])\d\d"


def regex(pattern: str) -> re.Pattern[str]:
    # ASCII, so that \b holds between a Chinese character and a Latin letter or digit.
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


def numbered(words: str, first: int = 1, step: int = 1) -> dict[str, int]:
    """Give values to comma-separated entries in order; synonyms are joined by "|"."""
    return {word: first + step * i for i, entry in enumerate(words.split(", ")) for word in entry.split("|")}


def any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


def groups(vocabulary: Vocabulary) -> dict[str, str]:
    """For each table, a named group that matches its words."""
    return {name: f"(?P<{name}>{any_of(words)})" for name, words in vocabulary.items()}


class Rule:
    """A pattern and its reader. `unless` and `needs` are patterns for the words just before a match.

    A match without what it `needs` counts only as one end of a range.
    """

    def __init__(self, pattern: str, reader: Callable[..., ParsedDate], *, unless: str = "", needs: str = "") -> None:
        self.pattern = regex(pattern)
        self.reader = reader
        self.unless = regex(rf"(?:{unless})\Z") if unless else None
        self.needs = regex(rf"(?:{needs})\Z") if needs else None


@dataclass(frozen=True, slots=True)
class Language:
    cue: re.Pattern[str]  # matches any lower-cased text that a rule could match, so most texts skip the rules
    rules: tuple[Rule, ...]
    vocabulary: Vocabulary
    number: Callable[[str], int]  # parses numbers that the vocabulary lacks

    def read(self, rule: Rule, match: re.Match[str], today: date) -> ParsedDate:
        fields = {name: self._value(name, word.lower()) for name, word in match.groupdict().items() if word}
        return rule.reader(today, **fields)

    def _value(self, group: str, word: str) -> int:
        table = self.vocabulary.get(group.removeprefix("to_"), {})
        return table[word] if word in table else self.number(word)
