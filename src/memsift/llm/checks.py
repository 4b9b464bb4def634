"""Checking that a fact is supported by the words that it cites. A check returns a refusal, or None."""

from collections.abc import Sequence

from memsift.domain.llm import Refusal
from memsift.llm.acceptance import unaccepted, unsettled
from memsift.llm.turns import CitedFact
from memsift.models.judge import Claim, Judge
from memsift.text import grounding, rewording
from memsift.text.normalize import has_han

ONE_NEW_WORD_IN = 5
CONTRADICTS = 0.5


def refusal_of(claimed: CitedFact) -> Refusal | None:
    text, source = claimed.text, claimed.source
    users = "\n".join(each.clause for each in claimed.users)
    new = rewording.new_words(text, source) - claimed.subject
    if not claimed.users:
        return "not_the_users"
    if not _keeps_language(claimed):
        return "language"
    if rewording.new_specifics(text, source) - claimed.subject:
        return "specifics"
    if len(new) > len(grounding.content_words(text)) // ONE_NEW_WORD_IN * claimed.is_all_found:
        return "words"
    if _swaps_a_word(claimed):
        return "swapped"
    # "Why can't I log in?" denies nothing.
    asserted = [
        each.clause for each in claimed.users if not each.is_question and not each.clause.lower().startswith("why")
    ]
    said = "\n".join([*asserted, *(each.lead for each in claimed.borrowed if not each.is_question)])
    if rewording.loses_negation(text, said) or rewording.adds_negation(text, source):
        return "negation"
    if rewording.loses_qualifier(text, users):
        return "qualifier"
    if rewording.turns_round(text, source):
        return "reversed"
    return unsettled(claimed) if claimed.is_outcome else unaccepted(claimed)


def contradicted(facts: Sequence[CitedFact], judge: Judge) -> list[bool]:
    """For each fact, whether the local judge finds that it contradicts its sentences. Only single-turn facts count."""
    simple = [fact for fact in facts if len({each.turn for each in fact.citations}) == 1 and not fact.carried.strip()]
    premises = (" ".join(dict.fromkeys(each.sentence for each in fact.citations)) for fact in simple)
    pairs = [(Claim(premise, None), Claim(fact.text, None)) for premise, fact in zip(premises, simple, strict=True)]
    false = [fact for fact, relation in zip(simple, judge(pairs), strict=True) if relation.replaces >= CONTRADICTS]
    return [fact in false for fact in facts]


def _swaps_a_word(claimed: CitedFact) -> bool:
    for citation in claimed.users:
        cited = "\n".join(each.words for each in claimed.citations if each.turn == citation.turn)
        is_last = claimed.users[-1].turn == citation.turn and not claimed.is_outcome
        later = [each.words for each in claimed.citations if each.turn.number > citation.turn.number and not is_last]
        since = "\n".join([*later, claimed.carried]).strip()
        if rewording.swaps_a_word(claimed.text, citation.clause, cited=cited, since=since):
            return True
    return False


def _keeps_language(claimed: CitedFact) -> bool:
    """Whether the fact keeps its source's language. English is allowed if the user wrote no Chinese."""
    theirs = "".join(each.turn.citable for each in claimed.users)
    return grounding.keeps_language(claimed.text, claimed.source) or not (has_han(claimed.text) or has_han(theirs))
