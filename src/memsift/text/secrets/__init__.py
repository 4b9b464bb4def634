"""Find and mask passwords, codes, keys and tokens in English and Chinese text.

`formats`, `published` and `columns` find secrets by their syntax, such as a prefixed token, the password in a URL or a
table's column. `prose` follows a cue word from `cues` to a value. `classifier` then judges those values, and every
other one that could be a secret, in their context. `repeats` finds their other occurrences. Every step takes linear
time.
"""

from collections.abc import Iterable, Sequence

from memsift.text.normalize import digest
from memsift.text.secrets.classifier import candidates, probabilities
from memsift.text.secrets.columns import column_spans
from memsift.text.secrets.cues import fold, kind_of_name
from memsift.text.secrets.formats import formatted_spans
from memsift.text.secrets.prose import answer_spans, cued_spans, is_request
from memsift.text.secrets.published import published_spans
from memsift.text.secrets.repeats import Known, is_distinctive
from memsift.text.secrets.spans import MASK, Span, merge, overlaps
from memsift.text.secrets.values import Shape, shape_of

__all__ = ["MASK", "Known", "find_secrets", "is_distinctive", "is_secret_name", "mask_name", "mask_secrets"]

LIKELY, LIKELY_IF_ANNOUNCED, LIKELY_IF_NUMBER = 0.55, 0.1, 0.75
# A mask can bring a cue within reach of another value, so masking repeats until it settles. The cap keeps it linear.
_MAX_PASSES = 4


def find_secrets(text: str, earlier: Sequence[str] = ()) -> list[str]:
    """Return the secret values in the text, in order and without repeats. `earlier` has the turns before it."""
    return _values(text, _secret_spans(text, earlier))


def mask_secrets(text: str, known: Known | None = None, earlier: Sequence[str] = ()) -> str:
    """Mask the secrets in the text, their other occurrences, and the `known` values found elsewhere."""
    for _ in range(_MAX_PASSES):
        spans = _secret_spans(text, earlier)
        spans = merge([*spans, *Known(_values(text, spans)).spans(text), *(known.spans(text) if known else ())])
        if not spans:
            break
        text, earlier = _replaced(text, spans), ()
    return text


def mask_name(name: str) -> str:
    """Mask secrets in an id or a tag, where randomness alone proves nothing. It is deterministic, so ids match."""
    folded = fold(name)
    cued = (span for span in cued_spans(folded, []) if "=" in name and shape_of(name[slice(*span)]) >= Shape.MIXED)
    spans = merge([*formatted_spans(folded), *published_spans(folded), *cued])
    return _replaced(name, spans) + f"-{digest(name)[:12]}" if spans else name


def is_secret_name(name: str) -> bool:
    """Tell whether a field of this name holds a secret: `dbPassword` does and `password_policy` does not."""
    kind = kind_of_name(fold(name))
    return kind is not None and kind.is_field


def proposals(text: str, earlier: Sequence[str]) -> tuple[list[Span], dict[Span, bool]]:
    """The certain secrets in folded text, and the values to classify, each with whether a cue announces it."""
    exact = merge([*formatted_spans(text), *published_spans(text), *column_spans(text)])
    announced = merge(cued_spans(text, exact))
    if earlier and is_request(earlier[-1]) and not (exact or announced):
        announced = merge(answer_spans(text))
    taken = merge([*exact, *announced])
    others = (span for span in candidates(text, earlier) if not overlaps(span, taken))
    return exact, dict.fromkeys(others, False) | dict.fromkeys(announced, True)


def _secret_spans(text: str, earlier: Sequence[str]) -> list[Span]:
    folded, earlier = fold(text), list(map(fold, earlier))
    exact, doubtful = proposals(folded, earlier)
    chances = probabilities(folded, doubtful, earlier)
    judged = zip(doubtful.items(), chances, strict=True)
    likely = [span for (span, is_announced), chance in judged if chance >= _needed(folded[slice(*span)], is_announced)]
    return merge([*exact, *likely])


def _needed(value: str, is_announced: bool) -> float:
    """The probability needed to mask a value. Numbers need more, since most are ordinary facts.

    A plain word after a cue is always masked, since the model was trained on few of those.
    """
    if is_announced:
        return LIKELY_IF_ANNOUNCED if shape_of(value) >= Shape.MIXED else 0
    return LIKELY_IF_NUMBER if shape_of(value) is Shape.DIGITS else LIKELY


def _replaced(text: str, spans: list[Span]) -> str:
    kept = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)], strict=True)
    return MASK.join(text[start:end] for start, end in kept)


def _values(text: str, spans: Iterable[Span]) -> list[str]:
    return list(dict.fromkeys(text[start:end] for start, end in spans))
