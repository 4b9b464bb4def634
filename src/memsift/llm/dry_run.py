"""Dry runs: what the LLM would extract from an item, and the prompts that it would get."""

from dataclasses import dataclass, replace
from typing import Any

from memsift.domain.config import BankConfig
from memsift.domain.errors import TooLargeError
from memsift.domain.json import Json
from memsift.domain.llm import LlmError, LlmRequest
from memsift.domain.memory import Evidence
from memsift.domain.source import Part
from memsift.llm import extractor, observe, reflect
from memsift.llm.calls import Caller, Instruction, framed, schema_of
from memsift.llm.drafts import Related, candidates_in, propose
from memsift.llm.extractor import Shown
from memsift.llm.turns import size_of
from memsift.recall.query import Query
from memsift.retain.candidate import Candidate
from memsift.retain.dry_run import DryRun, dry_run
from memsift.retain.extract.windows import Window
from memsift.retain.item import LONGEST_SIFTED, Item
from memsift.retain.reconcile import new_memory
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class ExtractionPreview:
    local: DryRun
    facts: list[Candidate]
    """The LLM's facts and the drafts that it keeps or, without its answer, the local extractor's facts."""
    requests: list[LlmRequest]
    problem: str | None = None


def preview_extraction(services: Services, bank_id: str, item: Item, overrides: dict[str, Any]) -> ExtractionPreview:
    if len(item.content) > LONGEST_SIFTED:
        raise TooLargeError(f"content: a dry run takes at most {LONGEST_SIFTED} characters")
    run = dry_run(services, bank_id, item, overrides)
    caller, passages = Caller(services, run.bank, "retain"), [passage for passage, _ in run.sifted]
    window = Window(passages, passages, run.config)
    parts = {passage.part or 0: Part(bank=0, document=0) for passage in passages}
    local = candidates_in(window, {passage.key: segments for passage, segments in run.sifted}, parts)
    if services.llm is None or all(passage.as_is or passage.is_from_program for passage in passages):
        return ExtractionPreview(run, local, [])
    if size_of(passages) > services.settings.llm_input_tokens:
        problem = "a dry run sends the LLM one window at most"
    else:
        try:
            return ExtractionPreview(run, _with_llm(caller, window, parts, local), caller.requests)
        except LlmError as error:
            problem = str(error)
    return ExtractionPreview(run, local, caller.requests, f"{problem}; this is the local extractor's result")


def _with_llm(caller: Caller, window: Window, parts: dict[int, Part], local: list[Candidate]) -> list[Candidate]:
    """Plan the replacement as a retain would, with unstored memories as the drafts."""
    numbered, now = dict(enumerate(local, 1)), caller.services.clock()
    drafts = {key: replace(new_memory(each, window.config, now), key=key) for key, each in numbered.items()}
    links = [
        Evidence(
            bank=0,
            memory=key,
            passage=each.passage.key,
            text=each.statement.text,
            origin=each.statement.origin,
            said_at=each.said_at,
            sentence=each.sentence,
        )
        for key, each in numbered.items()
    ]
    shown = [Shown(key, each.text, is_draft=True) for key, each in drafts.items()]
    plan, _ = propose(caller, window, parts, Related(drafts, {}, shown), links)
    kept = [each for key, each in numbered.items() if key not in (*plan.gone, *plan.heirs.values())]
    return sorted([*plan.candidates, *kept], key=lambda each: each.passage.position or 0)


def preview_prompt(
    services: Services, bank_id: str, operation: str, strategy: str | None
) -> tuple[BankConfig, list[Instruction], Json | None]:
    """The settings that apply, the prompt and the reply's schema. There is no prompt if no call would be made."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        directives = reflect.directives_for(tx, bank.key, Query(text=""))
    config = bank.config.for_strategy(strategy) if operation == "retain" else bank.config
    if operation == "retain" and config.retain_extraction_mode == "chunks":
        return config, [], None
    brief, schema = {
        "retain": (extractor.brief(config), schema_of(extractor.ExtractionReply)),
        "consolidation": (observe.brief(config.observations_mission), schema_of(observe.ObservationsReply)),
        "reflect": (reflect.brief(config, directives), schema_of(reflect.AnswerReply)),
    }[operation]
    return config, list(framed(brief, schema)), schema
