import httpx2
import pytest

from tests.audit.polluted import CAUSE, FIX, LASTING, NEW, OLD, STEPS, TWINS
from tests.support import Bank


@pytest.fixture
def bank(url, clock):
    """The bank that the command line works on."""
    with httpx2.Client(base_url=url, trust_env=False, timeout=None) as http:
        yield Bank(http, clock, "default").create()


@pytest.fixture
def polluted(chunks):
    """A bank that kept everything it was told."""
    rows = [
        *((text, "debugging", 20 - minute / 1440) for minute, text in enumerate([*STEPS, CAUSE, FIX])),
        *((text, f"chat-{day}", day) for day, text in enumerate([NEW, *LASTING, *TWINS, OLD], 1)),
    ]
    about = {"update_mode": "append"}
    items = [{"content": text, "document_id": at, "timestamp": chunks.clock.ago(days=ago)} for text, at, ago in rows]
    chunks.post("/memories", items=[item | about for item in items])
    return chunks
