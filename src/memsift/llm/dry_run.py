"""What the LLM would make of a dry run's passages."""

from dataclasses import replace
from itertools import count

from memsift.domain.llm import LlmError
from memsift.llm.calls import Caller
from memsift.llm.extraction import Finding, Sifted, extract, overlap
from memsift.retain.dry_run import DryRun
from memsift.retain.handover import need_of, prose_of
from memsift.text.normalize import count_tokens


def foresee(caller: Caller, run: DryRun) -> tuple[list[Finding], str | None]:
    """The LLM's facts and those of the extractor's that it lets stand; or the extractor's alone, and why."""
    numbers, local, stretch = count(1), dict[int, Finding](), []
    for passage, segments in run.sifted:
        kept = {
            next(numbers): Finding(passage=passage, sentence=segment.sentence, statement=segment.statement)
            for segment in segments
            if segment.statement
        }
        local |= kept
        if need := need_of(passage, len(passage.text), segments, run.config):
            notes = {number: each.statement.text for number, each in kept.items()}
            stretch.append(Sifted(replace(passage, for_llm=need), segments, notes=notes))
    if caller.services.llm is None or not any(each.passage.for_llm == "unread" for each in stretch):
        return list(local.values()), None
    try:
        if sum(count_tokens(prose_of(each.passage)) for each in stretch) > caller.services.settings.llm_input_tokens:
            return list(local.values()), "a dry run sends the LLM one stretch at most; this is the extractor's result"
        found = extract(caller, stretch, run.config)
    except LlmError as error:
        return list(local.values()), f"{error}; this is the extractor's result"
    facts = [fact for fact in found.facts if not fact.passage.as_is]
    dropped = found.drop if found.may_drop else set()
    standing = [
        each
        for number, each in local.items()
        if number not in dropped or each.passage.as_is
        if not any(
            fact.passage.position == each.passage.position and overlap(fact.sentence, each.sentence) for fact in facts
        )
    ]
    return sorted([*facts, *standing], key=lambda fact: fact.passage.position or 0), None
