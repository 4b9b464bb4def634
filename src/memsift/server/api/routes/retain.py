"""Retain, and its dry run."""

from collections import Counter
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from anyio import to_thread
from fastapi import HTTPException, Request
from pydantic import AfterValidator, BeforeValidator, Field

from memsift.domain.config import BankConfig
from memsift.domain.json import Json
from memsift.domain.projects import with_project
from memsift.domain.source import Passage
from memsift.domain.statement import Statement
from memsift.domain.time import parse_time
from memsift.llm import usage
from memsift.llm.dry_run import preview_extraction
from memsift.retain import intake
from memsift.retain.item import Item
from memsift.retain.support import from_text
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Name, NotBlank, Prose, Tag, Tags, Who
from memsift.server.api.shapes import iso

routes = router(tag="Memory")

MOST_ITEMS = 10_000
LARGEST_METADATA = 32_000


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    if not all(isinstance(block, dict) and isinstance(block.get("text"), str) for block in content):
        if any(isinstance(block, dict) and block.get("type") in ("image", "file") for block in content):
            raise HTTPException(501, "memsift keeps no attachments; send text, or upload documents to files/retain")
        raise ValueError("only text blocks can be retained")
    return "".join(block["text"] for block in content)


def _timestamp(text: str) -> str:
    if text and text.casefold() != "unset":
        parse_time(text)
    return text


def _small(metadata: dict[str, str]) -> dict[str, str]:
    if sum(len(name) + len(value) for name, value in metadata.items()) > LARGEST_METADATA:
        raise ValueError(f"it may hold at most {LARGEST_METADATA} characters")
    return metadata


def _one_line(document_id: str) -> str:
    if "\n" in document_id:
        raise ValueError("it must not hold a line break, or no path could name it")
    return document_id


class EntityInput(Body):
    text: Name
    type: Name | None = None


class Content(Body):
    content: Annotated[str, NotBlank, BeforeValidator(_joined)]
    timestamp: Annotated[str, AfterValidator(_timestamp)] | None = None
    context: Prose | None = None
    strategy: Name | None = None

    def said_at(self, now: datetime) -> datetime | None:
        if not self.timestamp:
            return now
        return None if self.timestamp.casefold() == "unset" else parse_time(self.timestamp)


class MemoryItem(Content):
    metadata: Annotated[dict[str, str], AfterValidator(_small)] | None = None
    document_id: Annotated[str, Field(max_length=1024), AfterValidator(_one_line)] | None = None
    entities: Annotated[list[EntityInput], Field(max_length=200)] | None = None
    tags: Tags | None = None
    project: Tag | None = Field(None, description="Its facts stay in this project, except those about the user.")
    update_mode: Literal["replace", "append"] | None = None
    observation_scopes: Any = Field(None, description="It has no effect, and the reply says so.")

    def item(self, now: datetime, document_tags: list[str]) -> Item:
        tags = [*(self.tags or []), *document_tags]
        return Item(
            content=self.content,
            said_at=self.said_at(now),
            context=self.context or "",
            metadata=self.metadata or {},
            tags=with_project(tags, self.project) if self.project else tags,
            entities={entity.text: entity.type or "CONCEPT" for entity in self.entities or []},
            document_id=self.document_id or None,
            append=self.update_mode == "append",
            strategy=self.strategy,
        )


class RetainRequest(Body):
    items: Annotated[list[MemoryItem], Field(max_length=MOST_ITEMS)]
    in_background: bool = Field(False, alias="async")
    document_tags: Tags | None = None
    operation_id: UUID | None = None


class DryRunRequest(Content):
    retain_mission: Prose | None = None
    retain_custom_instructions: Prose | None = None
    retain_extraction_mode: str | None = None
    entities_allow_free_form: bool | None = None
    retain_chunk_size: int | None = None
    entity_labels: Any = None
    keep_examples: list[str] | None = None
    ignore_examples: list[str] | None = None


@routes.post("/memories")
async def retain(bank_id: str, body: RetainRequest, services: App, actor: Who, request: Request) -> Json:
    now, job, by_llm, delay = services.clock(), None, None, None
    items = [each.item(now, body.document_tags or []) for each in body.items]
    if items:
        job_id = str(body.operation_id) if body.in_background and body.operation_id else None
        work = partial(intake.retain, services, bank_id, items, actor, wait=not body.in_background, job_id=job_id)
        job = await to_thread.run_sync(work, limiter=request.app.state.retains)
        delay = await to_thread.run_sync(intake.delay_of, services, job)
        if services.llm and not body.in_background:
            by_llm = await to_thread.run_sync(usage.get_outcome, services, job.id)
    warnings = sorted({warning for item in items if (warning := item.warning)}) + ([delay] if delay else [])
    if any(each.observation_scopes for each in body.items):
        warnings.append("observation_scopes has no effect in memsift; the bank's isolating_tag_prefixes set the scopes")
    return {
        "success": True,
        "bank_id": bank_id,
        "items_count": job.items_count if job else 0,
        "async": body.in_background,
        "operation_id": job.id if job and body.in_background else None,
        "operation_ids": None,
        "usage": None if body.in_background else usage.tokens_of(by_llm.requests if by_llm else []),
        "warnings": [*warnings, by_llm.message] if by_llm and by_llm.state in ("retrying", "failed") else warnings,
    }


@routes.post("/memories/dry-run-extract")
def dry_run_extract(bank_id: str, body: DryRunRequest, services: App) -> Json:
    """Show what the extractor would keep of each sentence, and why. Nothing is stored."""
    item = Item(content=body.content, said_at=body.said_at(services.clock()), strategy=body.strategy)
    overrides = body.model_dump(exclude=set(Content.model_fields), exclude_none=True)
    preview = preview_extraction(services, bank_id, item, overrides)
    run, counts = preview.local, Counter(fact.passage.position for fact in preview.facts)
    segments = [(passage, segment) for passage, found in run.sifted for segment in found]
    return {
        "facts": [_extracted(fact.passage, fact.statement) for fact in preview.facts],
        "chunks": [{"text": passage.text, "fact_count": counts[passage.position]} for passage, _ in run.sifted],
        "sentences": [
            {
                "text": segment.sentence,
                "role": passage.role,
                "chunk_index": passage.position,
                "label": segment.label,
                "why": segment.why,
                "confidence": round(segment.confidence, 3),
                "kept": segment.statement and _extracted(passage, segment.statement),
            }
            for passage, segment in segments
        ],
        "usage": usage.tokens_of(preview.requests),
        "warnings": [preview.problem] if preview.problem else [],
    }


def _extracted(passage: Passage, statement: Statement) -> Json:
    read = from_text(statement.text, passage.said_at, passage.utc_offset, statement.entities, BankConfig())
    return {
        "text": statement.text,
        "fact_type": statement.type,
        "entities": read["entities"],
        **{name: iso(read[name]) for name in ("occurred_start", "occurred_end")},
        "chunk_index": passage.position,
        "mentioned_at": iso(passage.said_at),
        "attachments": [],
        **{name: getattr(statement, name) for name in ("kind", "topic", "stage", "origin")},
    }
