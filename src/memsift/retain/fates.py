"""Passages with what came before them, and what the gate makes of each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from memsift.domain.config import BankConfig
from memsift.domain.memory import Evidence
from memsift.domain.source import Passage
from memsift.domain.statement import Segment, Statement
from memsift.models.registry import Models
from memsift.retain.sift import EARLIER, InContext, sift
from memsift.store.store import Transaction
from memsift.text.striking import ERASED, is_struck_out


def in_context(tx: Transaction, passages: Sequence[Passage]) -> list[InContext]:
    found = []
    for document, group in groupby(passages, lambda passage: passage.document):
        members = list(group)
        first, last = members[0].position or 0, members[-1].position or 0
        gated = last and not all(passage.as_is for passage in members)
        around = {p.position: p for p in tx.passages.between(document, first - EARLIER, last)} if gated else {}
        episode = tx.episodes.latest(document) if gated else None
        for passage in members:
            at = passage.position or 0
            earlier = [around[position] for position in range(at - EARLIER, at) if position in around]
            found.append(InContext(passage, earlier, working=bool(episode and not episode.solved)))
    return found


def in_own_context(passages: Sequence[Passage]) -> list[InContext]:
    """For the passages of one document that is not stored."""
    return [InContext(passage, passages[max(at - EARLIER, 0) : at]) for at, passage in enumerate(passages)]


def fates_of(passages: Sequence[InContext], config: BankConfig, models: Models) -> list[list[Segment]]:
    gated = [replace(each, passage=_unmarked(each.passage)) for each in passages if not each.passage.as_is]
    sifted = iter(sift(gated, config, models) if gated else [])
    return [_as_is(each.passage) if each.passage.as_is else next(sifted) for each in passages]


def ruled_passages(tx: Transaction, links: Sequence[Evidence]) -> set[int]:
    """Of the passages under these links, the ones that a person has ruled on."""
    ruled = {ruling.memory for ruling in tx.rulings.on(link.memory for link in links)}
    ruled |= tx.inspected.settled(link.memory for link in links)
    return {link.passage for link in links if link.promoted or link.memory in ruled}


def _unmarked(passage: Passage) -> Passage:
    return replace(passage, text=passage.text.replace(ERASED, "\n\n")) if ERASED in passage.text else passage


def _as_is(passage: Passage) -> list[Segment]:
    statement = Statement(text=passage.text, origin="user" if passage.role in ("user", "text") else "assistant")
    fate = Segment(sentence=passage.text, label="chunk", why="it is stored as it is", statement=statement)
    return [] if is_struck_out(passage.text) else [fate]
