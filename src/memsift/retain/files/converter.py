"""The program that turns a PDF, Office or HTML file on its standard input into text on its standard output."""

import sys
from contextlib import redirect_stdout, suppress
from io import BytesIO
from zipfile import ZipFile

from memsift.domain.errors import InvalidError
from memsift.retain.files.reading import REFUSED
from memsift.retain.files.typesetting import as_prose
from memsift.retain.files.workbooks import read_workbook

LARGEST_UNPACKED, MOST_ENTRIES = 256 << 20, 10_000
MOST_MEMORY = 3 << 30
_ENCRYPTED_OR_OLD = b"\xd0\xcf\x11\xe0"  # The magic number of a compound file.


def _convert(data: bytes, suffix: str, charset: str | None) -> str:
    if suffix == ".pdf":
        return _read_pdf(data)
    if suffix != ".html":
        _check_package(data, suffix)
    return read_workbook(data) if suffix == ".xlsx" else _as_markdown(data, suffix, charset)


def _read_pdf(data: bytes) -> str:
    """Extract a PDF's text. markitdown is not used: it runs words together in tightly set text, such as TeX's."""
    import pypdfium2  # type: ignore[import-untyped]

    try:
        pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)]
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InvalidError("it has a password; save a copy without one") from None
        raise
    return as_prose("\n\n".join(pages))


def _as_markdown(data: bytes, suffix: str, charset: str | None) -> str:
    # `MarkItDown` itself is not used: it guesses at types, unpacks archives and fetches addresses.
    from markitdown import ArchiveLimits, DocumentConverter, StreamInfo, converters

    kinds: dict[str, type[DocumentConverter]] = {
        ".html": converters.HtmlConverter,
        ".docx": converters.DocxConverter,
        ".pptx": converters.PptxConverter,
    }
    result = kinds[suffix]().convert(
        BytesIO(data),
        StreamInfo(extension=suffix, charset=charset),
        archive_limits=ArchiveLimits(LARGEST_UNPACKED, 4 * LARGEST_UNPACKED, ratio_grace_bytes=LARGEST_UNPACKED),
        # Escapes would hide a key such as sk_live_… from masking, and a name such as created_at from search.
        escape_underscores=False,
        escape_asterisks=False,
    )
    return result.markdown


def _check_package(data: bytes, suffix: str) -> None:
    """Refuse an encrypted or oversized Office file. `zipfile` never reads past an entry's stated size."""
    if data.startswith(_ENCRYPTED_OR_OLD):
        raise InvalidError(f"it has a password, or is in Office's old format; save it as a plain {suffix} file")
    entries = ZipFile(BytesIO(data)).infolist()
    if len(entries) > MOST_ENTRIES or sum(entry.file_size for entry in entries) > LARGEST_UNPACKED:
        raise InvalidError(f"it may unpack to at most {LARGEST_UNPACKED >> 20} MB, in {MOST_ENTRIES} entries")


def _reason(error: Exception, suffix: str) -> str:
    """Why the conversion failed. A parser's own message may quote the file, so only its type is used."""
    kind = type(error).__name__
    if isinstance(error, InvalidError):
        return str(error)
    if isinstance(error, MemoryError) or kind.endswith("LimitExceeded"):
        return "it is too large to convert; split it"
    if isinstance(error, ImportError) or kind == "MissingDependencyException":
        return 'part of the `files` extra is missing; install memsift with pip install ".[files]"'
    return f"it is damaged, or is not a {suffix} file ({kind})"


def _stay_offline(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise OSError("the converter may not use the network")


def main(suffix: str, charset: str) -> int:
    sys.addaudithook(_stay_offline)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    data, status = sys.stdin.buffer.read(), 0
    try:
        with redirect_stdout(sys.stderr):
            text = _convert(data, suffix, charset or None)
    except Exception as error:  # noqa: BLE001 - five parsers, and none says what it raises.
        text, status = _reason(error, suffix), REFUSED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
