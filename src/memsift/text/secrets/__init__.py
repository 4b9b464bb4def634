"""Find and mask passwords, codes, keys and tokens in English and Chinese text.

`formats` finds what its syntax gives away, such as a prefixed token or the password in a URL. `prose` follows a cue
word from `cues` across a bounded gap to a value, which `values` judges by its shape. `columns` reads down a
table from its headings. Every step takes linear time.
"""

from collections.abc import Iterable

from memsift.text.secrets.columns import column_spans
from memsift.text.secrets.cues import fold, kind_of_name
from memsift.text.secrets.formats import formatted_spans
from memsift.text.secrets.prose import answer_spans, cued_spans, is_request
from memsift.text.secrets.spans import MASK, Span, merge, occurrences

__all__ = ["MASK", "asks_for_secret", "bare_secrets", "find_secrets", "is_secret_name", "mask_secrets"]

# A mask can bring a cue within reach of another value, so masking repeats until it settles. The cap keeps it linear.
_MAX_PASSES = 4


def find_secrets(text: str) -> list[str]:
    """Return the secret values in the text, in order and without repeats."""
    return _values(text, _secret_spans(text))


def mask_secrets(text: str, known: Iterable[str] = ()) -> str:
    """Mask the secrets in the text, their other occurrences, and the `known` values found elsewhere."""
    values = {value for value in known if value.strip()}
    for _ in range(_MAX_PASSES):
        spans = _secret_spans(text)
        values.update(_values(text, spans))
        if not (spans := merge([*spans, *occurrences(text, values)])):
            break
        kept = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)], strict=True)
        text = MASK.join(text[start:end] for start, end in kept)
    return text


def is_secret_name(name: str) -> bool:
    """Tell whether a field of this name holds a secret: `dbPassword` does and `password_policy` does not."""
    kind = kind_of_name(fold(name))
    return kind is not None and kind.is_field


def asks_for_secret(text: str) -> bool:
    """Tell whether the text asks for a secret, so that the next message may be the bare value."""
    return is_request(fold(text))


def bare_secrets(text: str) -> list[str]:
    """Return the values in an answer to a request for a secret, such as "it's Hx7-plum-44"."""
    return _values(text, _secret_spans(text) or answer_spans(fold(text)))


def _secret_spans(text: str) -> list[Span]:
    folded = fold(text)
    exact = merge([*formatted_spans(folded), *column_spans(folded)])
    return merge([*exact, *cued_spans(folded, exact)])


def _values(text: str, spans: Iterable[Span]) -> list[str]:
    return list(dict.fromkeys(text[start:end] for start, end in spans))
