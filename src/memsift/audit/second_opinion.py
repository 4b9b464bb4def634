"""Asking the LLM for a second opinion on the memories that a cleaning would retire."""

from dataclasses import dataclass

from memsift.audit.plan import Plan
from memsift.llm.calls import Caller
from memsift.llm.opinions import Case, second_opinion
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class SecondOpinion:
    answered: int
    spoken_for: dict[str, str]
    """The text of each memory that the LLM would keep, by id."""
    problem: str | None


def opinion_on(services: Services, plan: Plan) -> SecondOpinion:
    memories, cases = plan.memories, dict[int, Case]()
    # The costliest mistakes come first, since the number of cases is limited.
    for heirs, finding in ((plan.stale, "the other has replaced it"), (plan.duplicates, "the other says it all")):
        cases |= {key: Case(memories[key].text, finding, memories[heir].text) for key, heir in heirs.items() if key > 0}
    cases |= {
        key: Case(memories[key].text, f"it is not worth keeping: {why}") for key, why in plan.noise.items() if key > 0
    }
    opinions = second_opinion(Caller(services, plan.snapshot.bank.key, "second_opinion"), cases)
    spoken_for = {memories[key].id: memories[key].text for key, agrees in opinions.agrees.items() if not agrees}
    return SecondOpinion(len(opinions.agrees), spoken_for, opinions.problem)
