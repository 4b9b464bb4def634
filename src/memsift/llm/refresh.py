"""The `refresh` job, which rewrites a mental model, and deciding when one is due."""

from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from memsift.domain.bank import Audience, Bank
from memsift.domain.job import Job
from memsift.domain.llm import LlmError
from memsift.domain.memory import MEMORY_TYPES, STATES
from memsift.domain.mental_model import MentalModel, ModelSource
from memsift.domain.selection import MemoryFilter, Paging, Window
from memsift.llm.calls import Caller
from memsift.llm.reflect import ReflectAnswer, ReflectQuestion, answer, still_hold
from memsift.recall.query import Query
from memsift.services import Services
from memsift.store.store import Transaction

MOST_FAILURES = 3
REST_AFTER_FAILURES = timedelta(days=1)
_NO_FAILURE = (None, "not_configured")


def draft(caller: Caller, bank: Bank, model: MentalModel) -> ReflectAnswer:
    rules = model.rules
    query = Query(
        text=model.source_query,
        types=tuple(rules.fact_types or MEMORY_TYPES),
        tags=model.reads,
        budget=rules.budget or "mid",
        max_tokens=rules.recall_max_tokens or 4096,
    )
    question = ReflectQuestion(
        query=query, max_tokens=model.max_tokens, schema=rules.response_schema, models_left_out=None, may_quote=False
    )
    return answer(caller, bank.id, question)


def refresh(caller: Caller, job: Job) -> None:
    services = caller.services
    with services.store.read() as tx:
        bank, model = tx.banks.get(job.bank), tx.mental_models.get(job.subject)
    began = services.clock()
    drafted = draft(caller, bank, model) if bank and model else None
    fault = drafted.fault if drafted and services.llm else None
    with services.store.write(job.bank) as tx:
        now, current = services.clock(), tx.jobs.get(job.key)
        if tx.jobs.is_cancelled(job.parent):
            tx.jobs.delete([job.key])
            return
        if drafted and model and not _is_unchanged(tx, model, drafted):
            tx.jobs.update(job.key, status="pending", due_at=now)
            return
        if drafted and model and is_worth_writing(drafted, model, now):
            _write(tx, model, drafted, began)
        if model and fault:
            tx.mental_models.update(model.key, failures=model.failures + 1, fault=fault, failed_at=now)
        elif current and current.parent == job.parent:  # Otherwise it has been asked for again meanwhile.
            tx.jobs.delete([job.key])
    if fault:
        raise LlmError(fault)


def is_worth_writing(drafted: ReflectAnswer, model: MentalModel, now: datetime) -> bool:
    """Whether to store the draft. If the LLM failed, its earlier content beats the fallback while still valid."""
    return drafted.fault in _NO_FAILURE or not (model.by_llm and model.content_at(now))


def is_stale(tx: Transaction, model: MentalModel, now: datetime) -> bool:
    """Whether a refresh could say anything new."""
    return model.refreshed_at is None or model.is_out_of_service(now) or _has_news(tx, model, model.refreshed_at, now)


def _has_news(tx: Transaction, model: MentalModel, start: datetime, now: datetime) -> bool:
    since = Window("updated_at", start)
    types = tuple(model.rules.fact_types or MEMORY_TYPES)
    wanted = MemoryFilter(audience=Audience(model.reads), states=STATES, types=types, window=since)
    return bool(tx.memories.page(model.bank, wanted, now, Paging(0)).total)


def queue_due(services: Services) -> None:
    now = services.clock()
    with services.store.read() as tx:
        due = [model for model in tx.mental_models.everywhere() if _is_due(tx, model, now)]
    for model in due:
        with services.store.write(model.bank) as tx:
            if tx.mental_models.get(model.key):
                tx.jobs.defer(model.bank, "refresh", model.key, now)


def _is_due(tx: Transaction, model: MentalModel, now: datetime) -> bool:
    """Whether to refresh a model now. Only a stale one is due, whatever its schedule, so an idle bank costs nothing."""
    rules, last = model.rules, max(filter(None, (model.created_at, model.refreshed_at, model.failed_at)))
    crons = filter(None, (rules.refresh_cron, rules.full_refresh_cron))
    is_time = any(next(CronSim(cron, last.astimezone(UTC)), now + timedelta(1)) <= now for cron in crons)
    if not (is_time or rules.refresh_after_consolidation) or (bank := tx.banks.get(model.bank)) is None:
        return False
    seconds = rules.min_refresh_interval_seconds
    rest = timedelta(seconds=bank.config.mental_model_min_refresh_interval_seconds if seconds is None else seconds)
    if now - last < (max(rest, REST_AFTER_FAILURES) if model.failures >= MOST_FAILURES else rest):
        return False
    is_worth_it = _has_news(tx, model, model.failed_at, now) if model.failed_at else is_stale(tx, model, now)
    return is_worth_it and not tx.jobs.unfinished(bank.key)


def _is_unchanged(tx: Transaction, model: MentalModel, drafted: ReflectAnswer) -> bool:
    return tx.mental_models.get(model.key) == model and still_hold(tx, drafted.read)


def _write(tx: Transaction, model: MentalModel, drafted: ReflectAnswer, began: datetime) -> None:
    read, cited = {memory.key: memory for memory in drafted.read}, {memory.key for memory in drafted.reflection.cited}
    under = tx.observations.sources(read)
    read |= tx.memories.by_key(key for facts in under.values() for key in facts)
    mended = {"failures": 0, "fault": None, "failed_at": None} if drafted.fault in _NO_FAILURE else {}
    tx.mental_models.rewrite(
        model,
        began,
        content=drafted.reflection.text,
        structured=drafted.structured,
        by_llm=drafted.by_llm,
        withdrawn=False,
        expires_at=min((memory.expires_at for memory in read.values() if memory.expires_at), default=None),
        refreshed_at=began,
        **mended,
    )
    sources = [ModelSource(bank=model.bank, model=model.key, memory=key, cited=key in cited) for key in read]
    tx.model_sources.put(model.key, sources)
