"""LLM faults, and the record of LLM calls, which holds no text."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from memsift.domain.errors import ModelError
from memsift.domain.memory import new_id

Purpose = Literal["retain", "consolidation", "reflect", "refresh_mental_model", "second_opinion", "probe"]
Fault = Literal[
    "not_configured",
    "capped",
    "unreachable",
    "auth_failed",
    "rate_limited",
    "not_found",
    "timeout",
    "server_error",
    "rejected",
    "overflow",
    "cut_off",
    "refusal",
    "malformed",
    "unfounded",
]

# A provider's own message may quote the prompt, so only these words are kept and shown.
FAULTS: dict[Fault, str] = {
    "not_configured": "no LLM is set; see MEMSIFT_LLM_URL and MEMSIFT_LLM_MODEL",
    "capped": "today's tokens are spent; MEMSIFT_LLM_DAILY_TOKENS sets the cap",
    "unreachable": "the LLM cannot be reached; check MEMSIFT_LLM_URL",
    "auth_failed": "the LLM's provider refused the key; check MEMSIFT_LLM_KEY",
    "rate_limited": "the LLM's provider says that its rate limit or quota is reached",
    "not_found": "the provider knows no such model or path; check MEMSIFT_LLM_MODEL, and that the URL ends in /v1",
    "timeout": "the LLM timed out; MEMSIFT_LLM_TIMEOUT_SECONDS sets how long to wait",
    "server_error": "the LLM's server had an error of its own",
    "rejected": "the LLM's provider rejected the request",
    "overflow": "the text is too long for the LLM's context; lower MEMSIFT_LLM_INPUT_TOKENS",
    "cut_off": "the LLM's answer was cut off",
    "refusal": "the LLM refused to answer",
    "malformed": "the LLM's answer was not of the form that was asked for",
    "unfounded": "the LLM's answer cited no record that bears it out",
}
UNSERVED: frozenset[Fault] = frozenset(
    {"not_configured", "capped", "unreachable", "auth_failed", "rate_limited", "not_found"}
)
"""Faults in which no model ran, so no tokens were spent and the input is not the cause."""
OF_THE_PROVIDER: frozenset[Fault] = UNSERVED | {"timeout", "server_error"}
TOO_LONG: frozenset[Fault] = frozenset({"overflow", "cut_off"})


Refusal = Literal[
    "not_cited",
    "not_the_users",
    "specifics",
    "words",
    "swapped",
    "negation",
    "qualifier",
    "reversed",
    "contradicted",
    "language",
    "not_accepted",
    "other_option",
    "taken_back",
    "too_long",
    "loses_detail",
    "unfaithful",
]
REFUSALS: dict[Refusal, str] = {
    "not_cited": "cited words that are not in the turns being read",
    "not_the_users": "cited nothing that the user said",
    "specifics": "had a name, number or command that was not cited",
    "words": "said more than the cited words",
    "swapped": "put another word in the place of a cited one",
    "negation": "lost or added a negation",
    "qualifier": "lost a condition, a doubt, or whom it was about",
    "reversed": "turned a comparison or a change round",
    "contradicted": "could not be true beside the cited sentences",
    "language": "changed the language or script",
    "not_accepted": "took the assistant's word without the user's",
    "other_option": "stated an option that was not chosen",
    "taken_back": "was corrected by the user's next message",
    "too_long": "was too long",
    "loses_detail": "lost part of a note",
    "unfaithful": "was not true to the facts that it joined",
}


class LlmError(ModelError):
    def __init__(self, fault: Fault, retry_after: float = 0) -> None:
        super().__init__(FAULTS[fault])
        self.fault, self.retry_after = fault, retry_after


@dataclass(frozen=True, slots=True, kw_only=True)
class LlmRequest:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int | None
    """None once the bank is deleted. The request's tokens still count towards the daily cap."""
    purpose: Purpose
    operation_id: str | None = None
    model: str
    started_at: datetime
    milliseconds: int
    input_tokens: int
    output_tokens: int
    fault: Fault | None = None
    dropped: int = 0
    """How many of the LLM's proposals failed the checks."""
    refusals: dict[Refusal, int] = field(default_factory=dict)
