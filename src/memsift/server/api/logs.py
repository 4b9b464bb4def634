"""The log of a server or a worker, as text or as JSON. It holds no memory text, so an erasure need not touch it."""

import json
import logging
import traceback
from datetime import UTC, datetime

from memsift.domain.errors import MemsiftError
from memsift.settings import Settings

_TRUSTED = ("memsift", "uvicorn")


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("memsift").setLevel(logging.INFO)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {_message(record)}"
        return "\n".join([line, *_failure(record).values()]).rstrip()


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": _message(record)}
        return json.dumps(entry | _failure(record))


def _message(record: logging.LogRecord) -> str:
    """Return the record's message. A library may quote what it was reading, so only its location is logged."""
    if record.name.partition(".")[0] in _TRUSTED:
        return record.getMessage().strip()
    return f"{record.name} reported a problem at {record.filename}:{record.lineno}"


def _failure(record: logging.LogRecord) -> dict[str, str]:
    """Describe the record's exception, leaving out its message unless the error is memsift's own."""
    error = record.exc_info and record.exc_info[1]
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if not error:
        return {}
    name = type(error).__name__
    return {
        "error": f"{name}: {error}" if isinstance(error, MemsiftError) else name,
        "traceback": "".join(traceback.format_tb(error.__traceback__)),
    }
