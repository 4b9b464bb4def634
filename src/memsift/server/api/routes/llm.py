"""The LLM itself: its calls, its prompts, and whether it answers."""

from collections import Counter
from datetime import timedelta
from typing import Literal

from memsift.curate import banks
from memsift.domain.json import Json
from memsift.domain.llm import FAULTS, LlmRequest
from memsift.domain.selection import ALL, Window
from memsift.llm import dry_run, usage
from memsift.llm.calls import Instruction
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Dated, Name, Paged
from memsift.server.api.shapes import envelope, iso
from memsift.server.api.time_buckets import PeriodName, TimeBuckets

routes = router(tag="LLM")

_OPERATIONS = ("retain", "consolidation", "reflect")


class PromptRequest(Body):
    operation: Literal["retain", "consolidation", "reflect"] = "retain"
    strategy: Name | None = None


@routes.get("/llm-requests")
def list_llm_requests(
    bank_id: str,
    paging: Paged,
    dates: Dated,
    services: App,
    status: Literal["success", "error"] | None = None,
    operation: str | None = None,
    trace_id: str | None = None,
) -> Json:
    """List the last 90 days' calls: tokens, time and outcome, but no text. `trace_id` is an operation's id."""
    window, failed = dates.on(None, "started_at"), None if status is None else status == "error"
    page = usage.list_requests(services, bank_id, window, paging, failed, purpose=operation, operation_id=trace_id)
    return {"bank_id": bank_id} | envelope([_request(bank_id, each) for each in page.items], page.total, paging)


@routes.get("/llm-requests/stats")
def llm_request_stats(bank_id: str, services: App, period: PeriodName = "7d", operation: str | None = None) -> Json:
    buckets = TimeBuckets.ending(services.clock(), period)
    window = Window("started_at", buckets.starts[0])
    requests = usage.list_requests(services, bank_id, window, ALL, None, purpose=operation).items
    grouped = buckets.group((request.started_at, request) for request in requests)
    rows = [
        {
            "time": iso(start),
            "statuses": Counter("error" if each.fault else "success" for each in held),
            "total": len(held),
            "tokens": {name.removesuffix("_tokens"): count for name, count in usage.tokens_of(held).items()},
        }
        for start, held in grouped.items()
        if held
    ]
    return {
        "bank_id": bank_id,
        "period": period,
        "trunc": buckets.unit,
        "start": iso(buckets.starts[0]),
        "buckets": rows,
    }


@routes.post("/health/llm")
def check_llm(bank_id: str, services: App) -> Json:
    """Test the LLM with one small call. An answer ends any pause after earlier failures."""
    bank = banks.find(services, bank_id)
    fault, milliseconds = usage.probe(services, bank.key if bank else None)
    if fault in (None, "malformed", "cut_off", "refusal"):
        status = "connected"
    else:
        status = fault if fault in ("not_configured", "auth_failed", "timeout") else "unreachable"
    health = {"ok": status == "connected", "status": status, "latency_ms": milliseconds}
    operations = [{"operation": name} | health for name in _OPERATIONS]
    return {"bank_id": bank_id, "operations": operations, "problem": fault and FAULTS[fault]}


@routes.post("/prompts/preview")
def preview_prompt(bank_id: str, body: PromptRequest, services: App) -> Json:
    """Show the instructions that the LLM would get under the bank's settings. No call is made."""
    config, blocks, schema = dry_run.preview_prompt(services, bank_id, body.operation, body.strategy)
    return {
        "messages": [{"role": "system", "blocks": list(map(_block, blocks))}] if blocks else [],
        "strategy": body.strategy or config.retain_default_strategy,
        "strategies": list(config.retain_strategies or ()),
        "run_settings": [],
        "response_schema": schema,
        "skipped_reason": None if blocks else "chunks mode calls no LLM",
    }


def _block(block: Instruction) -> Json:
    source = {"source": "config" if block.setting else "builtin", "field": block.setting}
    unused = {"section": "", "heading": "", "choices": None, "value": None}
    return (
        source | unused | {"text": f"{block.text}\n\n", "kind": "text", "active": True, "editable": bool(block.setting)}
    )


def _request(bank_id: str, request: LlmRequest) -> Json:
    return usage.tokens_of([request]) | {
        "id": request.id,
        "bank_id": bank_id,
        **dict.fromkeys(("operation", "scope"), request.purpose),
        "trace_id": request.operation_id,
        **dict.fromkeys(("span_id", "parent_span_id", "input", "output")),
        "provider": "openai",
        "model": request.model,
        "status": "error" if request.fault else "success",
        "error": request.fault and FAULTS[request.fault],
        "started_at": iso(request.started_at),
        "ended_at": iso(request.started_at + timedelta(milliseconds=request.milliseconds)),
        "duration_ms": request.milliseconds,
        "llm_info": {},
        "metadata": {"fault": request.fault, "dropped": request.dropped, "refusals": request.refusals},
    }
