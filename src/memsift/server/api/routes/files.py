"""Retaining uploaded files."""

import json
from dataclasses import replace
from email.message import Message
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Request
from pydantic import AfterValidator, BeforeValidator, ValidationError, model_validator
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.memory import new_id
from memsift.retain import intake
from memsift.retain.files.reading import Upload, texts_of
from memsift.server.api.boundary import LARGEST_BODY, router
from memsift.server.api.fields import App, Body, Who
from memsift.server.api.routes.retain import MemoryItem
from memsift.text.editing import edit_strings
from memsift.text.normalize import clean

routes = router(tag="Files")

MOST_FILES = 10
_FIELDS = {
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
    "request": {"type": "string", "description": 'JSON: {"files_metadata": [one retain item for each file]}'},
}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "required": ["files"], "properties": _FIELDS}}}


def _offered(parsers: list[str]) -> list[str]:
    if "markitdown" not in parsers:
        raise ValueError("memsift's only parser is markitdown")
    return parsers


Parsers = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
Parser = Annotated[Parsers, AfterValidator(_offered)] | None


class FileMetadata(MemoryItem):
    content: str = ""
    update_mode: None = None
    parser: Parser = None

    @model_validator(mode="before")
    @classmethod
    def _metadata_as_text(cls, given: Any) -> Any:
        """Convert metadata values to text. Unlike a retain's, they may be any JSON."""
        if not isinstance(given, dict) or not isinstance(metadata := given.get("metadata"), dict):
            return given
        spelt = {k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for k, v in metadata.items()}
        return given | {"metadata": spelt}


class FilesRequest(Body):
    parser: Parser = None
    files_metadata: list[FileMetadata] | None = None

    @model_validator(mode="before")
    @classmethod
    def _nothing_misplaced(cls, given: Any) -> Any:
        """Refuse misplaced tags or owner. If they were ignored, the files would land in the wrong scope."""
        for name in FileMetadata.model_fields.keys() - cls.model_fields.keys():
            if isinstance(given, dict) and given.get(name) is not None:
                raise ValueError(f"{name} belongs in each entry of files_metadata")
        return given


class InMemory(MultiPartParser):
    spool_max_size = LARGEST_BODY  # Past this a file would be written to disk, with its secrets unmasked.


@routes.post("/files/retain", openapi_extra={"requestBody": {"required": True, "content": _FORM}})
async def retain_files(bank_id: str, services: App, actor: Who, request: Request) -> Json:
    """Retain each file as a document with its own operation. If one cannot be read, none is stored."""
    form = await _form(request)
    try:
        uploads = [await _upload(file) for file in form.getlist("files")]
    finally:
        await form.close()
    now, described = services.clock(), _described(form.get("request"), len(uploads))

    def retain_each() -> Json:
        items = [
            replace(
                about.item(now, []),
                content=text,
                document_id=about.document_id or f"file_{new_id()}",
                metadata={"filename": upload.name} | (about.metadata or {}),
            )
            for about, upload, text in zip(described, uploads, texts_of(uploads), strict=True)
        ]
        return {
            "operation_ids": [intake.retain(services, bank_id, [item], actor, wait=False).id for item in items],
            "document_ids": [item.document_id for item in items],
        }

    return await to_thread.run_sync(retain_each, limiter=request.app.state.retains)


async def _form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidError("files: expected an upload, as multipart/form-data")
    await request.body()  # This is where its size is limited.
    try:
        return await InMemory(request.headers, request.stream(), max_files=MOST_FILES).parse()
    except MultiPartException as error:
        raise InvalidError(f"files: {error.message}") from None


async def _upload(file: UploadFile | str) -> Upload:
    if isinstance(file, str):
        raise InvalidError("files: each needs a file name")
    header = Message()
    header["Content-Type"] = clean(file.content_type or "")
    name = clean(file.filename or "")[-512:]
    return Upload(name, await file.read(), header.get_content_type(), header.get_content_charset())


def _described(request: UploadFile | str | None, count: int) -> list[FileMetadata]:
    if not count:
        raise InvalidError("files: expected at least one file, in the field `files`")
    if isinstance(request, UploadFile):
        raise InvalidError("request: expected JSON in a plain field, not a file")
    try:
        described = FilesRequest.model_validate(edit_strings(from_json(request or "{}"), clean)).files_metadata
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidError(f"{'.'.join(map(str, ('request', *first['loc'])))}: {first['msg']}") from None
    except ValueError:
        raise InvalidError("request: expected JSON") from None
    if described and len(described) != count:
        raise InvalidError(f"files_metadata: it has {len(described)} entries for {count} files")
    return described or [FileMetadata()] * count
