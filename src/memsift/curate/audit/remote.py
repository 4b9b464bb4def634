"""Auditing a bank that is still in Hindsight, from the rows that Hindsight lists. Nothing is stored."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, PlainValidator

from memsift.curate.audit.findings import AuditContext
from memsift.curate.audit.plan import make_plan, read_bank
from memsift.curate.audit.progress import Progress, Work
from memsift.curate.audit.report import STUCK_AFTER, AuditReport, report_on
from memsift.curate.audit.snapshot import of_listed
from memsift.domain.bank import Bank
from memsift.domain.job import UNFINISHED
from memsift.domain.memory import Memory
from memsift.domain.time import parse_time
from memsift.services import Services

_Time = Annotated[
    datetime | None,
    PlainValidator(lambda given: parse_time(str(given)) if given else None, json_schema_input_type=str | None),
]


class ListedMemory(BaseModel):
    id: str
    text: str
    fact_type: str | None = None
    state: str = "valid"
    context: str | None = None
    document_id: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    invalidation_reason: str | None = None
    mentioned_at: _Time = None
    edited_at: _Time = None
    updated_at: _Time = None


class ListedOperation(BaseModel):
    id: str
    status: str
    created_at: _Time = None
    updated_at: _Time = None


class RemoteBank(BaseModel):
    url: Annotated[str, Field(min_length=1, max_length=2000, description="For the report alone; it is not fetched.")]
    memories: list[ListedMemory]
    operations: list[ListedOperation] = []
    mission: str | None = None


def audit(services: Services, bank_id: str, listing: RemoteBank) -> Work[AuditReport]:
    yield Progress("Looking for secrets")
    now = services.clock()
    # Hindsight lists the newest first, and the facts of one message share a time.
    memories = [_memory(key, row, now) for key, row in enumerate(reversed(listing.memories), 1)]
    overrides = {"reflect_mission": listing.mission}
    bank = Bank(id=bank_id, name=bank_id, overrides=overrides, created_at=now, updated_at=now)
    unfinished = [each for each in listing.operations if each.status in UNFINISHED]
    around = AuditContext(
        source=listing.url,
        failed=[each.id for each in listing.operations if each.status == "failed"],
        stuck=[each.id for each in unfinished if now - (each.updated_at or each.created_at or now) > STUCK_AFTER],
    )
    readings = yield from read_bank(services, of_listed(bank, memories, now))
    return report_on(services, (yield from make_plan(services, readings)), around)


def _memory(key: int, row: ListedMemory, now: datetime) -> Memory:
    metadata = {name: str(value) for name, value in (row.metadata or {}).items()}
    return Memory(
        key=key,
        id=row.id,
        bank=0,
        type="observation" if row.fact_type == "observation" else "world",
        text=row.text,
        context=row.context or "",
        metadata=metadata,
        tags=row.tags or [],
        owner=metadata.get("user_id", ""),
        document_id=row.document_id,
        state="valid" if row.state == "valid" else "invalidated",
        reason=row.invalidation_reason,
        said_at=row.mentioned_at,
        recorded_at=row.updated_at or now,
        true_from=row.mentioned_at or row.updated_at or now,
        updated_at=row.updated_at or now,
        edited_at=row.edited_at,
    )
