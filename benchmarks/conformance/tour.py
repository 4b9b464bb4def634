"""The requests: every operation as it is meant to be used, and the usual mistakes."""

import json
from uuid import uuid4

from benchmarks.conformance.caller import UNKNOWN

SECRET = "a shared secret"
NOWHERE = {"bank_id": f"nowhere-{uuid4().hex[:8]}"}
NOTE = {
    "content": "Mira keeps bees in Porto.",
    "timestamp": "2026-03-05T10:00:00Z",
    "context": "a diary",
    "document_id": "diary",
    "metadata": {"by": "Ann"},
    "tags": ["home"],
    "entities": [{"text": "Mira", "type": "PERSON"}, {"text": "Porto"}],
}
OTHER = NOTE | {"content": "Mira sells honey at the market in Porto.", "document_id": "market"}
MODEL = {"name": "Bees", "source_query": "Who keeps bees?"}


def tour(ask, receiver):
    for part in (service, banks, memories, documents, entities, operations, files):
        part(ask)
    webhooks(ask, receiver)
    for part in (directives, reflecting, mental_models, observations, transfer, logs, absent, missing_bank, ending):
        part(ask)


def service(ask):
    for path in ("/version", "/health", "/health/ready", "/health/live", "/metrics"):
        ask(f"GET {path}")


def banks(ask):
    ask("PUT ~", body={"name": "Ours", "mission": "Keep house", "disposition_empathy": 4})
    ask("PUT ~", "a trait out of range", {"disposition_empathy": 6})
    ask("PUT ~", "an id too long", {}, ids={"bank_id": "x" * 200})
    ask("PATCH ~", body={"name": "Home"})
    # Neither server then needs an LLM to retain, so both hold the same memories.
    ask("PATCH ~/config", body={"updates": {"retain_extraction_mode": "chunks", "enable_auto_consolidation": False}})
    ask("PATCH ~/config", "an unknown key", {"updates": {"colour": "red"}})
    ask("PATCH ~/config", "a wrong type", {"updates": {"retain_chunk_size": "large"}})
    ask("PATCH ~/config", "no wrapper", {"retain_chunk_size": 3000})
    ask("GET ~/config")
    ask("GET ~/profile")
    ask("PUT ~/profile", body={"disposition": {"skepticism": 3, "literalism": 3, "empathy": 4}})
    ask("POST ~/background", body={"content": "Keep house"})


def memories(ask):
    ask("POST ~/memories", body={"items": [NOTE, OTHER]})
    ask("POST ~/memories", "no items", {"items": []})
    ask("POST ~/memories", "blank content", {"items": [{"content": " "}]})
    ask("POST ~/memories", "a bad time", {"items": [NOTE | {"timestamp": "soon"}]})
    ask("POST ~/memories", "a number in metadata", {"items": [NOTE | {"metadata": {"n": 1}}]})
    ask("POST ~/memories", "append with no id", {"items": [{"content": "More.", "update_mode": "append"}]})
    ask("POST ~/memories", "broken JSON", content=b"{", headers={"Content-Type": "application/json"})
    ask("GET /v1/default/banks", query={"q": ask.ids["bank_id"]})
    ask("GET ~/memories/list", query={"q": "bees"}, keep={"memory_id": "items.0.id", "chunk_id": "items.0.chunk_id"})
    ask("GET ~/memories/list", "a bad state", query={"state": "lost"})
    ask("GET ~/memories/list", "a negative limit", query={"limit": -1})
    ask("GET ~/memories/list", "a bad date", query={"start_date": "soon"})
    question = {"query": "Who keeps bees?"}
    ask("POST ~/memories/recall", body=question)
    ask("POST ~/memories/recall", "with everything", question | {"trace": True, "include": {"chunks": {}}})
    ask("POST ~/memories/recall", "no word", {"query": "?"})
    ask("POST ~/memories/recall", "a bad type", question | {"types": ["rumour"]})
    ask("POST ~/memories/recall", "a bad time", question | {"query_timestamp": "soon"})
    ask("POST ~/memories/recall", "two filters", question | {"tags": ["home"], "tag_groups": [{"tags": ["home"]}]})
    ask("GET ~/memories/{memory_id}")
    ask("PATCH ~/memories/{memory_id}", body={"context": "a journal", "occurred_start": "2026-03-01T00:00:00Z"})
    ask("PATCH ~/memories/{memory_id}", "no field", {})
    ask("PATCH ~/memories/{memory_id}", "empty text", {"text": ""})
    ask("GET ~/memories/{memory_id}/history")
    ask("PATCH ~/memories/{memory_id}", "invalidate", {"state": "invalidated", "reason": "wrong"})
    ask("GET ~/memories/list", "invalidated", query={"state": "invalidated"})
    ask("PATCH ~/memories/{memory_id}", "edit the invalidated", {"text": "Mira keeps wasps."})
    ask("PATCH ~/memories/{memory_id}", "restore", {"state": "valid"})
    _wrong_ids(ask, "GET ~/memories/{memory_id}", "memory_id")
    ask("POST ~/memories/dry-run-extract", body={"content": NOTE["content"]})
    for path in ("tags", "stats", "stats/memories-timeseries"):
        ask(f"GET ~/{path}")
    ask("GET ~/stats/memories-timeseries", "a bad period", query={"period": "ever"})


def documents(ask):
    ask.ids["document_id"] = "diary"
    ask("GET ~/documents")
    ask("GET ~/documents", "a search", query={"q": "bees"})
    for path in ("", "/chunks", "/history"):
        ask(f"GET ~/documents/{{document_id}}{path}")
        ask(f"GET ~/documents/{{document_id}}{path}", "unknown", ids={"document_id": UNKNOWN})
    ask("GET /v1/default/chunks/{chunk_id}")
    ask("GET /v1/default/chunks/{chunk_id}", "unknown", ids={"chunk_id": UNKNOWN})
    ask("PATCH ~/documents/{document_id}", body={"tags": ["home", "bees"]})
    ask("PATCH ~/documents/{document_id}", "no field", {})
    ask("POST ~/documents/{document_id}/reprocess", ids={"document_id": "market"})
    ask("POST ~/documents/{document_id}/reprocess", "unknown", ids={"document_id": UNKNOWN})
    ask.settle()


def entities(ask):
    ask("GET ~/entities", keep={"entity_id": "items.0.id"})
    ask("GET ~/entities", "by tag groups", query={"tag_groups": json.dumps([{"tags": ["home"]}])})
    ask("GET ~/entities", "broken tag groups", query={"tag_groups": "["})
    ask("GET ~/entities/{entity_id}")
    _wrong_ids(ask, "GET ~/entities/{entity_id}", "entity_id")
    ask("GET ~/entities/graph")
    ask("GET ~/graph")
    ask("GET ~/graph", "an unknown chunk", query={"chunk_id": "none"})


def operations(ask):
    item = OTHER | {"document_id": "later"}
    ask("POST ~/memories", "async", {"items": [item], "async": True}, keep={"operation_id": "operation_id"})
    ask.settle()
    ask("GET ~/operations")
    ask("GET ~/operations", "too many", query={"limit": 101})
    ask("GET ~/operations/{operation_id}")
    ask("DELETE ~/operations/{operation_id}", "finished")
    ask("POST ~/operations/{operation_id}/retry", "finished")
    ask("DELETE ~/operations/{operation_id}/delete")
    for route in ("GET ~/operations/{operation_id}", "DELETE ~/operations/{operation_id}"):
        _wrong_ids(ask, route, "operation_id")
    slow = [{"content": f"Shelf {n} holds {n * 7} jars. " * 100, "document_id": f"shelf-{n}"} for n in range(30)]
    ask("POST ~/memories", "slow", {"items": slow, "async": True}, keep={"operation_id": "operation_id"})
    ask("DELETE ~/operations/{operation_id}")
    ask("POST ~/operations/{operation_id}/retry")
    ask.settle()
    ask("DELETE ~/documents/{document_id}", ids={"document_id": "later"})
    ask("DELETE ~/documents/{document_id}", "unknown", ids={"document_id": UNKNOWN})


def files(ask):
    def upload(case, name="note.txt", content=b"The shed is red.", **request):
        return ask("POST ~/files/retain", case, files={"files": (name, content)}, data={"request": json.dumps(request)})

    upload("", files_metadata=[{"document_id": "shed", "tags": ["home"]}])
    upload("metadata for two", files_metadata=[{}, {}])
    upload("misplaced tags", tags=["home"])
    upload("an unknown parser", parser="none")
    upload("a damaged file", "letter.docx", b"PK\3\4\xff\xfe\0\0")
    ask.settle(5)


def webhooks(ask, receiver):
    hook = {"url": receiver.url, "secret": SECRET, "event_types": ["retain.completed"]}
    ask("POST ~/webhooks", body=hook, keep={"webhook_id": "id"})
    ask("POST ~/webhooks", "no URL", {"url": "hook"})
    ask("GET ~/webhooks")
    ask("PATCH ~/webhooks/{webhook_id}", body={"http_config": {"headers": {"X-Team": "bees"}}})
    ask("PATCH ~/webhooks/{webhook_id}", "no field", {})
    ask("POST ~/memories", "announced", {"items": [OTHER | {"document_id": "announced"}]})
    ask.replies["The request that a webhook receives"] = receiver.next_request(SECRET)
    ask("GET ~/webhooks/{webhook_id}/deliveries")
    _wrong_ids(ask, "GET ~/webhooks/{webhook_id}/deliveries", "webhook_id")
    ask("DELETE ~/webhooks/{webhook_id}")
    _wrong_ids(ask, "DELETE ~/webhooks/{webhook_id}", "webhook_id")


def directives(ask):
    ask("POST ~/directives", body={"name": "Brief", "content": "Answer briefly."}, keep={"directive_id": "id"})
    ask("POST ~/directives", "no content", {"name": "Brief"})
    ask("GET ~/directives")
    ask("GET ~/directives/{directive_id}")
    ask("PATCH ~/directives/{directive_id}", body={"priority": 2})
    ask("DELETE ~/directives/{directive_id}")
    _wrong_ids(ask, "GET ~/directives/{directive_id}", "directive_id")


def reflecting(ask):
    ask("POST ~/health/llm")
    ask("POST ~/reflect", body={"query": "Who keeps bees?"})
    ask("POST ~/reflect", "with everything", {"query": "Who keeps bees?", "include": {"facts": {}, "tool_calls": {}}})
    ask("POST ~/reflect", "no query", {})
    for operation in ("retain", "consolidation", "reflect", "other"):
        ask("POST ~/prompts/preview", operation, {"operation": operation})


def mental_models(ask):
    one = "~/mental-models/{mental_model_id}"
    ask.ids["mental_model_id"] = "bees"  # A Hindsight with no LLM answers 500, yet keeps the model.
    ask("POST ~/mental-models", body=MODEL | {"id": "bees"})
    ask("POST ~/mental-models", "no query", {"name": "Bees"})
    ask.settle(20)
    ask("GET ~/mental-models")
    ask("GET ~/mental-models", "in full", query={"detail": "full"})
    ask(f"GET {one}")
    ask(f"PATCH {one}", body={"name": "Hives", "tags": ["home"]})
    ask("GET ~/tags", "of mental models", query={"source": "mental_models"})
    ask(f"POST {one}/dry-run-refresh")
    ask(f"POST {one}/refresh")
    ask.settle(20)
    ask(f"GET {one}/history")
    ask(f"POST {one}/clear")
    ask(f"DELETE {one}")
    ask(f"GET {one}", "unknown")


def observations(ask):
    ask("GET ~/observations/scopes")
    ask("POST ~/consolidation-strategies/preview", body={"strategies": []})
    ask("DELETE ~/memories/{memory_id}/observations")
    ask("DELETE ~/observations")
    ask("POST ~/consolidation/recover")
    ask("POST ~/consolidate")
    ask.settle(20)


def transfer(ask):
    copies = [f"{ask.ids['bank_id']}-{kind}" for kind in ("restored", "cloned")]
    for route in ("~/document-transfer/export", "~/transfer/export"):
        ask(f"POST {route}", keep={"operation_id": "operation_id"})
    ask.settle(20)
    ask("GET ~/operations/{operation_id}", "an export", keep={"address": "result_metadata.download_url"})
    ask.ids["key"] = ask.ids["address"].removeprefix("/v1/default/files/download/")
    archive = {"file": ("bank.zip", ask("GET /v1/default/files/download/{key}").content)}
    ask("GET /v1/default/files/download/{key}", "unknown", ids={"key": f"exports/{UNKNOWN}"})
    ask(
        "POST ~/transfer/import",
        files=archive,
        query={"target_bank_id": copies[0]},
        keep={"operation_id": "operation_id"},
    )
    ask("POST ~/transfer/import", "no ZIP", files={"file": ("bank.zip", b"text")}, query={"mode": "merge"})
    ask.settle(20)
    ask("GET ~/operations/{operation_id}", "an import")
    ask("POST ~/document-transfer", files=archive)
    ask("POST ~/clone", query={"target_bank_id": copies[1]})
    ask("POST ~/clone", "onto itself", query={"target_bank_id": ask.ids["bank_id"]})
    ask.settle(20)
    for copy in copies:
        ask("DELETE ~", copy.rpartition("-")[2], ids={"bank_id": copy})


def logs(ask):
    ask("GET ~/audit-logs", keep={"log_id": "items.0.id"})
    ask("GET ~/audit-logs/{log_id}")
    _wrong_ids(ask, "GET ~/audit-logs/{log_id}", "log_id")
    for path in ("audit-logs/stats", "llm-requests", "llm-requests/stats"):
        ask(f"GET ~/{path}")


def absent(ask):
    ask("GET ~/document-transfer")
    ask("POST ~/entities/{entity_id}/regenerate")
    ask.ids["alias"] = f"{ask.ids['bank_id']}-alias"
    ask("POST ~/aliases", body={"alias": ask.ids["alias"]})
    ask("GET ~/aliases")
    ask("PATCH ~/aliases/{alias}", body={"primary": True})
    ask("DELETE ~/aliases/{alias}")
    ask("GET ~/export")
    ask("POST ~/import", body={"version": "1"}, query={"dry_run": True})
    ask("GET /v1/bank-template-schema")
    ask("POST ~/knowledge-base/folders", body={"name": "Garden"}, keep={"node_id": "id"})
    ask("POST ~/knowledge-base/pages", body=MODEL, keep={"page_id": "page_id"})
    for path in ("tree", "export", "pages/{page_id}"):
        ask(f"GET ~/knowledge-base/{path}")
    ask("GET ~/knowledge-base/search", query={"q": "bees"})
    ask("PATCH ~/knowledge-base/nodes/{node_id}", body={"name": "Yard"})
    ask("DELETE ~/knowledge-base/nodes/{node_id}")
    ask("GET ~/attachments/{attachment_id}")


def missing_bank(ask):
    lists = "config stats tags memories/list documents operations entities entities/graph graph webhooks directives"
    for path in (*lists.split(), "mental-models", "observations/scopes", "audit-logs", "llm-requests"):
        ask(f"GET ~/{path}", "no such bank", ids=NOWHERE)
    for route in (
        "POST ~/memories/recall",
        "POST ~/reflect",
        "PATCH ~",
        "POST ~/consolidate",
        "POST ~/transfer/export",
    ):
        ask(route, "no such bank", {"query": "bees"}, ids=NOWHERE)
    for path in ("/memories", "/observations", "/config", ""):
        ask(f"DELETE ~{path}", "no such bank", ids=NOWHERE)
    ask("POST ~/webhooks", "a new bank", {"url": "https://receiver.invalid", "enabled": False}, ids=NOWHERE)
    ask("DELETE ~", "a new bank", ids=NOWHERE)


def ending(ask):
    ask("DELETE ~/memories", "a bad type", query={"type": "rumour"})
    for path in ("/config", "/memories", ""):
        ask(f"DELETE ~{path}")


def _wrong_ids(ask, route, name):
    ask(route, "unknown", ids={name: UNKNOWN})
    ask(route, "no UUID", ids={name: "12"})
