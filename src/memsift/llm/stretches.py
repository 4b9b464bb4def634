"""The errand of reading a document's next stretch."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count, takewhile

from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.history import LLM
from memsift.domain.llm import Errand, ErrandKind
from memsift.domain.memory import Evidence
from memsift.domain.source import Part, Passage
from memsift.llm.calls import Caller
from memsift.llm.extraction import Sifted, extract
from memsift.llm.observing import is_observable
from memsift.llm.refining import Refinement
from memsift.retain.compare import compare, until_committed
from memsift.retain.extract.extractor import extractor_of
from memsift.retain.extract.windows import Window, stored_windows
from memsift.retain.handover import prose_of
from memsift.retain.journal import Journal
from memsift.retain.process import ruled_passages
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import count_tokens

MOST_PASSAGES = 400
LONGEST_TEXT = 1500  # Tokens. Nearly all of a note is kept, so the answer is longer than the question.
BURST_SECONDS = 30  # Facts that come in a burst share a call for observations.


@dataclass(frozen=True, slots=True)
class _Stretch:
    bank: Bank
    config: BankConfig
    passages: list[Passage]
    sent: list[Passage]
    """Those that no person has ruled on."""
    windows: list[Window]
    parts: dict[int, Part]
    links: list[Evidence]
    problem: str


def read_stretch(caller: Caller, errands: list[Errand]) -> None:
    services, [errand] = caller.services, errands
    with services.store.read() as tx:
        stretch = _next_stretch(services, tx, errand)
    if stretch is None or not any(each.for_llm == "unread" for each in stretch.sent):
        with services.store.write() as tx:
            _move_on(services, tx, errand, stretch.passages if stretch else [])
        return
    links = dict(zip(count(1), stretch.links))
    segments = extractor_of(services).extract(stretch.windows)
    sifted = [
        Sifted(
            each,
            segments[each.key],
            stretch.parts[each.part or 0].context,
            {n: link.text for n, link in links.items() if link.passage == each.key and not each.as_is},
        )
        for each in stretch.sent
    ]
    findings = extract(caller, sifted, stretch.config, stretch.problem)
    caller.note_dropped(findings.unsupported)
    refinement = Refinement(findings, links, stretch.parts, stretch.config)
    texts = [candidate.statement.text for candidate in refinement.candidates]
    for candidate, vector in zip(refinement.candidates, services.models.encode(texts), strict=True):
        candidate.vector = vector
    until_committed(services, partial(_commit, services, errand, stretch, refinement))


def passage_sizes(services: Services, tx: Transaction, errand: Errand) -> list[int]:
    """In tokens, for the stretch that comes next."""
    stretch = _next_stretch(services, tx, errand)
    return list(map(_tokens, stretch.passages)) if stretch else []


def skip(services: Services, tx: Transaction, errand: Errand) -> None:
    stretch = _next_stretch(services, tx, errand)
    _move_on(services, tx, errand, stretch.passages if stretch else [])


def leave_unread(tx: Transaction, errand: Errand) -> None:
    while keys := tx.errands.unread(errand.subject, MOST_PASSAGES):
        tx.errands.mark_read(keys)


def _tokens(passage: Passage) -> int:
    return count_tokens(prose_of(passage))


def _unread(tx: Transaction, document: int) -> list[Passage]:
    found = tx.passages.by_key(tx.errands.unread(document, MOST_PASSAGES))
    return sorted(found.values(), key=lambda passage: passage.position or 0)


def _next_stretch(services: Services, tx: Transaction, errand: Errand) -> _Stretch | None:
    """As many passages as fit, of one scope and one strategy."""
    bank, unread = tx.banks.get(errand.bank), _unread(tx, errand.subject)
    if bank is None or not unread:
        return None
    parts = tx.parts.by_key(passage.part for passage in unread)
    first, room = parts[unread[0].part or 0], errand.room or services.settings.llm_input_tokens
    if unread[0].role == "text":
        room = min(room, LONGEST_TEXT)

    def belongs(passage: Passage) -> bool:
        nonlocal room
        part, room = parts[passage.part or 0], room - _tokens(passage)
        return room >= 0 and bank.same_scope(part, first) and part.strategy == first.strategy

    passages = list(takewhile(belongs, unread)) or unread[:1]
    links = tx.evidence.in_passages(passage.key for passage in passages)
    ruled = ruled_passages(tx, links)
    sent = [passage for passage in passages if passage.key not in ruled]
    episode = tx.episodes.get(passages[0].episode)
    return _Stretch(
        bank,
        bank.config.for_strategy(first.strategy),
        passages,
        sent,
        stored_windows(tx, bank, sent),
        {key: parts[key] for key in {passage.part or 0 for passage in passages}},
        [link for link in links if link.passage not in ruled],
        episode.problem if episode else "",
    )


def _commit(services: Services, errand: Errand, stretch: _Stretch, refinement: Refinement) -> bool:
    revision = compare(services, errand.bank, refinement.candidates)
    with services.store.write() as tx:
        bank = tx.banks.get(errand.bank)
        if bank is None:
            return True
        if bank.revision != revision:
            return False
        if not _is_unchanged(tx, stretch):
            tx.errands.update(errand.key, due_at=services.clock())
            return True
        about = {"document_id": stretch.passages[0].document_id, "operation_id": errand.operation_id}
        with Journal.begin(tx, bank, "refine", LLM, services.clock(), **about) as journal:
            refinement.apply(journal, stretch.passages)
        _follow_up(services, journal, stretch)
        _move_on(services, tx, errand, stretch.passages)
    embed(services, journal.without_vector)
    return True


def _is_unchanged(tx: Transaction, stretch: _Stretch) -> bool:
    """What was erased, replaced or ruled on during the call must not come back in the answer's words."""
    sent = stretch.sent
    stored, links = tx.passages.by_key(p.key for p in sent), tx.evidence.in_passages(p.key for p in sent)
    return (
        all(stored.get(passage.key) == passage for passage in sent)
        and tx.parts.by_key(stretch.parts) == stretch.parts
        and links == stretch.links
        and not ruled_passages(tx, links)
    )


def _follow_up(services: Services, journal: Journal, stretch: _Stretch) -> None:
    tx, config, now = journal.tx, journal.bank.config, journal.now
    later = now + timedelta(seconds=min(BURST_SECONDS, services.settings.llm_quiet_seconds))
    errands: list[tuple[ErrandKind, int, datetime]] = []
    # A fact that only the LLM found is not one whose conflicts the LLM may also settle.
    for key in {link.memory for link in stretch.links}:
        doubts = (item for item in tx.reviews.about(key) if item.memory == key and item.confidence and item.other)
        errands += [("settle", item.key, now) for item in doubts if item.closed_at is None]
    if config.enable_observations and config.enable_auto_consolidation:
        links = tx.evidence.in_passages(each.key for each in stretch.sent)
        facts = tx.memories.by_key(link.memory for link in links).values()
        errands += [("observe", fact.key, later) for fact in facts if is_observable(fact)]
    for kind, subject, due_at in errands:
        if tx.errands.find(kind, subject) is None:
            tx.errands.queue(journal.bank.key, kind, subject, now, due_at=due_at)


def _move_on(services: Services, tx: Transaction, errand: Errand, read: list[Passage]) -> None:
    tx.errands.mark_read(passage.key for passage in read)
    rest, settings, now = _unread(tx, errand.subject), services.settings, services.clock()
    if not rest:
        tx.errands.delete([errand.key])
        return
    size = sum(map(_tokens, rest))
    is_ready = errand.attended or rest[0].role == "text" or size >= settings.llm_input_tokens
    due_at = now if is_ready else max(now, rest[-1].recorded_at + timedelta(seconds=settings.llm_quiet_seconds))
    tx.errands.update(errand.key, size=size, due_at=due_at, attempts=0, fault=None, created_at=now)
