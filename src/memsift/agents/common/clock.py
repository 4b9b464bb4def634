"""The time, as it is sent to the server."""

from datetime import datetime


def now() -> str:
    return datetime.now().astimezone().isoformat()
