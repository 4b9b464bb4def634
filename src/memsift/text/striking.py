"""Striking whole sentences out of a text."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

from memsift.text.normalize import HAN, clean, fold
from memsift.text.sentences import sentence_spans

ERASED = "[erased]"
LONGEST_SENTENCE = 3000
_LETTER = rf"[^\W_{HAN}]"
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|[nrt"/\\]))+')


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text, LONGEST_SENTENCE)]


def strike(text: str, is_struck: Callable[[str], bool]) -> str:
    kept, last = [], 0
    for start, end in sentence_spans(text, LONGEST_SENTENCE):
        if is_struck(text[start:end]):
            kept += [text[last:start], ERASED]
            last = end
    return "".join(kept) + text[last:]


def is_struck_out(text: str) -> bool:
    return ERASED in text and not any(map(str.isalnum, text.replace(ERASED, "")))


def readings(text: str) -> Iterator[str]:
    """A text folded as it stands, and again for each layer of JSON's escapes, in which tool output often comes."""
    text = text.replace(ERASED, "|")
    yield fold(text)
    while "\\" in text and text != (text := _ESCAPES.sub(lambda run: clean(json.loads(f'"{run[0]}"')), text)):
        yield fold(text)


def holding(text: str, is_in: Callable[[str], bool]) -> set[str]:
    """The sentences that hold something: alone or, where it runs over their ends, together."""
    found = set(filter(is_in, sentences(text)))
    while is_in(text := strike(text, found.__contains__)):
        found |= _first_run(text, is_in)
    return found - {ERASED}


def _first_run(text: str, is_in: Callable[[str], bool]) -> set[str]:
    spans = sentence_spans(text, LONGEST_SENTENCE)
    spans = spans[: bisect_left(spans, True, key=lambda span: is_in(text[: span[1]])) + 1]
    too_late = bisect_left(spans, True, key=lambda span: not is_in(text[span[0] : spans[-1][1]]))
    return {text[start:end] for start, end in spans[max(too_late - 1, 0) :]}


class Phrase:
    """Words to look for in folded text. Inside a longer word or name (`node-7` in `node-71`) they are a look-alike."""

    def __init__(self, text: str) -> None:
        self.folded = fold(text)
        before = rf"(?<!{_LETTER})(?<!{_LETTER}[-_.])" if re.match(_LETTER, self.folded) else ""
        after = rf"(?![-_.]?{_LETTER})" if re.match(_LETTER, self.folded[-1:]) else ""
        self._whole = re.compile(before + re.escape(self.folded) + after)
        self._in_a_word = re.compile(rf"(?:{_LETTER}[-_.]?){{0,20}}{re.escape(self.folded)}(?:[-_.]?{_LETTER}){{0,20}}")

    def is_in(self, folded: str, *, look_alikes: bool = False) -> bool:
        return self.folded in folded and (look_alikes or self._whole.search(folded) is not None)

    def spans(self, folded: str) -> list[tuple[int, int]]:
        return [found.span() for found in self._whole.finditer(folded)]

    def is_said_in(self, text: str) -> bool:
        return any(map(self.is_in, readings(text)))

    def look_alikes(self, folded: str) -> Iterator[str]:
        if self.folded in folded:
            yield from (found[0] for found in self._in_a_word.finditer(folded) if found[0] != self.folded)
