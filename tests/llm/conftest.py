import time

import pytest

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
                waiting = [job for job in tx.jobs._all() if _is_in_hand(services, job)]
            idle = [] if waiting else [*idle, True]
            services.llm_worker.wake()
            time.sleep(0.02)

    return let_pass


def _is_in_hand(services, job):
    return job.status == "processing" or (job.status == "pending" and job.due_at <= services.clock())
