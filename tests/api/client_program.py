"""Uses the operations that need no LLM through the installed hindsight-client, then prints that client's version."""

import asyncio
import sys
from datetime import UTC, datetime
from importlib.metadata import version

from hindsight_client import Hindsight
from hindsight_client_api import models
from hindsight_client_api.exceptions import ApiException

VERSION = version("hindsight-client")
IS_NEW = VERSION != "0.6.1"
BANK, DOCUMENT, VAN = "team: 我们", "notes/van 1", "The van in Porto is blue."


def plain(row):
    """The older client gives dicts where the newer gives models."""
    return row if isinstance(row, dict) else row.to_dict()


async def refusal(call):
    try:
        await call
    except ApiException as error:
        return error.status
    return None


async def set_up(client):
    assert (await client.monitoring.get_version()).features.observations is True
    assert (await client.monitoring.health_endpoint_health_get())["status"] == "healthy"
    if IS_NEW:
        assert (await client.monitoring.get_liveness()).status == "alive"
        assert (await client.monitoring.get_readiness())["status"] == "healthy"
    assert (await client.acreate_bank(BANK, name="Ours", mission="Keep house")).mission == "Keep house"
    assert (await client.banks.update_bank(BANK, models.CreateBankRequest(name="Home"))).name == "Home"
    await client.banks.update_bank_config(BANK, models.BankConfigUpdate(updates={"retain_extraction_mode": "chunks"}))
    assert (await client.banks.get_bank_config(BANK)).overrides["retain_extraction_mode"] == "chunks"


async def retain_and_recall(client):
    said = datetime(2026, 3, 5, tzinfo=UTC)
    kept = await client.aretain(BANK, VAN, said, "fleet", DOCUMENT, {"by": "Ann"}, [{"text": "Fleet"}], tags=["a"])
    assert (kept.success, kept.items_count) == (True, 1)
    extras = {"trace": True, "include_entities": True, "include_chunks": True, "include_source_facts": True}
    found = await client.arecall(BANK, "van", tags=["a"], tags_match="all_strict", **extras)
    [result] = found.results
    assert (result.text, result.metadata, result.document_id) == (VAN, {"by": "Ann"}, DOCUMENT)
    assert (found.chunks[result.chunk_id].text, found.entities["Fleet"].canonical_name) == (VAN, "Fleet")
    if IS_NEW:  # The older client fails on an import of its own here.
        assert (await client.arecall(BANK, "van", tag_groups=[{"not": {"tags": ["a"]}}])).results == []
    assert len((await client.arecall(BANK, "van", types=["observation"])).results) == 1
    assert await refusal(client.arecall("nowhere", "van")) == 404
    return result


async def read(client, result):
    assert plain((await client.memory.list_memories(BANK)).items[0])["fact_type"] == "world"
    assert plain(await client.memory.get_memory(BANK, result.id))["text"] == VAN
    assert (await client.memory.list_tags(BANK)).items[0].tag == "a"
    assert (await client.banks.list_banks()).banks[0].bank_id == BANK
    assert (await client.banks.get_agent_stats(BANK)).total_nodes == 1
    assert (await client.banks.get_memories_timeseries(BANK)).buckets[-1].world == 1
    assert plain((await client.documents.list_documents(BANK)).items[0])["id"] == DOCUMENT
    assert (await client.documents.get_document(BANK, DOCUMENT)).original_text == VAN
    assert (await client.documents.list_document_chunks(BANK, DOCUMENT)).items[0].chunk_id == result.chunk_id
    assert (await client.documents.get_chunk(result.chunk_id)).chunk_text == VAN


async def work_in_background(client):
    items = [{"content": "The shed is red.", "update_mode": "append"}]
    name = (await client.aretain_batch(BANK, items, document_id=DOCUMENT, retain_async=True)).operation_id
    while (status := (await client.operations.get_operation_status(BANK, name)).status) in ("pending", "processing"):
        await asyncio.sleep(0.02)
    assert status == "completed"
    assert (await client.operations.list_operations(BANK)).operations[0].id == name
    assert await refusal(client.operations.cancel_operation(BANK, name)) == 409
    assert await refusal(client.operations.retry_operation(BANK, name)) == 409
    if IS_NEW:
        assert (await client.operations.delete_operation(BANK, name)).success
        assert (await client.operations.get_operation_status(BANK, name)).status == "not_found"
    assert (await client.documents.reprocess_document(BANK, DOCUMENT)).operation_id


async def explore(client):
    [fleet] = [
        entity for entity in (await client.entities.list_entities(BANK)).items if entity.canonical_name == "Fleet"
    ]
    assert (await client.entities.get_entity(BANK, fleet.id)).mention_count == 1
    assert (await client.entities.get_entity_graph(BANK)).total_edges == 1
    assert plain((await client.memory.get_graph(BANK)).table_rows[0])["text"] == VAN
    assert (await client.banks.get_bank_profile(BANK)).mission == "Keep house"
    added = await client.banks.add_bank_background(BANK, models.AddBackgroundRequest(content="and garden"))
    assert added.mission.endswith("and garden")
    request = models.CreateWebhookRequest(url="https://receiver.invalid", enabled=False)
    hook = await client.webhooks.create_webhook(BANK, request)
    assert (await client.webhooks.update_webhook(BANK, hook.id, models.UpdateWebhookRequest(secret="s"))).secret is None
    assert (await client.webhooks.list_webhooks(BANK)).items[0].id == hook.id
    assert (await client.webhooks.list_webhook_deliveries(BANK, hook.id)).items == []
    assert (await client.webhooks.delete_webhook(BANK, hook.id)).success
    assert len((await client.files.file_retain("uploads", [("a.md", b"# Notes")], "{}")).operation_ids) == 1
    assert (await client.banks.delete_bank("uploads")).success


async def change_and_delete(client, result):
    assert (await client.documents.update_document(BANK, DOCUMENT, models.UpdateDocumentRequest(tags=["b"]))).success
    if IS_NEW:
        edited = await client.memory.update_memory(BANK, result.id, models.UpdateMemoryRequest(text="It is green."))
        assert plain(edited)["text"] == "It is green."
        assert (await client.documents.get_document_history(BANK, DOCUMENT)).items[0].kind == "fact_edited"
    assert (await client.documents.delete_document(BANK, DOCUMENT)).memory_units_deleted == 2
    assert (await client.memory.clear_bank_memories(BANK)).deleted_count == 0
    assert (await client.banks.reset_bank_config(BANK)).overrides == {}
    assert (await client.banks.delete_bank(BANK)).success
    assert (await client.banks.list_banks()).banks == []


async def main():
    client = Hindsight(sys.argv[1])
    try:
        await set_up(client)
        result = await retain_and_recall(client)
        await read(client, result)
        await explore(client)
        await work_in_background(client)
        await change_and_delete(client, result)
    finally:
        await client.aclose()
    print(VERSION)


if __name__ == "__main__":
    asyncio.run(main())
