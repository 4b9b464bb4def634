"""The LLM as a judge. It gave its verdicts when it read the window, so this makes no call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memsift.domain.statement import Relation
from memsift.llm.extractor import Shown, Verdict
from memsift.models.judge import Claim, Judge
from memsift.retain.decide import REPLACES, REPLACES_IF_UNLIKE, UNSURE
from memsift.text.details import share_a_word


@dataclass(frozen=True, slots=True)
class LlmJudge:
    verdicts: Mapping[str, Verdict]
    shown: Sequence[Shown]
    local: Judge
    """For rulings, for memories that the LLM was not shown, and as a check on it."""

    def __call__(self, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
        keys = {each.text: each.key for each in self.shown}
        judged = zip(pairs, self.local(pairs, budget=budget), strict=True)
        return [self._relation(one.text, other.text, keys, local) for (one, other), local in judged]

    def _relation(self, one: str, other: str, keys: Mapping[str, int], local: Relation) -> Relation:
        fact, memory = (other, one) if other in self.verdicts and one in keys else (one, other)
        if fact not in self.verdicts or memory not in keys:
            # Its own facts are what it found to hold in the end, all together.
            return Relation() if one in self.verdicts and other in self.verdicts else local
        verdict, is_plausible = self.verdicts[fact], local.same + local.replaces >= UNSURE
        if keys[memory] in verdict.replaces:
            return Relation(replaces=1 if is_plausible else REPLACES)
        if keys[memory] in verdict.same and (is_plausible or share_a_word(fact, memory)):
            return Relation(same=1)
        # Where the local judge is sure and the LLM silent, both stay and a person is asked.
        return Relation(replaces=UNSURE) if local.replaces >= REPLACES_IF_UNLIKE else Relation()
