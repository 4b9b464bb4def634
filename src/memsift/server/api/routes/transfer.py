"""Export and import, under Hindsight's names for them."""

from collections.abc import AsyncIterator
from io import BytesIO
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from starlette.datastructures import UploadFile
from starlette.types import Message

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.job import Job
from memsift.domain.json import Json
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Who, uuid_in
from memsift.transfer import importing
from memsift.transfer.adopting import Conflict
from memsift.transfer.archive import LARGEST_FILE, Archive
from memsift.transfer.exporting import request_export, write_export
from memsift.transfer.markdown import is_markdown
from memsift.transfer.outcome import download_url

routes = router("/v1/default", tag="Transfer")
BANK = "/banks/{bank_id}"

_FILE = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}


async def _upload(request: Request) -> AsyncIterator[UploadFile]:
    """Parse the upload here, so that its size is checked as it arrives."""
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if max(received, int(request.headers.get("content-length", 0))) > LARGEST_FILE:
            raise TooLargeError(f"file: it may be at most {LARGEST_FILE >> 20} MB")
        return message

    async with Request(request.scope, receive).form(max_files=1) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InvalidError("file: expected an archive, uploaded as multipart/form-data")
        yield file


Upload = Annotated[UploadFile, Depends(_upload)]
Documents = Annotated[list[str] | None, Query(max_length=10_000)]


@routes.post(f"{BANK}/transfer/export", status_code=202)
def export_bank(
    bank_id: str,
    services: App,
    actor: Who,
    include_data: bool = True,
    include_bank_config: bool = True,
    include_history: bool = False,
    document_id: Documents = None,
    name: Annotated[str | None, Query(max_length=4096, description="The copy's name; .md gives Markdown.")] = None,
) -> Json:
    """Request an export. History always comes with a whole bank's data, since rulings and undo rest on it."""
    job = request_export(
        services, bank_id, actor, name=name, data=include_data, settings=include_bank_config, only=document_id or []
    )
    return _submitted(job) | {"download_url": download_url(job)}


@routes.post(f"{BANK}/document-transfer/export", status_code=202, deprecated=True)
def export_documents(
    bank_id: str,
    services: App,
    actor: Who,
    document_id: Documents = None,
    include_observations: bool = False,
    include_knowledge_base: bool = False,
) -> Json:
    """Request an export of documents. Observations always come with their facts."""
    return _submitted(request_export(services, bank_id, actor, settings=False, only=document_id or []))


@routes.get("/files/download/{key:path}", response_class=Response)
def download(key: str, services: App) -> Response:
    """Download an export, which is made now from the bank's current contents."""
    file = BytesIO()
    name = write_export(services, uuid_in("key", key.removeprefix("exports/")), file)
    saved_as = quote(name.replace("\\", "/").rpartition("/")[2], safe="")
    return Response(
        file.getbuffer(),
        media_type="text/markdown" if is_markdown(name) else "application/zip",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{saved_as}", "Cache-Control": "no-store"},
    )


@routes.post(f"{BANK}/transfer/import", status_code=202, openapi_extra=_UPLOAD)
def import_bank(
    bank_id: str,
    file: Upload,
    services: App,
    actor: Who,
    mode: Literal["restore", "merge"] = "restore",
    target_bank_id: str | None = None,
    document_conflict: Conflict = "skip",
    include_data: bool = True,
    include_bank_config: bool = True,
    include_history: bool = False,
    dry_run: bool = False,
) -> Json:
    """Import an archive. `restore` makes a new bank, and `merge` adds to the one in the path."""
    if mode == "merge" and target_bank_id not in (None, bank_id):
        raise InvalidError("target_bank_id: a merge goes into the bank that the path names")
    archive, is_new = Archive(file.file), mode == "restore"
    request = importing.ImportOptions(
        bank_id=(target_bank_id or archive.manifest.source_bank_id) if is_new else bank_id,
        actor=actor,
        asked_of=bank_id if is_new else None,
        conflict=document_conflict,
        data=include_data,
        settings=include_bank_config,
        dry_run=dry_run,
    )
    return _imported(importing.import_archive(services, archive, request))


@routes.post(f"{BANK}/document-transfer", status_code=202, deprecated=True, openapi_extra=_UPLOAD)
def import_documents(bank_id: str, file: Upload, services: App, actor: Who, on_conflict: Conflict = "skip") -> Json:
    request = importing.ImportOptions(bank_id=bank_id, actor=actor, conflict=on_conflict, settings=False)
    return _imported(importing.import_archive(services, Archive(file.file), request))


def _submitted(job: Job | None) -> Json:
    return {"operation_id": job and job.id, "status": job.status if job else "completed"}


def _imported(imported: importing.Imported) -> Json:
    tally = imported.tally
    summary = {name: getattr(tally, name) for name in ("kept", "retired", "merged", "secrets", "settings")}
    return _submitted(imported.job) | {"summary": summary | {"skipped": +tally.skipped, "restored": imported.restored}}
