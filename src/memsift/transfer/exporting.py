"""Exports. A request is only recorded, and the file is made on download, so the server keeps no copy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import IO

from memsift.curate.erasure.ledger import bank_fingerprint
from memsift.domain.bank import Bank
from memsift.domain.errors import InvalidError, NotFoundError
from memsift.domain.history import Actor
from memsift.domain.job import EXPORTS, Job, JobType
from memsift.domain.memory import STATES, Memory
from memsift.domain.selection import MemoryFilter
from memsift.retain.journal import Journal
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.transfer.archive import Packer
from memsift.transfer.bundle import (
    Bundle,
    Chunk,
    DirectiveRow,
    Fact,
    ImportedDocument,
    MentalModelRow,
    Observation,
    Ruled,
    Sent,
    Source,
)
from memsift.transfer.markdown import as_markdown, is_markdown
from memsift.transfer.packing import pack
from memsift.transfer.restoring import BANK, Origin, entry_of


def request_export(
    services: Services,
    bank_id: str,
    actor: Actor,
    *,
    name: str | None = None,
    data: bool = True,
    settings: bool = True,
    only: Sequence[str] = (),
) -> Job:
    """Record an export. `name` identifies the copy in erasure receipts, and selects Markdown if it ends in `.md`."""
    if not data and not settings:
        raise InvalidError("include_data: an export needs the data, the bank's settings or both")
    with services.store.write(bank_id) as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        kind: JobType = "export_bank" if settings and not only else "export_documents"
        job = Job.new(bank.key, kind, now, status="completed", completed_at=now)
        copy = (name or f"{bank.id}-{now:%Y%m%d-%H%M%S}.zip") if data else None
        Journal.begin(tx, bank, "export", actor, now, operation_id=job.id, copy=copy)
        for document_id in dict.fromkeys(only):
            tx.documents.named(bank.key, document_id)
            Journal.begin(tx, bank, "export", actor, now, operation_id=job.id, document_id=document_id)
        return tx.jobs.add(job)


def exported_bank(services: Services, operation_id: str) -> str | None:
    with services.store.read() as tx:
        job = tx.jobs.find(operation_id)
        bank = tx.banks.get(job.bank) if job else None
    return bank.id if bank else None


def write_export(services: Services, operation_id: str, file: IO[bytes]) -> str:
    """Write the bank as it is now, and return the copy's name."""
    with services.store.read() as tx:
        job, now = tx.jobs.find(operation_id), services.clock()
        bank = tx.banks.get(job.bank) if job and job.type in EXPORTS else None
        if job is None or bank is None:
            raise NotFoundError("Export", operation_id)
        actions = tx.actions.page(bank.key, name="export", operation_id=job.id).items
        name = next((action.copy for action in actions if action.copy), None)
        chosen = [action.document_id for action in reversed(actions) if action.document_id]
        bundle = _bundle(tx, bank, chosen or tx.documents.ids(bank.key), now) if name else Bundle()
        if job.type == "export_bank":
            bundle.name, bundle.settings = bank.name, bank.overrides
            bundle.directives = [DirectiveRow(**asdict(each)) for each in tx.directives.page(bank.key).items]
            bundle.mental_models = [MentalModelRow(**asdict(each)) for each in tx.mental_models.page(bank.key).items]
        if name and is_markdown(name):
            file.write(as_markdown(bank, bundle, now).encode())
            return name
        packer, tables = Packer(file), {}
        if name and not chosen:
            packer.json(BANK, Origin(salt=bank.salt, bank_fingerprint=bank_fingerprint(bank)))
            tables = {table: packer.lines(entry_of(table), rows) for table, rows in tx.whole_bank.dump(bank.key)}
        pack(packer, bundle, bank.id, now, tables)
    return name or f"{bank.id}-settings.zip"


def _bundle(tx: Transaction, bank: Bank, document_ids: list[str], now: datetime) -> Bundle:
    """The bank in Hindsight's terms: each fact under the document of its first source."""
    memories = tx.memories.page(bank.key, MemoryFilter(states=STATES), now).items
    memories.sort(key=lambda memory: memory.key)
    rulings, by_document = defaultdict(list), defaultdict(list)
    for ruling in tx.rulings.in_force(bank.key):
        if ruling.text:
            rulings[ruling.memory].append(Ruled(verdict=ruling.verdict, text=ruling.text, made_at=ruling.made_at))
    for memory in memories:
        if memory.type != "observation":
            by_document[memory.document_id].append(memory)
    bundle, places = Bundle(), {}
    for document in filter(None, (_document(tx, bank, document_id) for document_id in document_ids)):
        for memory in by_document[document.id]:
            if memory.state_at(now) == "valid":
                places[memory.key] = Source(document_id=document.id, fact_index=len(document.facts))
                document.facts.append(_fact(memory, rulings[memory.key]))
            else:
                document.retired_facts.append(_fact(memory, rulings[memory.key], expired=memory.state == "valid"))
        bundle.documents.append(document)
    observations = {memory.key: memory for memory in memories if memory.type == "observation"}
    for key, facts in tx.observations.sources(observations).items():
        if all(fact in places for fact in facts):
            said = _fact(observations[key], []).model_dump(include=set(Observation.model_fields))
            bundle.observations.append(Observation(**said, sources=[places[fact] for fact in facts]))
    return bundle


def _document(tx: Transaction, bank: Bank, document_id: str) -> ImportedDocument | None:
    stored = tx.documents.find(bank.key, document_id)
    if stored is None:
        return None
    chunks = [
        Chunk(
            chunk_index=passage.position or 0,
            chunk_text=passage.text,
            **{name: getattr(passage, name) for name in ("role", "speaker", "said_at", "as_is")},
        )
        for passage in tx.passages.page(stored.key).items
    ]
    sent = [
        Sent(context=part.context, metadata=part.metadata, event_date=part.said_at) for part in tx.parts.of(stored.key)
    ]
    return ImportedDocument(
        id=stored.id,
        original_text="\n".join(tx.parts.texts(stored.key)),
        retain_params=sent[-1] if sent else Sent(),
        tags=stored.tags,
        created_at=stored.created_at,
        chunks=chunks,
    )


def _fact(memory: Memory, rulings: list[Ruled], *, expired: bool = False) -> Fact:
    shared = Fact.model_fields.keys() & Memory.__dataclass_fields__.keys()
    return Fact(
        **{name: getattr(memory, name) for name in shared},
        source_id=memory.id,
        fact_type="experience" if memory.type == "experience" else "world",
        mentioned_at=memory.said_at,
        created_at=memory.recorded_at,
        chunk_index=memory.position,
        invalidated_at=memory.expires_at if expired else memory.retired_at,
        invalidation_reason="expired" if expired else memory.reason,
        rulings=rulings,
    )
