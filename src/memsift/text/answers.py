"""Replies that answer numbered questions by number, such as "1 weekly 2 B 3 skip"."""

import re
from dataclasses import dataclass

from memsift.text.options import Option, offers
from memsift.text.prose import Prose
from memsift.text.sentences import Span

LONGEST_ANSWERS = 2000

_QUESTION_MARK = re.compile("[?？]")
_LINE_START = r"(?:^[ \t]*|(?<=[:：\]] ))"
_PAUSE = r"(?<![^\s,，;；。])"
_PUNCTUATED = r"[.、):：）](?!\d)\s*"
_ANY_END = rf"(?:{_PUNCTUATED}|\s+|(?=[^\x00-\x7f]))"


@dataclass(frozen=True, slots=True)
class NumberedAnswer:
    span: Span
    question: Span
    section: Span
    """The question with all that follows it, such as its own options."""


def numbered_answers(reply: Prose, before: Prose) -> list[NumberedAnswer]:
    """The reply, cut at the numbers of the questions that it answers."""
    start = max((end for _, end in reply.envelopes[:1]), default=0)
    if len(reply.text) > LONGEST_ANSWERS or not reply.text[start:].lstrip()[:1].isdigit():
        return []
    readings = (_read(reply.text, start, before, offer.options) for offer in offers(before) if offer.numerals)
    found = max(reversed(list(readings)), key=len, default=[])  # Of two that fit alike, the later list is meant.
    return found if len(found) > 1 else []


def _read(text: str, start: int, before: Prose, options: list[Option]) -> list[NumberedAnswer]:
    """The answers, if these options are the questions. At least half must be worded as questions."""
    questions = [_question_in(before, each) for each in options]
    if 2 * sum(map(bool, questions)) <= len(questions):
        return []
    find = _marks_by_line if "\n" in text[start:].strip() else _marks_in_line
    marks = sorted(find(text, start, len(options)).items(), key=lambda each: each[1].start())
    ends = [*(mark.start() for _, mark in marks), len(text)][1:]
    found = []
    for (number, mark), end in zip(marks, ends, strict=True):
        option, span = options[number - 1], (mark.end(), len(text[:end].rstrip()))
        if span[0] < span[1]:
            found.append(NumberedAnswer(span, questions[number - 1] or option.span, option.body[0]))
    return found


def _marks_in_line(text: str, start: int, count: int) -> dict[int, re.Match[str]]:
    """Within one line, numbers count only in their order, since an answer may hold a number too."""
    marks = {}
    for number in range(1, count + 1):
        if mark := re.compile(rf"{_PAUSE}{number}{_ANY_END}").search(text, start):
            marks[number], start = mark, mark.end() + 1
    return marks


def _marks_by_line(text: str, start: int, count: int) -> dict[int, re.Match[str]]:
    """Numbers that open lines, in any order, and those that follow their predecessor on its line."""
    marks: dict[int, re.Match[str]] = {}
    for number in range(1, count + 1):
        # "2.40k" is the second answer, unless another line opens more plainly with a 2.
        ways = [(rf"(?m){_LINE_START}{number}{end}", start) for end in (_PUNCTUATED, r"\.", _ANY_END)]
        ways += [(rf"{_PAUSE}{number}{_PUNCTUATED}", marks[number - 1].end())] if number - 1 in marks else []
        if mark := next(filter(None, (re.compile(way).search(text, at) for way, at in ways)), None):
            marks[number] = mark
    return marks


def _question_in(prose: Prose, option: Option) -> Span | None:
    mark = _QUESTION_MARK.search(prose.text, *option.span)
    return (option.name[0], mark.end()) if mark else None
