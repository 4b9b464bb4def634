"""Write dates beside relative mentions, so that a stored text still means the same when it is read later."""

import re
from datetime import datetime, timedelta
from itertools import accumulate, pairwise

from .mentions import DateMention, find_dates

_DATE = r"\d{4}(?:-\d\d){0,2}"
_HAN = re.compile(r"[\u4e00-\u9fff]")
_ANCHORS = re.compile(rf"((?: \({_DATE}(?: to {_DATE})?\)|（{_DATE}(?:至{_DATE})?）)+)")


def anchor_dates(text: str, said: datetime) -> str:
    """Add the date after each relative mention that has none yet: "yesterday (2026-03-04)"."""
    # Reading the text without its anchors makes a second pass see exactly what the first saw.
    pieces = _ANCHORS.split(text)
    bare = "".join(pieces[::2])
    anchors = dict(zip(accumulate(map(len, pieces[::2])), pieces[1::2], strict=False))
    for mention in find_dates(bare, said):
        end = mention.span[1]
        if mention.relative and end not in anchors:
            place = end + 2 if bare.startswith(("'s", "’s"), end) else end
            anchors.setdefault(place, _anchor(mention, english=not _HAN.search(bare, *mention.span)))
    cuts = pairwise([0, *sorted(anchors), None])
    return "".join(bare[start:stop] + ("" if stop is None else anchors[stop]) for start, stop in cuts)


def without_anchors(text: str) -> str:
    return _ANCHORS.sub("", text)


def _anchor(mention: DateMention, *, english: bool) -> str:
    label = _label(mention, " to " if english else "至")
    return f" ({label})" if english else f"（{label}）"


def _label(mention: DateMention, link: str) -> str:
    first, last = mention.start.date(), mention.end.date() - timedelta(1)
    if first.day == mention.end.day == 1 and first.year == last.year:
        if (first.month, last.month) == (1, 12):
            return f"{first:%Y}"
        if first.month == last.month:
            return f"{first:%Y-%m}"
    return f"{first}" if first == last else f"{first}{link}{last}"
