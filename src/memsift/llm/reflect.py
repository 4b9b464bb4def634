"""Reflect: an answer that cites its records. If the LLM gives no answer, the fallback is the records themselves."""

import calendar
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import accumulate, combinations
from operator import attrgetter
from typing import Any

from memsift.domain.config import BankConfig
from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.json import Json
from memsift.domain.llm import Fault, LlmError, LlmRequest
from memsift.domain.memory import Memory
from memsift.domain.mental_model import Directive, MentalModel
from memsift.domain.tags import Tags
from memsift.llm.calls import Caller, Instruction, Reply
from memsift.recall.conflicts import open_conflicts
from memsift.recall.query import Query
from memsift.recall.recall import Recall, recall
from memsift.recall.reflect import Reflection, cite, day_of, reflect
from memsift.store.store import Transaction
from memsift.text import grounding
from memsift.text.dates.anchors import without_anchors
from memsift.text.entities import find_entities
from memsift.text.normalize import count_tokens, has_han

RECORDS = {"low": 15, "mid": 40, "high": 80}
MOST_MODELS = 2
LONGEST_QUESTION = 10_000
MOST_SUMMED = 10
_AMOUNT, _LIST_MARK = re.compile(r"\d{1,12}(?:\.\d{1,6})?"), re.compile(r", |、|\band\b|和")
_CALENDAR = " ".join(calendar.month_name)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_TASK = """\
Answer the question from the records alone, in the question's language. You may count, add up and compare what they \
hold. Put in `records` the number of each record that the answer rests on; write no such numbers in the answer itself. \
Where records disagree, say so, and trust the later one. `summaries` are earlier answers drawn from these records. If \
the records do not answer the question, leave both `answer` and `records` empty: never guess."""
_TRAITS = {
    "skepticism": ("Take the records at their word.", "Say where the records are thin, old or in doubt."),
    "literalism": ("Answer what the asker most likely means.", "Answer exactly what is asked, and infer nothing."),
    "empathy": ("Give the bare facts.", "Be mindful of how the people concerned may feel."),
}
LARGEST_SCHEMA = 20_000
_STRUCTURE_BRIEF = [
    Instruction("Put the answer to the question into the schema's form. Use only what the answer says.")
]


class AnswerReply(Reply):
    answer: str
    records: list[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReflectQuestion:
    query: Query
    max_tokens: int = 4096
    schema: Json | None = None
    all_directives: bool = False
    models_left_out: Sequence[str] | None = ()
    """The ids of mental models to exclude. None excludes all."""
    may_quote: bool = True
    """Whether the fallback answer may quote source passages."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReflectAnswer:
    reflection: Reflection
    read: list[Memory]
    """Every memory that the answer may draw on, cited or not."""
    by_llm: bool = False
    directives: list[Directive] = field(default_factory=list)
    models: list[MentalModel] = field(default_factory=list)
    fault: Fault | None = None
    """Why the answer fell back to the records."""
    structured: Json | None = None
    structure_error: str | None = None
    recall_milliseconds: int = 0
    requests: list[LlmRequest] = field(default_factory=list)


def brief(config: BankConfig, directives: Sequence[Directive]) -> list[Instruction]:
    blocks = [Instruction(_TASK)]
    if config.reflect_mission:
        blocks.append(Instruction(f"Who you are and what you are for:\n{config.reflect_mission}", "reflect_mission"))
    for trait, (low, high) in _TRAITS.items():
        if (level := getattr(config, f"disposition_{trait}") or 3) != 3:
            blocks.append(Instruction(high if level > 3 else low, f"disposition_{trait}"))
    if directives:
        blocks.append(
            Instruction("\n".join(["Always follow these rules:", *(f"- {each.content}" for each in directives)]))
        )
    return blocks


def directives_for(tx: Transaction, bank: int, query: Query, *, every: bool = False) -> list[Directive]:
    """The untagged directives, and those that the question's tags select."""
    selections = [None] if every else [Tags((), "exact"), *filter(None, [query.tags])]
    found = {each.key: each for tags in selections for each in tx.directives.page(bank, tags, active_only=True).items}
    return sorted(found.values(), key=lambda each: (-each.priority, each.key))


def answer(caller: Caller, bank_id: str, question: ReflectQuestion) -> ReflectAnswer:
    started = time.monotonic()
    searched = replace(question.query, searches="everything") if caller.services.llm else question.query
    found = recall(caller.services, bank_id, searched)
    caller.bank, milliseconds = found.bank.key, round((time.monotonic() - started) * 1000)
    return replace(_answer(caller, found, question), recall_milliseconds=milliseconds, requests=caller.requests)


def _answer(caller: Caller, found: Recall, question: ReflectQuestion) -> ReflectAnswer:
    fault = None
    try:
        if found.results and (written := _write(caller, found, question)):
            return _with_structure(caller, written, question)
    except LlmError as error:
        fault = error.fault
    return _from_records(caller, found, question, fault)


def still_hold(tx: Transaction, memories: Sequence[Memory]) -> bool:
    current = tx.memories.by_key(each.key for each in memories)
    standing = attrgetter("state", "text", "tags", "owner")
    return all(each.key in current and standing(current[each.key]) == standing(each) for each in memories)


def _from_records(
    caller: Caller, found: Recall, question: ReflectQuestion, fault: Fault | None, *, answers: bool = True
) -> ReflectAnswer:
    if caller.services.llm:  # Recall again: the LLM's search was wider, and a record may have changed during its call.
        found = recall(caller.services, found.bank.id, question.query)
    reflection = reflect(caller.services, found, answers=answers, may_quote=question.may_quote)
    return ReflectAnswer(reflection=reflection, read=reflection.cited, fault=fault)


def _with_structure(caller: Caller, written: ReflectAnswer, question: ReflectQuestion) -> ReflectAnswer:
    if question.schema is None or not written.by_llm:
        return written
    try:
        return replace(
            written, structured=_structured(caller, question.query.text, written.reflection.text, question.schema)
        )
    except LlmError as error:
        return replace(written, structure_error=str(error))


def _write(caller: Caller, found: Recall, question: ReflectQuestion) -> ReflectAnswer | None:
    """Ask the LLM for the answer. None if a record changed while it was writing."""
    services, bank, query = caller.services, found.bank, question.query
    if services.llm is None:
        raise LlmError("not_configured")
    shown = _fitting(
        [each.memory for each in found.results[: RECORDS[query.budget]]], services.settings.llm_input_tokens
    )
    with services.store.read() as tx:
        conflicts = open_conflicts(tx, shown, found.audience, services.clock())
        models = _relevant_models(tx, found, question, services.clock())
        directives = directives_for(tx, bank.key, query, every=question.all_directives)
    groups = (shown, *conflicts, *(under for _, under in models))
    records = dict(enumerate({each.key: each for group in groups for each in group}.values(), 1))
    material: Json = {
        "question": query.text[:LONGEST_QUESTION],
        "today": services.clock().astimezone(bank.config.zone).date().isoformat(),
        "records": [{"record": n, "date": day_of(bank, each), "text": each.text} for n, each in records.items()],
        "summaries": [model.content for model, _ in models],
    }
    instructions = [
        *brief(bank.config, directives),
        Instruction(f"Keep the answer under {question.max_tokens} tokens."),
    ]
    dated = [material["today"], *(f"{each['date']} {each['text']}" for each in material["records"])]
    given = "\n".join([query.text, *(each.text for each in instructions), *dated])
    reply = caller.ask(
        instructions,
        material,
        AnswerReply,
        lambda reply: _is_grounded(reply, records, given, query.text),
        most=len(records),
    )
    with services.store.read() as tx:
        if not still_hold(tx, list(records.values())):
            return None
    if not reply.records:
        return _from_records(caller, found, question, None, answers=False)
    cited = [records[number] for number in dict.fromkeys(reply.records)]
    return ReflectAnswer(
        reflection=Reflection(bank, cite(reply.answer.strip(), bank, cited, query.text), cited),
        read=list(records.values()),
        by_llm=True,
        directives=directives,
        models=[model for model, _ in models],
    )


def _fitting(memories: list[Memory], room: int) -> list[Memory]:
    """The leading memories that fit in `room` tokens, and at least one."""
    totals = accumulate(count_tokens(memory.text) for memory in memories)
    return [memory for memory, total in zip(memories, totals, strict=True) if total <= room] or memories[:1]


def _is_grounded(reply: AnswerReply, records: dict[int, Memory], given: str, question: str) -> bool:
    """Whether the answer invents no number or name, and shares a word with its sources if in their language."""
    if not reply.records or not records.keys() >= set(reply.records):
        return not reply.records and not reply.answer.strip()
    text, sources = reply.answer, "\n".join(records[number].text for number in reply.records)
    if _numbers(text) - _numbers(given) - _derivable_numbers([records[number].text for number in reply.records]) or any(
        each not in given for each in _UUID.findall(text)
    ):
        return False
    if has_han(text) == has_han(question) != has_han(sources):
        return True
    names = {word for name in find_entities(text) for word in grounding.content_words(name)}
    words = grounding.content_words(text)
    shares = grounding.absent(words, sources) != words if words else bool(text.strip())
    return shares and not grounding.absent(names, f"{given}\n{_CALENDAR}")


def _derivable_numbers(cited: list[str]) -> set[str]:
    """The numbers that an answer may derive: a count of records or of listed things, a sum, or a difference."""
    found = (_AMOUNT.findall(without_anchors(text).replace(",", "")) for text in cited)
    amounts = [Decimal(amount) for each in found for amount in each][:MOST_SUMMED]
    sums = {sum(some) for size in range(2, len(amounts) + 1) for some in combinations(amounts, size)}
    differences = {abs(one - other) for one, other in combinations(amounts, 2)}
    listed = sum(len(_LIST_MARK.split(text)) for text in cited)
    return _numbers(" ".join(map(str, [*sums, *differences, *range(listed + 1)])))


def _numbers(text: str) -> set[str]:
    return {
        digits.lstrip("0") for digits in re.findall(r"\d+", re.sub(r"(?m)^\s*\d+[.)] |(?<=\d),(?=\d{3})", "", text))
    }


def _relevant_models(
    tx: Transaction, found: Recall, question: ReflectQuestion, now: datetime
) -> list[tuple[MentalModel, list[Memory]]]:
    """The mental models that match the question's words, are in service, and use only memories this reader may see."""
    if question.models_left_out is None:
        return []
    words, chosen = grounding.content_words(found.reading.text), []
    models = [each for each in tx.mental_models.page(found.bank.key, found.audience.tags).items if each.content_at(now)]
    lacking = {each.key: len(grounding.absent(words, f"{each.name} {each.source_query}")) for each in models}
    for model in sorted(models, key=lambda each: lacking[each.key]):
        if model.by_llm and model.id not in question.models_left_out and lacking[model.key] <= len(words) / 2:
            sources = tx.model_sources.of(model.key)
            seen = tx.memories.seen_by(found.audience, (source.memory for source in sources))
            if len(seen) == len(sources):
                chosen.append((model, [seen[source.memory] for source in sources if source.cited]))
    return chosen[:MOST_MODELS]


def require_schema(schema: Json) -> Json:
    from jsonschema import SchemaError

    if len(json.dumps(schema)) > LARGEST_SCHEMA:
        raise TooLargeError(f"response_schema: it may hold at most {LARGEST_SCHEMA} characters")
    try:
        _validator(schema).check_schema(schema)
    except (SchemaError, RecursionError):
        raise InvalidError("response_schema: it is not a valid JSON Schema") from None
    return schema


def _structured(caller: Caller, question: str, answer: str, schema: Json) -> Json:
    def read(found: Json) -> Json:
        with suppress(Exception):  # A valid schema can still make the validator raise nearly anything.
            json.dumps(found, allow_nan=False)
            if _validator(schema).is_valid(found):
                return found
        raise LlmError("malformed")

    return caller.ask_for(_STRUCTURE_BRIEF, {"question": question, "answer": answer}, schema, read)


def _validator(schema: Json) -> Any:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # Without a registry of its own, it would fetch any URL that the schema refers to.
    return Draft202012Validator({name: value for name, value in schema.items() if name != "$id"}, registry=Registry())
