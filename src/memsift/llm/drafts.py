"""The memories to show the LLM with a window: the local extractor's drafts, and related memories from elsewhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memsift.domain.bank import Bank
from memsift.domain.config import HELD
from memsift.domain.memory import REREAD, Evidence, Memory
from memsift.domain.source import Part
from memsift.domain.statement import Statement
from memsift.llm.extractor import Shown
from memsift.llm.turns import turns_of
from memsift.recall.reflect import day_of
from memsift.retain.candidate import Candidate
from memsift.retain.compare import nearest_stored
from memsift.retain.extract.windows import Window, may_quote
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import count_tokens
from memsift.text.sentences import pieces

RELATED_TOKENS, LONGEST_PROBE, MOST_PROBES = 500, 300, 100


@dataclass(frozen=True, slots=True)
class Related:
    drafts: dict[int, Memory]
    others: dict[int, Memory]
    shown: list[Shown]


def drafts_of(tx: Transaction, links: Sequence[Evidence]) -> dict[int, Memory]:
    """The memories that only these links support, including those that the local extractor replaced or retracted."""
    here = Counter(link.memory for link in links)
    alone = [key for key, count in tx.evidence.counts(here).items() if count == here[key]]
    return {key: each for key, each in tx.memories.by_key(alone).items() if each.reason not in (REREAD, HELD)}


def related_to(services: Services, bank: Bank, window: Window, part: Part, links: Sequence[Evidence]) -> Related:
    """The drafts, what they replaced or repeated (the LLM may disagree), and the memories nearest the user's words."""
    probes = _probes(services, window, part, [link.text for link in links])
    with services.store.read() as tx:
        drafts = drafts_of(tx, links)
        touched = [
            old for each in drafts.values() for old in tx.memories.replaced_by(each) if old.state == "superseded"
        ]
        touched += [
            each for each in tx.memories.by_key(link.memory for link in links).values() if each.state == "valid"
        ]
        rankings = nearest_stored(services, tx, bank, probes)
        places = sorted((place, key) for keys in rankings for place, key in enumerate(keys))
        found, now = tx.memories.by_key(key for _, key in places), services.clock()
    near = [found[key] for _, key in places if key in found and found[key].state_at(now) == "valid"]
    others, room = {each.key: each for each in touched if each.key not in drafts}, RELATED_TOKENS
    for memory in near:
        if (
            memory.key not in drafts | others
            and bank.tags_agree(memory, part)
            and (room := room - count_tokens(memory.text)) > 0
        ):
            others[memory.key] = memory
    shown = [
        Shown(key, each.text, day_of(bank, each), may_lend=may_quote(bank, part, each))
        for key, each in sorted(others.items())
    ]
    shown += [Shown(key, each.text, is_draft=True) for key, each in drafts.items() if each.kind]
    return Related(drafts, others, shown)


def _probes(services: Services, window: Window, part: Part, drafted: list[str]) -> list[Candidate]:
    said = [
        piece
        for turn in turns_of(window)
        if turn.by_user and not turn.is_earlier
        for piece in pieces(turn.shown, LONGEST_PROBE)
    ]
    texts = [*drafted, *said][:MOST_PROBES]
    return [
        Candidate(
            statement=Statement(text=text),
            sentence=text,
            passage=window.wanted[0],
            part=part,
            said_at=None,
            vector=vector,
        )
        for text, vector in zip(texts, services.models.encode(texts), strict=True)
    ]
