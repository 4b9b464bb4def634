"""Find and mask passwords, codes, keys and tokens in English and Chinese text.

All masking goes through here: `mask_secrets` for one text, `Masker` for several that may repeat each other's secrets,
`mask_field` for a named value, and `mask_name` for an id or a tag.

`formats`, `published` and `columns` find secrets by their syntax, such as a prefixed token, the password in a URL or a
table's column. `prose` follows a cue word from `cues` to a value. `classifier` then judges those values, and every
other one that could be a secret, in their context. `repeats` finds their other occurrences. Every step takes linear
time.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import chain

from memsift.text.normalize import digest
from memsift.text.secrets.classifier import candidates, probabilities
from memsift.text.secrets.columns import column_spans
from memsift.text.secrets.cues import fold, kind_of_name
from memsift.text.secrets.formats import formatted_spans
from memsift.text.secrets.prose import answer_spans, cued_spans, is_request
from memsift.text.secrets.published import published_spans
from memsift.text.secrets.repeats import KnownSecrets, is_distinctive
from memsift.text.secrets.spans import MASK, Span, merge, overlaps
from memsift.text.secrets.values import Shape, shape_of

__all__ = ["MASK", "Masker", "is_distinctive", "mask_field", "mask_name", "mask_secrets"]

LIKELY, LIKELY_IF_ANNOUNCED, LIKELY_IF_NUMBER = 0.55, 0.1, 0.75
# A mask can bring a cue within reach of another value, so masking repeats until it settles. The cap keeps it linear.
_MAX_PASSES = 4

Contexts = Sequence[Sequence[str]]
"""For each time that a text was said, the turns before it."""


class Masker:
    """Masks several texts, so that a secret found in one is masked in all. Read every text before masking any.

    `known` are secrets that were found elsewhere. With `distinctive_only`, a secret that looks like an ordinary word is
    masked only where it was found, which suits texts that have little to do with each other.
    """

    def __init__(self, known: Iterable[str] = (), *, distinctive_only: bool = False) -> None:
        self._given, self._distinctive_only = list(known), distinctive_only
        self._in_texts: dict[str, list[str]] = {}
        self._in_fields: list[str] = []

    @property
    def secrets(self) -> list[str]:
        """The secrets that reading has found."""
        return list(dict.fromkeys(chain(*self._in_texts.values(), self._in_fields)))

    def secrets_in(self, text: str, contexts: Contexts = ((),)) -> list[str]:
        if text not in self._in_texts:
            self._in_texts[text] = [value for earlier in contexts for value in find_secrets(text, earlier)]
        return self._in_texts[text]

    def read(self, text: str, contexts: Contexts = ((),)) -> str:
        """Note the text's secrets. Like `read_field`, it returns its input, so that it can be passed as an edit."""
        self.secrets_in(text, contexts)
        return text

    def read_field(self, name: str, value: str) -> str:
        if mask_field(name, value) != value:
            self._in_fields.append(value)
        return value

    def has_known(self, text: str) -> bool:
        """Whether the text holds a secret that was given or found."""
        return any(self._known.spans(text))

    def mask_known(self, text: str) -> str:
        """Mask only the secrets that were given or found, which takes no model."""
        return _replaced(text, merge(self._known.spans(text)))

    def mask(self, text: str, contexts: Contexts = ((),)) -> str:
        if self._in_texts.get(text) == [] and not self.has_known(text):
            return text  # Searching is slow, and this text was already found clean.
        return reduce(lambda text, earlier: mask_secrets(text, self._known, earlier), contexts, text)

    @cached_property
    def _known(self) -> KnownSecrets:
        values = chain(self._given, *self._in_texts.values(), filter(is_distinctive, self._in_fields))
        return KnownSecrets(filter(is_distinctive, values) if self._distinctive_only else values)


def find_secrets(text: str, earlier: Sequence[str] = ()) -> list[str]:
    """Return the secret values in the text, in order and without repeats. `earlier` has the turns before it."""
    return _values(text, _secret_spans(text, earlier))


def mask_secrets(text: str, known: KnownSecrets | None = None, earlier: Sequence[str] = ()) -> str:
    """Mask the secrets in the text, their other occurrences, and the `known` values found elsewhere."""
    for _ in range(_MAX_PASSES):
        spans = _secret_spans(text, earlier)
        spans = merge([*spans, *KnownSecrets(_values(text, spans)).spans(text), *(known.spans(text) if known else ())])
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


def mask_field(name: str, value: str) -> str:
    """Mask a field's whole value if its name says that it is a secret."""
    return MASK if value and is_secret_name(name) else value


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
