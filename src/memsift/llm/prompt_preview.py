"""The instructions that the LLM would get under a bank's settings."""

from memsift.domain.config import BankConfig
from memsift.llm import answering, extractor, observing
from memsift.llm.calls import Block, Json, framed, schema_of
from memsift.recall.query import Query
from memsift.services import Services


def preview(
    services: Services, bank_id: str, operation: str, strategy: str | None
) -> tuple[BankConfig, list[Block], Json | None]:
    """The settings that apply, the prompt and the reply's schema. There is no prompt if no call would be made."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        directives = answering.directives_for(tx, bank.key, Query(text=""))
    config = bank.config.for_strategy(strategy) if operation == "retain" else bank.config
    if operation == "retain" and config.retain_extraction_mode == "chunks":
        return config, [], None
    brief, schema = {
        "retain": (extractor.brief(config), schema_of(extractor.Extraction)),
        "consolidation": (observing.brief(config.observations_mission), schema_of(observing.Observations)),
        "reflect": (answering.brief(config, directives), schema_of(answering.Answered)),
    }[operation]
    return config, list(framed(brief, schema)), schema
