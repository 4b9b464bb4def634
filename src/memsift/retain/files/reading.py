"""Detecting the type of an uploaded file, and extracting its text."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import PurePath

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.retain.files.tables import read_csv, with_rows_named
from memsift.text.normalize import clean
from memsift.text.transcripts import normalise_lines

LONGEST_TEXT = 10_000_000
MOST_SECONDS = 240  # For all the files of a request. Hindsight's clients time out at 300 seconds.
REFUSED = 3
"""The converter's exit status when its output is an error message instead of the text."""

_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "application/pdf": ".pdf",
    "text/html": ".html",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
}
_SAME_AS = {".htm": ".html", ".xhtml": ".html", ".docm": ".docx", ".pptm": ".pptx", ".xlsm": ".xlsx"}
_UNREADABLE = {
    "memsift reads no images or audio; upload their text": ".png .jpg .jpeg .gif .webp .heic .tiff .mp3 .wav .m4a",
    "save it as .docx, .xlsx, .pptx or PDF": ".doc .xls .ppt .rtf .odt .ods .odp .wps .pages .epub .mht .mhtml",
    "unpack it, and upload the files in it": ".zip .gz .tar .7z .rar",
}
_STRAY_NULS = 0.05  # Text pasted from a PDF may have a few, which are dropped.
_converting = threading.Semaphore(2)


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    data: bytes = field(repr=False)
    media_type: str = ""
    charset: str | None = None


def texts_of(uploads: Sequence[Upload]) -> list[str]:
    """The text of each upload. If any file cannot be read, the error names it and nothing is returned."""
    deadline, texts = time.monotonic() + MOST_SECONDS, []
    for upload in uploads:
        try:
            texts.append(_text_of(upload, deadline))
        except InvalidError as error:
            raise type(error)(f"{upload.name[:200]}: {error}") from None
    return texts


def _text_of(upload: Upload, deadline: float) -> str:
    suffix = PurePath(upload.name).suffix.lower()
    suffix = _SAME_AS.get(suffix, suffix) or _SUFFIXES.get(upload.media_type, "")
    for remedy, suffixes in _UNREADABLE.items():
        if suffix in suffixes.split():
            raise InvalidError(f"{suffix} files cannot be read; {remedy}")
    if not upload.data:
        raise InvalidError("it is empty")
    text = _converted(upload, suffix, deadline) if suffix in _SUFFIXES.values() else _decoded(upload)
    if len(text) > LONGEST_TEXT:
        raise TooLargeError(f"its text may be at most {LONGEST_TEXT} characters; split it")
    text = clean(normalise_lines(text))
    if not text.strip():
        raise InvalidError("it holds no text" + ("; a scan needs OCR first" if suffix == ".pdf" else ""))
    is_csv = suffix in (".csv", ".tsv") or (not suffix and upload.media_type == "text/csv")
    return with_rows_named(read_csv(text) if is_csv else text).strip()


def _decoded(upload: Upload) -> str:
    encoding = upload.charset or json.detect_encoding(upload.data)  # Detects UTF-8, 16 or 32 from the first bytes.
    try:
        text = upload.data.decode(encoding).rstrip("\0\x1a")
    except (LookupError, ValueError):
        remedy = "save it as UTF-8, or name its encoding in its Content-Type, such as text/plain; charset=gb18030"
        raise InvalidError(f"it is not {encoding[:40].upper()} text; {remedy}") from None
    if text.count("\0") > len(text) * _STRAY_NULS or text.startswith("%PDF-"):
        raise InvalidError(f"it is not text, and its name ends in none of {', '.join(_SUFFIXES.values())}")
    return text


def _converted(upload: Upload, suffix: str, deadline: float) -> str:
    """Convert a file in a subprocess, which can be killed on timeout and frees the parsers' memory when it exits."""
    if find_spec("markitdown") is None:
        raise InvalidError(f'{suffix} files need the `files` extra; install memsift with pip install ".[files]"')
    command = [sys.executable, "-P", "-m", "memsift.retain.files.converter", suffix, upload.charset or ""]
    try:
        with _converting:
            timeout = max(deadline - time.monotonic(), 0)
            done = subprocess.run(command, input=upload.data, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        raise TooLargeError(f"one request's files must convert in {MOST_SECONDS} seconds; send less at once") from None
    if done.returncode not in (0, REFUSED):
        raise InvalidError(f"the converter ended with status {done.returncode}; it may have run out of memory")
    if done.returncode == REFUSED:
        raise InvalidError(done.stdout.decode())
    return done.stdout.decode()
