import time

import pytest

from memsift.llm.calls import obstacle
from tests.llm.provider import Provider


@pytest.fixture
def provider():
    """Not started."""
    scripted = Provider()
    yield scripted
    scripted.stop()


@pytest.fixture
def llm(provider):
    provider.start()
    return provider


@pytest.fixture
def settings(settings, provider, request):
    """A test may change these with `@pytest.mark.settings(...)`."""
    changes = marker.kwargs if (marker := request.node.get_closest_marker("settings")) else {}
    ours = {"llm_url": provider.url, "llm_model": "scripted", "llm_key": "key-for-tests", "upkeep_seconds": 0.2}
    return type(settings)(**settings.model_dump() | ours | changes)


@pytest.fixture
def rest(services, clock):
    """Lets time pass, and waits until all that came due has been done."""

    def let_pass(**time_passed):
        clock.advance(**time_passed)
        deadline = time.monotonic() + 60
        idle = []
        while len(idle) < 2:
            assert time.monotonic() < deadline
            with services.store.read() as tx:
                waiting = [errand for errand in tx.errands._all() if _is_in_hand(services, errand)]
            idle = [] if waiting else [*idle, True]
            services.llm_worker.wake()
            time.sleep(0.02)

    return let_pass


def _is_in_hand(services, errand):
    now = services.clock()
    if errand.due_at <= now:
        return obstacle(services) is None
    lease = 2 * services.settings.llm_timeout_seconds + 60
    return errand.attempts > 0 and lease - 1 < (errand.due_at - now).total_seconds() <= lease
