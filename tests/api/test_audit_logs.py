"""History and the audit trail, as Hindsight's own client reads them."""

import asyncio

from hindsight_client import Hindsight
from hindsight_client_api import ApiClient, AuditApi, Configuration, MemoryApi, UpdateMemoryRequest

from tests.curate.support import LEEDS, WAREHOUSE, WHERE


def test_hindsights_client_edits_and_reads_the_history_and_the_trail(url):
    with Hindsight(base_url=url) as client:
        client.retain("home", WAREHOUSE)
        [memory] = client.recall("home", WHERE).results

    async def use():
        async with ApiClient(Configuration(host=url)) as api:
            await MemoryApi(api).update_memory("home", memory.id, UpdateMemoryRequest(text=LEEDS))
            history = await MemoryApi(api).get_observation_history("home", memory.id)
            return history, await AuditApi(api).list_audit_logs("home"), await AuditApi(api).audit_log_stats("home")

    history, trail, stats = asyncio.run(use())
    assert history[0]["previous_text"] == WAREHOUSE
    assert [entry.action for entry in trail.items] == ["edit", "retain"]
    assert [bucket.actions for bucket in stats.buckets] == [{"edit": 1, "retain": 1}]
