"""Reporting the LLM's usage, status and pending work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, cast

from memsift.domain.llm import FAULTS, REFUSALS, Fault, LlmError, LlmRequest, Refusal
from memsift.domain.selection import Page, Paging, Window
from memsift.llm.calls import Caller, Instruction, Reply, start_of_day, why_blocked
from memsift.services import Services
from memsift.store.store import Transaction

DAYS_SHOWN = 7


@dataclass(frozen=True, slots=True)
class DailyUsage:
    day: date
    calls: int
    failed: int
    tokens: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    model: str
    daily_tokens: int
    days: list[DailyUsage]
    """Today first, in UTC."""
    deferred: dict[str, int]
    backing_off: dict[str, int]
    paused: str | None
    paused_until: datetime | None
    last_error: str | None
    last_error_at: datetime | None


@dataclass(frozen=True, slots=True)
class LlmStatus:
    """The LLM's part in one operation."""

    state: Literal["done", "deferred", "retrying", "failed"]
    message: str
    requests: list[LlmRequest]


class _Probed(Reply):
    ok: bool = True


def status(services: Services) -> Status | None:
    if services.llm is None:
        return None
    today, blocked = start_of_day(services.clock()), why_blocked(services)
    starts = [today - timedelta(days=back) for back in range(DAYS_SHOWN)]
    with services.store.read() as tx:
        totals = [tx.llm_requests.totals(Window("started_at", start, start + timedelta(days=1))) for start in starts]
        failed = tx.llm_requests.last_failed()
        return Status(
            model=services.llm.name,
            daily_tokens=services.settings.llm_daily_tokens,
            days=[
                DailyUsage(start.date(), *each)
                for start, each in zip(starts, totals, strict=True)
                if each[0] or start == today
            ],
            deferred=tx.jobs.count_deferred(failed=False),
            backing_off=tx.jobs.count_deferred(failed=True),
            paused=blocked and FAULTS[blocked],
            paused_until=blocked and (today + timedelta(days=1) if blocked == "capped" else services.llm.pause.until),
            last_error=FAULTS[failed.fault] if failed and failed.fault else None,
            last_error_at=failed.started_at if failed else None,
        )


def outcome(tx: Transaction, operation_id: str) -> LlmStatus | None:
    requests, waiting = tx.llm_requests.of_operation(operation_id), tx.jobs.children(operation_id)
    if error := next((job.error for job in waiting if job.error), None):
        cause = FAULTS.get(cast(Fault, error), error)
        return LlmStatus("retrying", f"{cause}. The local result serves, and it will be tried again", requests)
    if waiting:
        return LlmStatus("deferred", "the local result serves until the LLM has read it", requests)
    if requests and (fault := requests[-1].fault):
        return LlmStatus("failed", f"{FAULTS[fault]}. The local result stands", requests)
    dropped, refusals = (
        sum(each.dropped for each in requests),
        sum((Counter(each.refusals) for each in requests), Counter[Refusal]()),
    )
    reasons = ", ".join(f"{count} {REFUSALS[name]}" for name, count in refusals.most_common())
    refused = (
        f"; the source does not support {dropped} of its proposals, which were dropped ({reasons})" if dropped else ""
    )
    return LlmStatus("done", f"the LLM has read it{refused}", requests) if requests else None


def tokens_of(requests: Sequence[LlmRequest]) -> dict[str, int]:
    sent, received = sum(each.input_tokens for each in requests), sum(each.output_tokens for each in requests)
    counted = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
    return counted | {"cached_tokens": 0, "thoughts_tokens": 0}


def probe(services: Services, bank: int | None) -> tuple[Fault | None, int | None]:
    """Make one small test call, even during a pause, which success ends. Returns the fault and the milliseconds."""
    caller, fault = Caller(services, bank, "probe"), None
    try:
        caller.ask([Instruction("Say that all is well.")], {}, _Probed)
    except LlmError as error:
        fault = error.fault
    return fault, caller.requests[0].milliseconds if caller.requests else None


def get_outcome(services: Services, operation_id: str) -> LlmStatus | None:
    with services.store.read() as tx:
        return outcome(tx, operation_id)


def list_requests(
    services: Services, bank_id: str, window: Window | None, paging: Paging, failed: bool | None, **equal: str | None
) -> Page[LlmRequest]:
    with services.store.read() as tx:
        return tx.llm_requests.page(tx.banks.named(bank_id).key, window, paging, failed=failed, **equal)
