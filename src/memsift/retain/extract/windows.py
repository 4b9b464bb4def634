"""Windows: the passages to extract from, with the surrounding passages as context."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby

from memsift.domain.bank import PROVENANCE_PREFIXES, Bank, Scoped
from memsift.domain.config import BankConfig
from memsift.domain.history import Feedback
from memsift.domain.projects import project_of
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Quote
from memsift.store.store import Transaction
from memsift.text.redaction import ERASED
from memsift.text.sentences import Span

LOOK_BACK, LOOK_AHEAD = 80, 40  # Passages, not counting tools'.


@dataclass(frozen=True, slots=True)
class Window:
    """Passages of one document and one scope, so that no memory takes words from another's."""

    wanted: Sequence[Passage]
    passages: Sequence[Passage]
    """All the passages in order, including the wanted ones."""
    config: BankConfig
    feedback: Sequence[Feedback] = ()
    in_project: bool = False


class Joined:
    """Passages that were cut from one text, joined back together."""

    def __init__(self, passages: Sequence[Passage], config: BankConfig) -> None:
        self.passages, self._starts, pieces, at = passages, [], [], 0
        for passage in passages:
            self._starts.append(at)
            pieces.append(passage.text + ("\n" if may_go_on(passage, config) else "\n\n"))
            at += len(pieces[-1])
        self.text = "".join(pieces).replace(ERASED, "\n" * len(ERASED))

    def passage_at(self, place: int) -> Passage:
        return self.passages[bisect_right(self._starts, place) - 1]

    def quote(self, span: Span) -> Quote:
        """As much of the span as lies in the passage where it starts."""
        number = bisect_right(self._starts, span[0]) - 1
        passage, offset = self.passages[number], self._starts[number]
        return Quote(passage.key, passage.text[span[0] - offset : span[1] - offset].strip())


def may_go_on(passage: Passage, config: BankConfig) -> bool:
    """Whether the passage is long enough that it may have been split, and so continue in the next."""
    return 2 * len(passage.text) + 10 >= config.retain_chunk_size


def stored_windows(tx: Transaction, bank: Bank, passages: Sequence[Passage]) -> list[Window]:
    parts = tx.parts.by_key({passage.part for passage in passages})

    def setting(passage: Passage) -> tuple[object, ...]:
        part = parts[passage.part or 0]
        return passage.document, part.owner, _tags(part), part.strategy, passage.role == "text" and part.key

    windows, feedback = [], feedback_of(tx, bank)
    for _, group in groupby(passages, setting):
        wanted = list(group)
        part, around = parts[wanted[0].part or 0], _around(tx, wanted)
        parts |= tx.parts.by_key({passage.part for passage in around} - parts.keys())
        ours = {each.key: each for each in (*around, *wanted) if may_quote(bank, part, parts[each.part or 0])}
        in_order = sorted(ours.values(), key=lambda passage: passage.position or 0)
        # A note is sent on purpose, so only feedback on other notes applies to it.
        applicable = [
            each for each in feedback if bank.may_come_from(each, part) and (each.is_note or wanted[0].role != "text")
        ]
        config = bank.config.for_strategy(part.strategy)
        windows.append(Window(wanted, in_order, config, applicable, in_project=bool(project_of(part.tags))))
    return windows


def feedback_of(tx: Transaction, bank: Bank) -> list[Feedback]:
    return tx.feedback.of(bank.key) if bank.config.learn_from_feedback else []


def may_quote(bank: Bank, part: Part, other: Scoped) -> bool:
    """Whether a memory from `part` may quote `other`. Any filter that hides `other` must hide the memory too."""
    return bank.same_scope(part, other) and _tags(other) in (_tags(part), frozenset())


def _tags(part: Scoped) -> frozenset[str]:
    return frozenset(tag for tag in part.tags if not tag.startswith(PROVENANCE_PREFIXES))


def _around(tx: Transaction, wanted: list[Passage]) -> list[Passage]:
    if all(passage.as_is for passage in wanted):
        return []
    places = [passage.position or 0 for passage in wanted]
    if wanted[0].role == "text":
        return tx.passages.of_part(wanted[0].part or 0, max(places) + 1)
    return tx.passages.spoken_around(wanted[0].document, min(places), max(places), LOOK_BACK, LOOK_AHEAD)


def unstored_windows(documents: Sequence[Sequence[Passage]], config: BankConfig) -> list[Window]:
    """Windows for passages that are not stored. The passages get temporary keys and positions."""
    windows, keys = [], count(1)
    for passages in documents:
        placed = [replace(passage, key=next(keys), position=at) for at, passage in enumerate(passages)]
        for _, group in groupby(placed, lambda passage: passage.role == "text"):
            windows.append(Window(wanted := list(group), wanted, config))
    return windows
