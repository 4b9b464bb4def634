"""Turning the tagger's per-token probabilities into spans of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from memsift.models.extractor import Classification
from memsift.models.manifest import MANIFEST
from memsift.models.tagger import KEPT, PASSING, TokenLabels, Voice
from memsift.models.transformer import Floats
from memsift.retain.extract.labels import kept_label
from memsift.text.prose import Prose
from memsift.text.sentences import Span

# The cost, in log odds, of a span boundary at a pause, at a space, between Chinese characters, and inside a word.
AT_PAUSE, AT_SPACE, IN_RUN, IN_WORD = 0.3, 2.5, 4.0, 100.0
BEGINS_SENTENCE, BEGINS_EARLIER, BEGINS_CLAUSE = 0.25, 0.5, 0.75
OTHER_LIFETIME = 0.5  # A difference in the probability of being short-lived.
GOES_ON = 0.3  # The minimum probability for a clause that continues a claim.
GOVERNED = 48  # In characters.
# In tokens.
NEAR, SCRAP = 2, 5
REST_BEFORE, REST_AFTER, LONGEST_REST = 4, 8, 24
TYPED = 200  # A longer message is mostly pasted.
SHORTEST_CLAUSE, FULL_CLAUSE = 4, 10  # In tokens. A few likely words count for less than a likely sentence.
SURE_OF_PASTE = 0.9
CLAIMED = (*KEPT, "retract")

_PAUSE = re.compile(r"[,.;:!?]\s|[，。；：！？\n]|\s[-–—]\s|[^\x00-\x7f] [^\x00-\x7f]")
_CODE_OR_PAUSE = re.compile(rf"`[^`\n]{{1,200}}`|{_PAUSE.pattern}")
_LATIN = re.compile(r"[0-9A-Za-z\u00c0-\u052f'’_./@-]{2}")
_GOVERNING = re.compile(
    r"(?:\b(?:not|never|dont|cant|\w+n['’]t) (?:\w+ |(?:\w+ )?(?:want|like|need|think|have) (?:\w+ )?(?:to|that) )?"
    r"|(?<=\w )no "
    r"|[不没沒别別勿][^\s，。,]{0,2}|(?<![^\s(（])-|[$€£¥]|\d+ (?=[^\x00-\x7f]))$",
    re.IGNORECASE,
)
_OPENS_CLAUSE = re.compile(
    r"(?:\b(?:and|but|so|or|then|also|because|since|if|when|which|what|how|why|where|can|could|should|would"
    r"|is|are|do|does|i|im|we|you|it|its|please|pls|btw|just|now|anyway|any|make|give|need)\b|[(+])",
    re.IGNORECASE,
)
_CONJUNCTION = re.compile(r"(?:and|but|so) (?=\w)")
_LOOSE = " \t\n,，、;；:：—–*"


@dataclass(frozen=True, slots=True)
class ClaimSpan:
    span: Span
    rows: slice
    """The indexes of the claim's tokens."""
    label: str
    confidence: float
    classification: Classification


def claims(tags: TokenLabels, prose: Prose, voice: Voice) -> list[ClaimSpan]:
    """The claims worth keeping in a person's message, one per statement."""
    least = MANIFEST.keep["paste" if voice == "user" and _is_mostly_pasted(tags, prose) else voice]
    return spans_of(tags, prose, CLAIMED, least, split=True)


def claims_within(tags: TokenLabels, prose: Prose, answers: Sequence[Span]) -> Iterator[ClaimSpan]:
    """The claims in each of several answers. None runs on into the next answer or its number."""
    for start, end in answers:
        own = replace(tags, labels=tags.labels * tags.tokens.inside([(start, end)])[:, None])
        for claim in spans_of(own, prose, CLAIMED, MANIFEST.keep["user"], split=True):
            yield replace(claim, span=(max(claim.span[0], start), min(claim.span[1], end)))


def _is_mostly_pasted(tags: TokenLabels, prose: Prose) -> bool:
    """Whether the message is longer than people type, or its first line introduces someone else's text."""
    if len(prose.lines) < 2 or len(tags.tokens) > TYPED:
        return len(tags.tokens) > TYPED
    opening = tags.share(("paste",))[tags.tokens.within((prose.lines[0].start, prose.lines[0].end))]
    return bool(len(opening)) and float(opening.mean()) >= SURE_OF_PASTE


def spans_of(
    tags: TokenLabels, prose: Prose, labels: Sequence[str], least: float, *, split: bool = False
) -> list[ClaimSpan]:
    """The spans in which the summed probability of these labels is at least `least`."""
    shares = _shares(tags, prose, labels)
    if not len(shares) or shares.max() < least:
        return []
    costs, found = _costs(tags, prose.text), []
    runs = _runs(_log_odds(shares, least), costs)
    if split:
        runs = _completed(runs, shares, tags, prose)
        runs = _rejoined(
            [
                rows
                for run in _to_pauses(runs, costs, tags, prose.text)
                for rows in _statements(run, tags, costs, prose.text)
            ],
            tags,
            prose.text,
        )
    for rows in runs:
        whole = Classification.of(tags, rows)
        label, likely = whole.likeliest(labels), shares[rows][shares[rows] >= least]
        if not len(likely):
            continue
        confidence = float(likely.mean())
        start, end = whole_words(
            prose.text, (int(tags.tokens.starts[rows.start]), int(tags.tokens.ends[rows.stop - 1]))
        )
        start = joint.end() if split and (joint := _CONJUNCTION.match(prose.text, start, end)) else start
        if any(map(str.isalnum, prose.text[start:end])):
            span = start, end + prose.text.startswith((".", "。"), end)
            found.append(ClaimSpan(span, rows, kept_label(whole) if label in KEPT else label, confidence, whole))
    return found


def likeliest_clauses(tags: TokenLabels, prose: Prose, label: str, least: float) -> ClaimSpan | None:
    """The sentence most likely to have this label, trimmed of unlikely clauses at its ends."""
    shares, best = _shares(tags, prose, (label,)), None
    for sentence in prose.sentences() if len(shares) and shares.max() >= least else ():
        clauses = [(span, own) for span in _clauses(prose.text, sentence) if len(own := tags.tokens.within(span))]
        means = [shares[own].mean() for _, own in clauses]
        likely = [each for each, mean in zip(clauses, means, strict=True) if mean >= max(least * 0.8, max(means) / 2)]
        if likely:
            rows = slice(likely[0][1][0], likely[-1][1][-1] + 1)
            confidence, size = float(shares[rows].mean()), rows.stop - rows.start
            worth = confidence * min(size, FULL_CLAUSE)
            if confidence >= least and size >= SHORTEST_CLAUSE and (best is None or worth > best[0]):
                span = whole_words(prose.text, (likely[0][0][0], likely[-1][0][1]))
                best = worth, ClaimSpan(span, rows, label, confidence, Classification.of(tags, rows))
    return best[1] if best else None


def _shares(tags: TokenLabels, prose: Prose, labels: Sequence[str]) -> Floats:
    """For each token, the probability of these labels.

    List items get at least the probability of the line that introduces them. Text added by a gateway gets zero.
    """
    shares, lead = tags.share(labels), 0.0
    for line in prose.lines if labels == CLAIMED else ():
        if not len(rows := tags.tokens.within((line.start, line.end))):
            continue
        if line.marker and lead:
            # From one token earlier, to include the colon.
            shares[rows[0] - 1 : rows[-1] + 1] = np.maximum(shares[rows[0] - 1 : rows[-1] + 1], lead)
        elif not line.marker:
            lead = float(shares[rows].mean()) if prose.text.endswith((":", "："), 0, line.end) else 0
    for envelope in prose.envelopes:
        shares[tags.tokens.within(envelope)] = 0
    return shares


def _clauses(text: str, sentence: Span) -> Iterator[Span]:
    found = (each for each in _CODE_OR_PAUSE.finditer(text, *sentence) if not each[0].startswith("`"))
    pauses = [(pause.start() + 1, pause.end() - pause[0][-1].isalpha()) for pause in found]
    edges = [sentence[0], *(edge for pause in pauses for edge in pause), sentence[1]]
    return ((start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end)


def whole_words(text: str, span: Span) -> Span:
    """Trim loose punctuation from a span, and extend it over any word, number or code that it cuts into.

    A negation, a sign or a number just before the span is always included, whatever the model says.
    """
    start, end = span
    while start and text[start].isalnum() and _LATIN.fullmatch(text, start - 1, start + 1):
        start -= 1
    while _LATIN.fullmatch(text, end - 1, end + 1) and any(map(str.isalnum, text[end : end + 2])):
        end += 1
    words = text[start:end]
    start, end = start + len(words) - len(words.lstrip(_LOOSE + "。?？!！)）")), start + len(words.rstrip(_LOOSE))
    for opening, closing in ("``", "()", "（）", "“”", "「」", '""'):
        words = text[start:end]
        is_uneven = words.count(opening) % 2 if opening == closing else words.count(opening) != words.count(closing)
        if is_uneven and text[start - 1 : start] == opening:
            start -= 1
        elif is_uneven and (at := text.find(closing, end, end + 40)) >= 0 and "\n" not in text[end:at]:
            end = at + 1
    governing = _GOVERNING.search(text, max(start - GOVERNED, 0), start)
    return governing.start() if governing else start, max(start, end)


def _log_odds(chances: Floats, against: float) -> Floats:
    chances = np.clip(chances, 0.01, 0.99)
    return np.asarray(np.log(chances / (1 - chances) * (1 - against) / against), np.float32)


def _costs(tags: TokenLabels, text: str) -> list[float]:
    """The cost of a span boundary before each token."""
    costs = [0.0]
    for start, end, opens in zip(tags.tokens.starts[1:], tags.tokens.ends[1:], tags.tokens.opens_line[1:], strict=True):
        is_stop = not any(map(str.isalnum, text[start:end])) and _PAUSE.search(text, start, end + 1)
        if opens or is_stop or _PAUSE.search(text, max(start - 2, 0), start + 1):
            costs.append(AT_PAUSE)
        elif _LATIN.fullmatch(text, start - 1, start + 1):
            costs.append(IN_WORD)
        else:
            costs.append(AT_SPACE if text[start - 1] == " " else IN_RUN)
    return costs


def _runs(gains: Floats, costs: list[float]) -> list[slice]:
    """The spans with the highest total gain, less the cost of their boundaries: Viterbi's algorithm with two states."""
    outside, inside = (0.0, tuple[int, ...]()), (-np.inf, tuple[int, ...]())
    for row, (gain, cost) in enumerate(zip(gains.tolist(), costs, strict=True)):
        left, entered = (inside[0] - cost, (*inside[1], row)), (outside[0] - cost, (*outside[1], row))
        outside, best = max(outside, left), max(inside, entered)
        inside = best[0] + gain, best[1]
    edges = max(outside, (inside[0], (*inside[1], len(costs))))[1]
    return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


def _completed(runs: list[slice], shares: Floats, tags: TokenLabels, prose: Prose) -> list[slice]:
    """Extend each run, within its sentence, back to where its statement begins and on over the clauses that finish it.

    Often only the most telling part of a long statement passes the threshold.
    """
    completed: list[slice] = []
    sentences = prose.sentences()
    for run in runs:
        start, stop = run.start, run.stop
        for sentence in (each for each in sentences if each[0] < tags.tokens.ends[stop - 1]):
            if not len(rows := tags.tokens.within(sentence)) or rows[-1] < run.start:
                continue
            if rows[0] < start and tags.begins[start : start + NEAR].max() < BEGINS_SENTENCE:
                first = max(rows[0], start - LONGEST_REST)
                begins = first + np.flatnonzero(tags.begins[first:start] >= BEGINS_EARLIER)
                start = begins[-1] if len(begins) else first if first == rows[0] else start
            for clause in map(tags.tokens.within, _clauses(prose.text, sentence)):
                if len(rest := clause[clause >= stop]):
                    if rest[0] > stop + NEAR or shares[rest].mean() < GOES_ON or tags.begins[rest[0]] >= BEGINS_EARLIER:
                        break
                    stop = rest[-1] + 1
        if completed and start < completed[-1].stop:
            start, stop = min(start, (last := completed.pop()).start), max(stop, last.stop)
        completed.append(slice(int(start), int(stop)))
    return completed


def _to_pauses(runs: list[slice], costs: list[float], tags: TokenLabels, text: str) -> list[slice]:
    """Extend each run to nearby clause boundaries, since a truncated statement may mean something else.

    Preceding words that are set off by a space are left out, since they are nearly always filler.
    """
    pauses = [0, *(row for row, cost in enumerate(costs) if cost == AT_PAUSE), len(costs)]
    widened: list[slice] = []
    for run in runs:
        before, after = max(row for row in pauses if row <= run.start), min(row for row in pauses if row >= run.stop)
        start = before if run.start - before <= REST_BEFORE and costs[run.start] > AT_SPACE else run.start
        stop = after if after - run.stop <= REST_AFTER else _end_of_phrase(run.stop, after, tags, text)
        if widened and start < widened[-1].stop:
            start = widened.pop().start
        widened.append(slice(start, stop))
    return widened


def _end_of_phrase(stop: int, pause: int, tags: TokenLabels, text: str) -> int:
    """Where an English run that stops in the middle of a long clause should end: before the next clause begins."""
    if not text[tags.tokens.starts[stop - 1] : tags.tokens.ends[stop]].isascii():
        return stop
    rows = range(stop, min(pause, stop + LONGEST_REST))
    opens = (row for row in rows if _OPENS_CLAUSE.match(text, tags.tokens.starts[row]))
    return next(opens, pause if rows.stop == pause else stop)


def _statements(run: slice, tags: TokenLabels, costs: list[float], text: str) -> Iterator[slice]:
    """Split a run where a new statement clearly begins, or a clause has another lifetime.

    A list stays with the words that introduce it.
    """
    cuts, in_list, passing = [run.start], False, tags.share(PASSING)
    for row in range(run.start + 1, run.stop - 1):
        start, opens_line = tags.tokens.starts[row], bool(tags.tokens.opens_line[row])
        in_list |= opens_line and text[tags.tokens.ends[row - 1] - 1] in ":："
        opens_sentence = opens_line or text[max(start - 2, 0) : start].rstrip().endswith((".", "。", "!", "！"))
        is_sure = tags.begins[row] >= (BEGINS_SENTENCE if opens_sentence else BEGINS_CLAUSE) and costs[row] < IN_WORD
        if costs[row] == AT_PAUSE and text[start].isalnum():
            clause_ends = next((each for each in range(row + 1, run.stop) if costs[each] == AT_PAUSE), run.stop)
            is_sure |= abs(passing[cuts[-1] : row].mean() - passing[row:clause_ends].mean()) >= OTHER_LIFETIME
        if is_sure and row - cuts[-1] > 1 and not in_list:
            cuts.append(row)
    return (slice(*pair) for pair in pairwise([*cuts, run.stop]))


def _rejoined(pieces: list[slice], tags: TokenLabels, text: str) -> list[slice]:
    """Join neighbouring spans on one line if either is very short, or if the second only continues the first."""
    joined = pieces[:1]
    for piece in pieces[1:]:
        last = joined[-1]
        first, second = Classification.of(tags, last), Classification.of(tags, piece)
        is_near = piece.start - last.stop <= NEAR and not tags.tokens.opens_line[last.stop : piece.start + 1].any()
        is_ended = text[: tags.tokens.starts[piece.start]].rstrip().endswith((".", "。"))
        is_scrap = min(last.stop - last.start, piece.stop - piece.start) < SCRAP and not is_ended
        goes_on = second.elliptical >= MANIFEST.elliptical or tags.begins[piece.start] < BEGINS_SENTENCE
        is_alike = (kept_label(first) in PASSING) == (kept_label(second) in PASSING)
        # Short answers to several questions each need a subject of their own.
        stands = first.elliptical < MANIFEST.elliptical or tags.begins[piece.start] < BEGINS_SENTENCE
        if is_near and is_alike and stands and (is_scrap or goes_on or first.likeliest(CLAIMED) == "retract"):
            joined[-1] = slice(last.start, piece.stop)
        else:
            joined.append(piece)
    return joined
