"""The LLM as a judge. It gave its verdicts when it read the window, so this makes no call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memsift.domain.statement import Relation
from memsift.llm.extractor import FactVerdict, Shown
from memsift.models.judge import Claim, Judge
from memsift.retain.decide import REPLACES, REPLACES_IF_UNLIKE, UNSURE
from memsift.text.details import share_a_word


@dataclass(frozen=True, slots=True)
class LlmJudge:
    verdicts: Mapping[str, FactVerdict]
    shown: Sequence[Shown]
    local: Judge
    """The local judge, used for rulings, for memories that the LLM was not shown, and to check the LLM."""

    def __call__(self, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
        keys = {each.text: each.key for each in self.shown}
        judged = zip(pairs, self.local(pairs, budget=budget), strict=True)
        return [self._relation(one.text, other.text, keys, local) for (one, other), local in judged]

    def _relation(self, one: str, other: str, keys: Mapping[str, int], local: Relation) -> Relation:
        fact, memory = (other, one) if other in self.verdicts and one in keys else (one, other)
        if fact not in self.verdicts or memory not in keys:
            # The LLM's facts are its final conclusions, so they do not conflict with one another.
            return Relation() if one in self.verdicts and other in self.verdicts else local
        verdict, is_plausible = self.verdicts[fact], local.same + local.replaces >= UNSURE
        if keys[memory] in verdict.replaces:
            return Relation(replaces=1 if is_plausible else REPLACES)
        if keys[memory] in verdict.same and (is_plausible or share_a_word(fact, memory)):
            return Relation(same=1)
        # If the local judge is sure and the LLM said nothing, keep both and queue a review item.
        return Relation(replaces=UNSURE) if local.replaces >= REPLACES_IF_UNLIKE else Relation()
