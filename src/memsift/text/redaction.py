"""Redacting whole sentences from a text."""

import html
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

import rjieba

from memsift.text.normalize import HAN, clean, fold, has_han
from memsift.text.sentences import sentence_spans

ERASED = "[erased]"
LONGEST_SENTENCE = 3000
_LETTER = rf"[^\W_{HAN}]"
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|[nrt"/\\]))+')
_BREAK = re.compile(r"</?(?:br|p|div|li|td|th)\b[^<>]{0,200}>|\n[ \t]*(?:[>#]+|//)")
_UNSEEN = re.compile(
    rf"""
      </?[A-Za-z][^<>]{{0,200}}> | \]\([^)\s]{{0,500}}\) | \x1b\[[\d;]{{0,20}}m  # tags, a link's target, colours
    | [\[\]*`~\u00ad\u200b-\u200f\u2060\ufeff] | (?<!\w)_+ | (?<!_)_++(?!\w)
    | (?<=[a-z])-\r?\n(?=[a-z]) | (?<=[{HAN}])[ \t]?\r?\n[ \t>]{{0,8}}(?=[{HAN}])  # a word that was wrapped
    """,
    re.VERBOSE,
)
_AFTER_NAME = "vpdcurfmqy"  # Parts of speech: verbs, prepositions, adverbs, particles and the like.


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text, LONGEST_SENTENCE)]


def redact(text: str, is_unwanted: Callable[[str], bool]) -> str:
    kept, last = [], 0
    for start, end in sentence_spans(text, LONGEST_SENTENCE):
        if is_unwanted(text[start:end]):
            kept += [text[last:start], ERASED]
            last = end
    return "".join(kept) + text[last:]


def is_redacted(text: str) -> bool:
    return ERASED in text and not any(map(str.isalnum, text.replace(ERASED, "")))


def readings(text: str) -> Iterator[str]:
    """A text's normalised forms: as is, after each layer of JSON unescaping, and without markup."""
    text = text.replace(ERASED, "|")
    yield fold(text)
    while "\\" in text and text != (text := _ESCAPES.sub(lambda run: clean(json.loads(f'"{run[0]}"')), text)):
        yield fold(text)
    if (seen := as_seen(text)) != text:
        yield fold(seen)


def as_seen(text: str) -> str:
    """The text as a reader sees it: without Markdown, HTML or line wrapping."""
    return html.unescape(_UNSEEN.sub("", _BREAK.sub("\n", text)))


def holding(text: str, is_in: Callable[[str], bool]) -> set[str]:
    """The sentences for which `is_in` is true: singly, or together where a match spans several."""
    found = set(filter(is_in, sentences(text)))
    while is_in(text := redact(text, found.__contains__)) and (more := _first_run(text, is_in) - found):
        found |= more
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
        self.is_chinese_name = len(self.folded) in (2, 3) and has_han(self.folded) and _tags(self.folded) == ["nr"]

    def is_in(self, folded: str, *, look_alikes: bool = False) -> bool:
        return self.folded in folded and (look_alikes or any(self.spans(folded)))

    def spans(self, folded: str) -> Iterator[tuple[int, int]]:
        return (each.span() for each in self._whole.finditer(folded) if not self.longer_name(folded, each.start()))

    def is_said_in(self, text: str) -> bool:
        return any(map(self.is_in, readings(text)))

    def longer_name(self, folded: str, start: int) -> str:
        """The longer word that a Chinese name at `start` is part of, if any: 王明华 or 王明天 for 王明."""
        end = start + len(self.folded)
        if not (self.is_chinese_name and has_han(following := folded[end : end + 1])):
            return ""
        # The segmenter guesses badly at names, so it is asked only whether the next character is a word, or starts one.
        is_loose = (
            rjieba.cut(folded[end : end + 4], False)[0] == following and _tags(following)[0][0] not in _AFTER_NAME
        )
        return self.folded + following if is_loose or _tags(folded[end - 1 : end + 1]) == ["t"] else ""


def _tags(words: str) -> list[str]:
    return [tag[:2] for _, tag in rjieba.tag(words)]
