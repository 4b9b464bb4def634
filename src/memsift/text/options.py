"""Numbered and listed alternatives, and the words by which a reply picks one."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from memsift.text.markdown import Line, cells
from memsift.text.normalize import simplify
from memsift.text.prose import Prose
from memsift.text.sentences import Span
from memsift.text.words import search_terms

LAST, MIDDLE = -1, -2
LONGEST_REPLY, MOST_LINES = 300, 200
_DIGITS, _LETTERS = "123456789", "abcdef"
_NUMERALS = (_DIGITS, _LETTERS, "一二三四五六七八九", "①②③④⑤⑥", "甲乙丙丁")
_ORDINALS = {
    1: r"\b(?:first|former|top)\b|前者|前面|前一|头一|上面",
    2: r"\b(?:second|two)\b",
    3: r"\b(?:third|three)\b",
    4: r"\b(?:fourth|four)\b",
    LAST: r"\b(?:last|latter|final|bottom)\b|后者|最后|后面|后一|下面",
    MIDDLE: r"\bmiddle\b|中间",
}
_PICKED = re.compile(
    r"(?<![a-z\d.'])(?:([1-9])(?:st|nd|rd|th)?|([b-f]|a(?! [a-z]{3})))(?![a-z\d'])"
    r"|(?:第|方案|选项?|^)([一二三四五六])(?![下直定律般起样])|([①-⑥甲乙丙丁])"
)
_MARK = re.compile(
    r"(?:(?i:option|plan|approach)|方案|选项|選項)\s?([A-F1-9一二三四五六])(?![A-Za-z\d])"
    r"|(?<![A-Za-z\d.])([12]\d|[A-F1-9]|[a-f](?=\)))(?:[)）、：]|[.:](?!\w{2}))|([①-⑥])"
)
_NAME = re.compile(
    r"(?:[\s|*#:：.、)）—–-]|[①-⑥]|(?:[12]\d|[A-F1-9])(?=[*\s]*\||[.)、]\D))*+"
    r"((?:(?![.,:][ *]| [—–-] | \()[^|*，。：；（\n])+)"
)
_ADVICE = re.compile(
    r"recommend|suggest|\bI(?:['’]d| would)\b|\bI lean|\bmy (?:pick|vote|choice|advice|preference)|best (?:fit|bet)"
    r"|推荐|建议|倾向|偏向|首选|首推|我会|我选|[更最]适合",
    re.IGNORECASE,
)
_OR = re.compile(r",? or |，?(?:[还還]是|或者|也可以)")
_ADVICE_REACH = 24
_NUMBERED = re.compile(r"(?<![\w.])([1-9])[.、):：）]?\s*$")


@dataclass(frozen=True, slots=True)
class Option:
    span: Span
    name: Span
    """The option's first words, up to where its description starts."""
    body: tuple[Span, ...]
    """Everything that is said of the option: its section, row or column."""


@dataclass(frozen=True, slots=True)
class Offer:
    """A list that a reply could pick from by number. It may equally be steps or advice."""

    options: list[Option]
    numerals: str = ""
    """The series of numbers or letters that marks the options, if any."""

    def at(self, ordinal: int | None) -> Option | None:
        count = len(self.options)
        number = {LAST: count, MIDDLE: (count + 1) // 2 * (count % 2)}.get(ordinal or 0, ordinal or 0)
        return self.options[number - 1] if 0 < number <= count else None


def ordinal_in(reply: str) -> int | None:
    """The position that "the second", "B" or "最后那个" names. `LAST` and `MIDDLE` depend on the list."""
    found = _ordinals(reply)
    is_numbered = len(found) > 1 and re.fullmatch(r"[1-9][.、)）]\s*", reply[: found[1][0][0]])  # As in "4. C".
    return found[bool(is_numbered)][1] if found else None


def counted_to(reply: str, before: Prose, within: Span | None = None) -> list[Option]:
    """The options that "the second" or "B" may mean, the likeliest first."""
    start, end = within or (-1, len(before.text))
    found = [each for each in offers(before) if start < each.options[0].span[0] < end and each.at(ordinal_in(reply))]
    if re.search(r"(?<![A-Za-z])[A-Fb-f](?![A-Za-z])", reply):
        found = [each for each in found if each.numerals == _LETTERS] or found
    found.sort(key=lambda each: (not recommended(before, each), not each.numerals))
    return [option for each in found if (option := each.at(ordinal_in(reply)))]


def one_side(reply: str, text: str, span: Span) -> Span | None:
    """The side of a "this or that" span that "the former" or "the latter" refers to."""
    joints = list(_OR.finditer(text, *span))
    if len(joints) != 1:
        return None
    first, last = (span[0], joints[0].start()), (joints[0].end(), span[1])
    return {1: first, 2: last, LAST: last}.get(ordinal_in(reply) or 0)


def picks(reply: Prose, before: Prose) -> list[Span]:
    """The spans of a reply that pick an offered option by number or position."""
    found = _ordinals(reply.text[:LONGEST_REPLY])
    offered = offers(before) if found else []
    return [span for span, place in found if any(offer.at(place) for offer in offered)]


def _ordinals(reply: str) -> list[tuple[Span, int]]:
    words = simplify(reply).lower()
    found = [(match.span(), place) for place, pattern in _ORDINALS.items() for match in re.finditer(pattern, words)]
    return sorted(found + [(match.span(), _numeral(match)[1]) for match in _PICKED.finditer(words)])


def question_number(text: str, start: int) -> int | None:
    """The number that is written just before an answer, or at its start."""
    found = _NUMBERED.search(text[max(start - 6, 0) : start]) or re.match(r"([1-9])[.、)）]", text[start : start + 2])
    return int(found[1]) if found else None


def offers(prose: Prose) -> list[Offer]:
    """The lists in a message, in order: numbered spans, list items, headings, and a table's rows and columns."""
    text, lines = prose.text, prose.lines[:MOST_LINES]
    found = [Offer(_options(text, lines, group), numerals) for numerals, group in _marked(text, lines)]
    counted = {tuple(each.span[1] for each in offer.options) for offer in found}
    unmarked = (group for group in _groups(text, lines) if tuple(end for _, end in group) not in counted)
    found += [Offer(_options(text, lines, group)) for group in unmarked]
    found += [Offer(_columns(text, lines[at:])) for at, line in enumerate(lines) if line.kind == "header"]
    return sorted((offer for offer in found if len(offer.options) > 1), key=lambda offer: offer.options[0].span)


def recommended(prose: Prose, offer: Offer) -> Option | None:
    """The option that a sentence of advice is inside, names first, or refers to by number."""
    for start, end in prose.sentences():
        if not (advice := _ADVICE.search(sentence := simplify(prose.text[start:end]))):
            continue
        inside = [each for each in offer.options if each.name[1] <= start + advice.start() < each.span[1]]
        terms = search_terms(sentence[advice.start() :]) + search_terms(sentence[: advice.start()])
        names = [set(search_terms(prose.text[slice(*each.name)])) for each in offer.options]
        own = [name.difference(*names[:at], *names[at + 1 :]) for at, name in enumerate(names)]
        named = (each for term in terms for each, name in zip(offer.options, own, strict=True) if term in name)
        is_after = offer.numerals and start > offer.options[0].span[0]
        counted = offer.at(ordinal_in(sentence[advice.start() : advice.end() + _ADVICE_REACH])) if is_after else None
        if found := (inside[0] if len(inside) == 1 else counted or next(named, None)):
            return found
    return None


def _numeral(match: re.Match[str]) -> tuple[str, int]:
    """The series that a matched numeral belongs to, and its position in that series."""
    numeral = match[match.lastindex or 0].lower()
    if numeral.isdecimal():
        return _DIGITS, int(numeral)
    return next((each, each.index(numeral) + 1) for each in _NUMERALS if numeral in each)


def _options(text: str, lines: Sequence[Line], spans: list[Span]) -> list[Option]:
    """Build options from their spans. The last one's body gets as many lines as the others have."""
    starts = [line.start for line in lines]
    height = min((bisect_left(starts, b[0]) - bisect_left(starts, a[0]) for a, b in pairwise(spans)), default=1)
    last = lines[min(bisect_left(starts, spans[-1][1]) + max(height, 1) - 1, len(lines)) - 1].end
    ends = [*(start for start, _ in spans[1:]), max(last, spans[-1][1])]
    return [Option(span, _name(text, span), ((span[0], end),)) for span, end in zip(spans, ends, strict=True)]


def _columns(text: str, lines: Sequence[Line]) -> list[Option]:
    rows = [cells(text, line) for line in (lines[0], *takewhile(lambda line: line.kind == "row", lines[1:]))]
    return [Option(column[0], _name(text, column[0]), column) for column in zip(*rows, strict=False)][1:]


def _name(text: str, span: Span) -> Span:
    found = _NAME.match(text, *span)
    return found.span(1) if found else span


def _marked(text: str, lines: Sequence[Line]) -> list[tuple[str, list[Span]]]:
    """Each sequence of spans that are numbered 1, 2, 3 or the like, with its numerals."""
    runs: list[tuple[str, list[Span]]] = []
    for line in lines:
        marks = list(_MARK.finditer(text, line.start, line.end))
        ends = [*(each.start() for each in marks[1:]), line.end]
        found = [((mark.end(), end), *_numeral(mark)) for mark, end in zip(marks, ends, strict=False)]
        if line.marker[:1].isdigit():
            found.insert(0, ((line.start, line.end), _DIGITS, int(line.marker.rstrip(".)、）"))))
        for span, numerals, number in found:
            runs += [(numerals, [])] if number == 1 else []
            next((run for its, run in reversed(runs) if (its, len(run)) == (numerals, number - 1)), []).append(span)
    return runs


def _groups(text: str, lines: Sequence[Line]) -> Iterator[list[Span]]:
    runs: dict[tuple[str, int], list[Span]] = defaultdict(list)
    for line in lines:
        # A list or a table ends at the first line that is no part of it. Headings run on through their sections.
        for ended in [key for key in runs if key[0] != "heading" and (key[0] != line.kind or key[1] > line.level)]:
            yield runs.pop(ended)
        if line.marker or line.kind in ("row", "heading"):
            runs[line.kind, line.level].append((line.start, line.end))
        elif line.kind == "paragraph" and text.startswith("**", line.start):
            runs["heading", 0].append((line.start, line.end))
    yield from runs.values()
