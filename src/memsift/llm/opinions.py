"""The LLM's second opinion on memories that an audit would retire. It can only argue for keeping one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Literal, TypeVar

from memsift.domain.json import Json
from memsift.domain.llm import LlmError
from memsift.llm.calls import Caller, Instruction, Reply

Key = TypeVar("Key", bound=Hashable)

AT_ONCE, MOST_CASES = 25, 500
LONGEST_TEXT = 1000
_BRIEF = [
    Instruction(
        "Each case is something that an assistant remembers, with a checker's finding against it, and sometimes the "
        "other memory that the finding speaks of. For each case say whether the finding is `right` or `wrong`. It is "
        "wrong if acting on it would lose something true that is likely to be of use later."
    )
]


@dataclass(frozen=True, slots=True)
class DisputedMemory:
    text: str
    finding: str
    other: str | None = None


@dataclass(frozen=True, slots=True)
class Opinions(Generic[Key]):
    agrees: dict[Key, bool]
    """Whether the LLM agrees with each finding, for the cases that it answered."""
    problem: str | None


class _Opinion(Reply):
    case: int
    finding: Literal["right", "wrong"]


class _Opinions(Reply):
    opinions: list[_Opinion]


def second_opinion(caller: Caller, cases: Mapping[Key, DisputedMemory]) -> Opinions[Key]:
    agrees: dict[Key, bool] = {}
    keys = islice(cases, MOST_CASES)
    while batch := dict(enumerate(islice(keys, AT_ONCE), 1)):
        shown = [_shown(number, cases[key]) for number, key in batch.items()]
        try:
            reply = caller.ask(_BRIEF, {"cases": shown}, _Opinions, most=len(batch))
        except LlmError as error:
            return Opinions(agrees, str(error))
        agrees |= {batch[each.case]: each.finding == "right" for each in reply.opinions if each.case in batch}
    problem = f"only the first {MOST_CASES} findings were put to the LLM" if len(cases) > MOST_CASES else None
    return Opinions(agrees, problem)


def _shown(number: int, case: DisputedMemory) -> Json:
    other = {"other": case.other[:LONGEST_TEXT]} if case.other else {}
    return {"case": number, "memory": case.text[:LONGEST_TEXT], "finding": case.finding, **other}
