"""The first half of a retain: storing the source and its job in one transaction."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.errors import ConflictError, InvalidError, StoreError, TooLargeError
from memsift.domain.history import Actor, Erasure
from memsift.domain.job import ABANDONED, UNFINISHED, Job
from memsift.domain.memory import new_id
from memsift.domain.source import Document, Part, Passage
from memsift.retain.item import Item, count_passages, is_bulk, is_stored_as_is, passages_of, with_only
from memsift.retain.journal import Journal
from memsift.retain.process import BATCH, LIVE, count_fitting
from memsift.retain.retraction import last_exchange, take_back
from memsift.retain.screening import EARLIER_TURNS, ErasedSentences, screen, takes_back
from memsift.retain.support import follow_evidence
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.secrets import mask_name
from memsift.text.transcripts import estimate_turns

MOST_PASSAGES = 500_000
LLM_TIMEOUT_SECONDS = 20


@dataclass(frozen=True, slots=True)
class _Prepared:
    """An item as it will be stored."""

    item: Item
    passages: list[Passage]
    takes_back: bool = False


def retain(
    services: Services,
    bank_id: str,
    items: Sequence[Item],
    actor: Actor,
    *,
    wait: bool,
    job_id: str | None = None,
    is_import: bool = False,
) -> Job:
    """Store the items. With `wait`, return once their memories can be recalled."""
    job = None
    while job is None:
        by_document, erasures = _prepare(services, bank_id, items, wait)
        with services.store.write(bank_id) as tx:
            now = services.clock()
            bank = tx.banks.find_or_add(bank_id, now)
            if job_id and (earlier := tx.jobs.find(job_id)):
                if earlier.bank != bank.key:
                    raise ConflictError("operation_id: it is in use in another bank")
                return earlier
            if tx.erasures.of(bank.key) != erasures:
                continue  # An erasure happened meanwhile, and its text must not come back.
            tx.banks.update(bank.key, updated_at=now)
            only = next(iter(by_document)) if len(by_document) == 1 else None
            job = Job.new(bank.key, "batch_retain", now, id=job_id or new_id(), document_id=only)
            job = tx.jobs.add(replace(job, items_count=len(items), awaited=wait))
            existing = tx.documents.by_id(bank.key, by_document)
            for document_id, prepared in by_document.items():
                name = "append" if prepared[0].item.append else "retain"
                with Journal.begin(tx, bank, name, actor, now, document_id=document_id, operation_id=job.id) as journal:
                    _store(journal, job, document_id, existing.get(document_id), prepared)
            job = replace(job, is_bulk=is_import or _is_long(tx, job))
            tx.jobs.update(job.key, is_bulk=job.is_bulk)
    services.worker.wake()
    services.recent_secrets.share(bank)
    if wait:
        wait_for(services, job)
    return job


def reprocess(services: Services, bank_id: str, document_id: str, actor: Actor) -> Job:
    """Extract from a document again under the bank's current settings. Unchanged statements keep their memories."""
    with services.store.write(bank_id) as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        document = tx.documents.named(bank.key, document_id)
        job = tx.jobs.add(Job.new(bank.key, "batch_retain", now, document_id=document_id, items_count=1))
        Journal.begin(tx, bank, "reprocess", actor, now, document_id=document_id, operation_id=job.id)
        rules = {part.key: (bank.config.for_strategy(part.strategy), part.length) for part in tx.parts.of(document.key)}
        for passage in [*tx.passages.page(document.key).items, *tx.passages.withdrawn([document.key])]:
            config, length = rules.get(passage.part or 0, (bank.config, 0))
            as_is = is_stored_as_is(config, passage.role, length)
            tx.passages.update(passage.key, job=job.key, as_is=as_is)
        tx.jobs.update(job.key, is_bulk=_is_long(tx, job))
    services.worker.wake()
    return job


def wait_for(services: Services, job: Job) -> None:
    deadline = time.monotonic() + LLM_TIMEOUT_SECONDS

    def is_over() -> bool:
        with services.store.read() as tx:
            current = tx.jobs.get(job.key)
        if current and current.status in ("failed", "cancelled"):
            cause = f" ({current.error})" if current.error else ""
            raise StoreError(f"the text is stored, but operation {job.id} is {current.status}{cause}; retry it")
        if current and current.type == "retain" and time.monotonic() > deadline:
            return True  # Its memories can be recalled, and only the LLM is left.
        return current is None or current.status not in UNFINISHED or current.is_postponed

    services.worker.wait(is_over)


def delay_of(services: Services, job: Job) -> str | None:
    """What to tell the caller if a retain's conversation must wait for a model."""
    with services.store.read() as tx:
        current = tx.jobs.get(job.key)
        cause = current and (current.error if current.is_postponed else services.models.problem)
        if cause and tx.passages.has_waiting_turns(job.key):
            return f"the conversation is stored and searchable, and will be read once its model is there ({cause})"
    return None


def _prepare(
    services: Services, bank_id: str, items: Sequence[Item], is_awaited: bool
) -> tuple[dict[str, list[_Prepared]], list[Erasure]]:
    """Screen and split the items, by document. It is slow, so it precedes the write. Also returns the erasures used."""
    if any(item.append and not item.document_id for item in items):
        raise InvalidError("document_id: update_mode 'append' needs one")
    now = services.clock()
    with services.store.read() as tx:
        bank = tx.banks.find(bank_id) or Bank(id=bank_id, name=bank_id, created_at=now, updated_at=now)
    _refuse_if_too_many(items, bank)
    with services.store.read() as tx:
        erasures = tx.erasures.of(bank.key)
        appended = {mask_name(item.document_id or "") for item in items if item.append}
        last_words = defaultdict(list, {name: _last_words(tx, bank, name) for name in appended})
        existing = tx.documents.by_id(bank.key, {mask_name(item.document_id) for item in items if item.document_id})
    erased, by_document = ErasedSentences(bank, erasures), defaultdict(list)
    secrets = services.recent_secrets.shared(bank)
    shared = None if any(item.document_id for item in items) else new_id()
    for given in items:
        document_id = mask_name(given.document_id or shared or new_id())
        said_before = last_words[document_id]
        item = erased.redacted_from(screen(services, bank, secrets, given, said_before), document_id, now)
        passages = passages_of(item, bank.config, now)
        by_document[document_id].append(_Prepared(item, passages, takes_back(given)))
        last_words[document_id] = [*said_before, *_spoken(passages)][-EARLIER_TURNS:]
    if is_awaited:  # Chunks can be encoded while their source is being written.
        new = (each for name, prepared in by_document.items() if name not in existing for each in prepared)
        short = (passage for each in new if not is_bulk(len(each.item.content)) for passage in each.passages)
        services.models.begin_encoding([passage.text for passage in short if passage.as_is])
    return by_document, erasures


def _is_long(tx: Transaction, job: Job) -> bool:
    """Whether the job is more than a live turn's work. What a client has only sent again does not count."""
    waiting = tx.passages.waiting(job.key, BATCH + 1)
    return len(waiting) > min(BATCH, count_fitting(waiting, LIVE))


def _refuse_if_too_many(items: Sequence[Item], bank: Bank) -> None:
    if sum(len(item.content) for item in items) <= MOST_PASSAGES:
        return  # A passage takes at least a character.
    # The quickest count comes first. Each turn gives at least one passage.
    if (
        sum(estimate_turns(item.content) for item in items) > MOST_PASSAGES
        or sum(len(item.turns) for item in items) > MOST_PASSAGES
        or sum(count_passages(item, bank.config) for item in items) > MOST_PASSAGES
    ):
        raise TooLargeError(f"items: one request may hold at most {MOST_PASSAGES} turns and paragraphs")


def _last_words(tx: Transaction, bank: Bank, document_id: str) -> list[str]:
    document = tx.documents.find(bank.key, document_id)
    return _spoken(tx.passages.last(document.key, 2 * EARLIER_TURNS)) if document else []


def _spoken(passages: Iterable[Passage]) -> list[str]:
    return [passage.text for passage in passages if passage.role not in ("tool", "system")]


def _store(journal: Journal, job: Job, document_id: str, document: Document | None, prepared: list[_Prepared]) -> None:
    tx, bank, now = journal.tx, journal.bank.key, journal.now
    tags = [tag for each in prepared for tag in each.item.tags]
    appending = prepared[0].item.append
    if document:
        tags = [*document.tags, *tags] if appending else tags
        tx.documents.update(document.key, tags=list(dict.fromkeys(tags)), updated_at=now)
        if not appending:
            _replace(journal, job, document, prepared)
            return
    else:
        new = Document(bank=bank, id=document_id, tags=list(dict.fromkeys(tags)), created_at=now, updated_at=now)
        document = tx.documents.add(new)
        first = 1 if appending else len(prepared)  # Later appends may repeat the first.
        tx.passages.add_all(_placed(tx, job, document, prepared[:first], 0))
        prepared = prepared[first:]
    for each in prepared:
        _append(journal, job, document, each)


def _placed(tx: Transaction, job: Job, document: Document, prepared: list[_Prepared], first: int) -> list[Passage]:
    """Store a part for each item, and return the passages with their positions, counted from `first`."""
    passages: list[Passage] = []
    for each in prepared:
        item = each.item
        part = Part(
            bank=document.bank,
            document=document.key,
            context=item.context,
            metadata=item.metadata,
            tags=list(dict.fromkeys(item.tags)),
            entities=item.entities,
            owner=item.owner,
            said_at=item.said_at,
            length=len(item.content),
            strategy=item.strategy,
        )
        home = {"bank": document.bank, "document": document.key, "document_id": document.id, "job": job.key}
        home["part"] = tx.parts.add(part, text=item.content).key
        numbered = enumerate(each.passages, first + len(passages))
        passages += [replace(passage, position=position, **home) for position, passage in numbered]  # type: ignore[arg-type]
    return passages


def _append(journal: Journal, job: Job, document: Document, prepared: _Prepared) -> None:
    """Add what has not been sent before. The cost depends on the item alone, not on the document's length."""
    tx, sent = journal.tx, prepared.passages
    if not sent:
        return
    digests = [passage.digest for passage in sent]
    last = tx.passages.last(document.key, len(sent))
    untimed = not any(turn.said_at for turn in prepared.item.turns)
    alike = tx.passages.with_digests(document.key, set(digests))
    parts = tx.parts.by_key({passage.part for passage in (*last, *alike)})

    def is_ours(passage: Passage) -> bool:
        part = parts[passage.part or 0]
        return journal.bank.same_scope(part, prepared.item) and journal.bank.tags_agree(part, prepared.item)

    repeated = _overlap([passage.digest if is_ours(passage) else "" for passage in last], digests) if untimed else 0
    twins = {_utterance(passage): passage for passage in alike if is_ours(passage)}
    again = [twins[said] for passage in sent if (said := _utterance(passage)) in twins]
    for passage in filter(_is_unread, [*last[len(last) - repeated :], *again]):
        tx.passages.update(passage.key, job=job.key)
    if fresh := [passage for passage in sent[repeated:] if _utterance(passage) not in twins]:
        if prepared.takes_back and len(fresh) == len(sent) and last and is_ours(last[-1]):
            take_back(journal, last_exchange(journal, document))
        # A client that sends its whole transcript each time would otherwise fill the document with copies.
        item = prepared.item if len(fresh) == len(sent) else with_only(prepared.item, fresh)
        following = (last[-1].position or 0) + 1 if last else 0
        tx.passages.add_all(_placed(tx, job, document, [_Prepared(item, fresh)], following))


def _utterance(passage: Passage) -> tuple[str, str, datetime | None]:
    return passage.digest, passage.speaker, passage.said_at


def _is_unread(passage: Passage) -> bool:
    """Whether the passage is unprocessed. If resent, it moves to the new job, since its first job may have failed."""
    return passage.job is not None or passage.left_out == ABANDONED


def _overlap(stored: list[str], sent: list[str]) -> int:
    """How many turns end `stored` and also begin `sent`. A single one is ignored: someone may say "yes" twice."""
    starts = (start for start in range(len(stored) - 1) if stored[start] == sent[0])
    return next((len(stored) - start for start in starts if stored[start:] == sent[: len(stored) - start]), 0)


def _replace(journal: Journal, job: Job, document: Document, prepared: list[_Prepared]) -> None:
    """Replace a document. Unchanged passages keep their key, time and memories; the job drops the others."""
    tx = journal.tx
    old_parts = tx.parts.of(document.key)
    unclaimed: dict[str, deque[Passage]] = defaultdict(deque)
    for passage in [*tx.passages.page(document.key).items, *tx.passages.withdrawn([document.key])]:
        unclaimed[passage.digest].append(passage)
    added, kept = [], []
    for passage in _placed(tx, job, document, prepared, 0):
        if twins := unclaimed[passage.digest]:
            old = twins.popleft()
            waits_for = job.key if _is_unread(old) else None
            tx.passages.update(old.key, part=passage.part, position=passage.position, job=waits_for)
            kept.append(old.key)
        else:
            added.append(passage)
    tx.passages.add_all(added)
    withdrawn = [passage.key for twins in unclaimed.values() for passage in twins]
    for key in withdrawn:
        tx.passages.update(key, position=None, job=job.key)
    # A passage that cites a withdrawn one, such as a heading or a list of options, must be read again.
    for key in {link.passage for link in tx.evidence.citing(withdrawn)}:
        tx.passages.update(key, job=job.key)
    tx.parts.delete(part.key for part in old_parts)
    follow_evidence(journal, {link.memory for link in tx.evidence.in_passages(kept)})
