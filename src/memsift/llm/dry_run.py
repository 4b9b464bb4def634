"""What the LLM would make of a dry run's passages."""

from collections.abc import Sequence

from memsift.domain.llm import LlmError
from memsift.domain.source import Passage
from memsift.domain.statement import Statement
from memsift.llm.calls import Caller
from memsift.llm.extractor import LlmExtractor, Shown
from memsift.llm.turns import size_of
from memsift.retain.dry_run import DryRun
from memsift.retain.extract.windows import Window

Kept = list[tuple[Passage, Statement]]


def foresee(caller: Caller, run: DryRun) -> tuple[Kept, str | None]:
    """The LLM's facts and the drafts that it keeps; or, as a fallback, the local facts and the reason."""
    local = [(passage, each.statement) for passage, found in run.sifted for each in found if each.statement]
    passages = [passage for passage, _ in run.sifted]
    if caller.services.llm is None or all(passage.as_is or passage.is_from_program for passage in passages):
        return local, None
    if size_of(passages) > caller.services.settings.llm_input_tokens:
        return local, "a dry run sends the LLM one window at most; this is the local extractor's result"
    try:
        return _reread(caller, Window(passages, passages, run.config), local), None
    except LlmError as error:
        return local, f"{error}; this is the local extractor's result"


def _reread(caller: Caller, window: Window, local: Sequence[tuple[Passage, Statement]]) -> Kept:
    extractor = LlmExtractor(caller, [Shown(key, each.text, is_draft=True) for key, (_, each) in enumerate(local)])
    segments = extractor.extract([window])
    gone = {key for verdict in extractor.verdicts.values() for key in (*verdict.same, *verdict.replaces)}
    gone |= {key for key in extractor.dropped if window.config.is_steered or local[key][0].is_spoken}
    found = [(passage, each.statement) for passage in window.wanted for each in segments[passage.key] if each.statement]
    standing = [each for key, each in enumerate(local) if key not in gone and each[1].text not in extractor.verdicts]
    return sorted([*found, *standing], key=lambda kept: kept[0].position or 0)
