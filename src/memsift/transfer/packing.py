"""Converting a bundle to and from archive entries, in Hindsight's layout."""

from collections import Counter
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.transfer.archive import Archive, ArchiveManifest, Own, Packer
from memsift.transfer.bundle import (
    Bundle,
    DirectiveRow,
    Fact,
    ImportedDocument,
    Lenient,
    MentalModelRow,
    Name,
    Note,
    Observation,
    Text,
    Time,
    checked,
    decoded,
)
from memsift.transfer.hindsight import note_edits, note_left_behind, place

_BANKS, _OBSERVATIONS, _NOTES = "banks.json", "observations.json", "memsift/notes.jsonl"
_DIRECTIVES, _MENTAL_MODELS = "directives.json", "mental_models.json"
_INVALIDATED, _OPERATIONS = "data/invalidated_memory_units.json", "data/async_operations.json"

_INVALIDATED_COLUMNS = {
    *("text", "fact_type", "context", "metadata", "tags", "chunk_index", "invalidation_reason"),
    *("mentioned_at", "occurred_start", "occurred_end", "created_at", "edited_at", "invalidated_at"),
}


class _BankRow(Lenient):
    name: Text | None = None
    mission: Text | None = None
    config: Annotated[Json, BeforeValidator(decoded)] = Field(default_factory=dict)


class _Invalidated(Fact):
    document_id: Name | None = None


class _Event(Lenient):
    kind: str = ""
    fact_id: str = ""
    created_at: Time = None


class _Result(Lenient):
    document_events: tuple[_Event, ...] = ()


class _Operation(Lenient):
    result_metadata: Annotated[_Result, BeforeValidator(decoded)] = _Result()


def pack(packer: Packer, bundle: Bundle, bank_id: str, now: datetime, tables: dict[str, int] | None = None) -> None:
    """Write the bundle and close the archive. `tables` counts the rows of a whole bank that are in it already."""
    for number, document in enumerate(bundle.documents):
        packer.json(f"documents/{number:06}.json", document)
    # Hindsight does not read a document's `retired_facts`, so they are written again where it looks for them.
    retired = [
        {"bank_id": bank_id, "document_id": document.id, "entity_names": fact.entities, "event_date": fact.mentioned_at}
        | fact.model_dump(include=_INVALIDATED_COLUMNS)
        | {"updated_at": fact.invalidated_at}
        for document in bundle.documents
        for fact in document.retired_facts
    ]
    packer.json(_INVALIDATED, retired)
    packer.json(_OBSERVATIONS, bundle.observations)
    if bundle.name:
        packer.json(_BANKS, [{"bank_id": bank_id, "name": bundle.name, "config": bundle.settings}])
    for name, rows in ((_DIRECTIVES, bundle.directives), (_MENTAL_MODELS, bundle.mental_models)):
        if rows:  # Hindsight would insert these as they are, and needs more columns than memsift has.
            packer.json(f"memsift/{name}", rows)
    if bundle.notes:
        packer.lines(_NOTES, bundle.notes)
    manifest = ArchiveManifest(
        schema_version=1,
        source_bank_id=bank_id,
        exported_at=now,
        archive_type="bank" if bundle.name else "documents",
        document_count=len(bundle.documents),
        fact_count=sum(len(document.facts) for document in bundle.documents),
        observation_count=len(bundle.observations),
        invalidated_memory_count=len(retired),
        memsift=Own(tables=tables or {}, skipped=bundle.skipped),
    )
    packer.close(manifest)


def unpack_settings(archive: Archive) -> Bundle:
    row = checked(_BankRow, next(iter(archive.rows(_BANKS)), {}), _BANKS)
    return Bundle(name=row.name, settings=({"reflect_mission": row.mission} if row.mission else {}) | row.config)


def unpack(archive: Archive) -> Bundle:
    manifest, bundle = archive.manifest, unpack_settings(archive)
    bundle.documents = [checked(ImportedDocument, archive.json(name), name) for name in archive.names("documents")]
    bundle.observations = [checked(Observation, row, _OBSERVATIONS) for row in archive.rows(_OBSERVATIONS)]
    bundle.notes = [checked(Note, row, where) for where, row in archive.lines(_NOTES)]
    folder = "memsift/" if manifest.memsift else ""
    bundle.directives = [checked(DirectiveRow, row, _DIRECTIVES) for row in archive.rows(folder + _DIRECTIVES)]
    bundle.mental_models = [
        checked(MentalModelRow, row, _MENTAL_MODELS) for row in archive.rows(folder + _MENTAL_MODELS)
    ]
    invalidated = [checked(_Invalidated, row, _INVALIDATED) for row in archive.rows(_INVALIDATED)]
    for what, found, listed in (
        ("documents", len({document.id for document in bundle.documents}), manifest.document_count),
        ("observations", len(bundle.observations), manifest.observation_count),
        ("invalidated facts", len(invalidated), manifest.invalidated_memory_count),
    ):
        if found < listed:
            raise InvalidError(f"the archive is incomplete: it lists {listed} {what} and holds {found}")
    if manifest.memsift:
        bundle.skipped = +Counter(manifest.memsift.skipped)
        return bundle
    edits = _edits(archive)
    for fact in bundle.facts():
        fact.edited_at = edits.get(fact.source_id or "")
    place(bundle, [(row.document_id, row.invalidated()) for row in invalidated])
    note_edits(bundle)
    kinds = ("knowledge_page", "webhook", "attachment")
    note_left_behind(bundle, {kind: getattr(manifest, f"{kind}_count") for kind in kinds})
    return bundle


def _edits(archive: Archive) -> dict[str, datetime | None]:
    """When each fact was last edited, by id. Only the log of operations records this."""
    results = (checked(_Operation, row, _OPERATIONS).result_metadata for row in archive.rows(_OPERATIONS))
    edits = [event for result in results for event in result.document_events if event.kind == "fact_edited"]
    dated = sorted((event.created_at, event.fact_id) for event in edits if event.created_at)
    return {fact_id: moment for moment, fact_id in dated}
