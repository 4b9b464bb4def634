"""The errand of settling pairs that the local judge was unsure of."""

from typing import Literal

from memsift.domain.history import BOTH_HOLD, LLM, ReviewItem
from memsift.domain.llm import Errand
from memsift.domain.memory import Memory
from memsift.llm.calls import Block, Caller, Reply
from memsift.retain.journal import Journal
from memsift.retain.succession import merge, take_place
from memsift.retain.vectors import embed
from memsift.store.store import Transaction
from memsift.text import grounding

_BRIEF = [
    Block(
        """Each pair holds two things that were said to an assistant, one after the other. Give each pair a verdict:
- same: they say one thing in different words.
- replaces: they cannot both be true now, so the newer takes the older one's place.
- both: they can both be true.
- unsure: you cannot tell.
In `older_words` and `newer_words`, copy from each statement the few words that show it: for `replaces`, the old and \
the new value."""
    )
]

_Pair = tuple[ReviewItem, Memory, Memory]


class _Verdict(Reply):
    pair: int
    older_words: str
    newer_words: str
    verdict: Literal["unsure", "both", "same", "replaces"]


class _Verdicts(Reply):
    verdicts: list[_Verdict]


def of_one_document(tx: Transaction, errands: list[Errand]) -> list[Errand]:
    """Only pairs that one document raised share a call, so that its words can sway no other verdict."""
    items = tx.reviews.by_key(errand.subject for errand in errands)
    memories = tx.memories.by_key(item.memory for item in items.values())
    homes = {key: memories[item.memory].document_id for key, item in items.items()}
    return [errand for errand in errands if homes.get(errand.subject) == homes.get(errands[0].subject)]


def settle_pairs(caller: Caller, errands: list[Errand]) -> None:
    services = caller.services
    with services.store.read() as tx:
        pairs = dict(enumerate(filter(None, (_open_pair(tx, errand.subject) for errand in errands)), 1))
    shown = [{"pair": number, "older": older.text, "newer": newer.text} for number, (_, older, newer) in pairs.items()]
    verdicts = caller.ask(_BRIEF, {"pairs": shown}, _Verdicts, most=len(pairs)).verdicts if pairs else []
    borne_out = {
        each.pair: each for each in verdicts if each.pair in pairs and _is_borne_out(each, *pairs[each.pair][1:])
    }
    with services.store.write() as tx:
        tx.errands.delete(errand.key for errand in errands)
        bank = tx.banks.get(errands[0].bank)
        if bank is None or not borne_out:
            return
        vouched = tx.inspected.vouched(bank.key)
        with Journal.begin(tx, bank, "settle", LLM, services.clock()) as journal:
            for number, verdict in borne_out.items():
                item, older, newer = pairs[number]
                if _open_pair(tx, item.key) == pairs[number] and vouched.isdisjoint((older.key, newer.key)):
                    _apply(journal, verdict.verdict, item, older, newer)
    embed(services, journal.without_vector)


def _open_pair(tx: Transaction, key: int) -> _Pair | None:
    item = tx.reviews.get(key)
    if item is None or item.closed_at or item.question not in ("conflict", "duplicate"):
        return None
    found = tx.memories.by_key([item.memory, item.other]).values()
    match sorted((each for each in found if each.state == "valid" and not each.pinned), key=lambda m: m.last_said):
        case [older, newer]:
            return item, older, newer
    return None


def _is_borne_out(verdict: _Verdict, older: Memory, newer: Memory) -> bool:
    """A verdict counts only with words from both statements that bear it out."""
    old, new = verdict.older_words, verdict.newer_words
    if not (grounding.is_quoted(old, older.text) and grounding.is_quoted(new, newer.text)):
        return False
    if verdict.verdict == "same":
        shorter, longer = sorted((older.text, newer.text), key=len)
        return not grounding.absent(grounding.specifics(shorter), longer) and not grounding.flips(shorter, longer)
    return verdict.verdict != "unsure" and not grounding.is_quoted(new, older.text)


def _apply(journal: Journal, verdict: str, item: ReviewItem, older: Memory, newer: Memory) -> None:
    """It may confirm the judge's suspicion or clear it. Tags that disagree are a question only a person can answer."""
    if not journal.bank.tags_agree(older, newer):
        return
    match verdict, item.question:
        case "both", _:
            journal.tx.reviews.answer(item, BOTH_HOLD, journal.action.key, journal.now)
        case "same", "duplicate":
            merge(journal, [older, newer])
        case "replaces", "conflict" if newer.origin == "user" or older.origin == "assistant":
            take_place(journal, newer, newer.last_said, [older.key])
