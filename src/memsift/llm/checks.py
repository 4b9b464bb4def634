"""Whether the words that a fact cites bear it out. A check names what is wrong, or nothing."""

from memsift.domain.llm import Refusal
from memsift.llm.acceptance import unaccepted, unsettled
from memsift.llm.turns import Claimed
from memsift.text import grounding, rewording
from memsift.text.normalize import has_han

ONE_NEW_WORD_IN = 5


def refusal_of(claimed: Claimed) -> Refusal | None:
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
    said = "\n".join([users, *(each.lead for each in claimed.borrowed if not each.is_question)])
    if rewording.loses_negation(text, said) or rewording.adds_negation(text, source):
        return "negation"
    if rewording.loses_qualifier(text, users):
        return "qualifier"
    if rewording.turns_round(text, source):
        return "reversed"
    return unsettled(claimed) if claimed.is_outcome else unaccepted(claimed)


def _swaps_a_word(claimed: Claimed) -> bool:
    for citation in claimed.users:
        later = (each.words for each in claimed.citations if each.turn.number > citation.turn.number)
        cited = "\n".join(each.words for each in claimed.users if each.turn == citation.turn)
        since = "\n".join(
            [*(later if claimed.users[-1].turn != citation.turn or claimed.is_outcome else ()), claimed.carried]
        )
        if rewording.swaps_a_word(claimed.text, citation.clause, cited=cited, since=since):
            return True
    return False


def _keeps_language(claimed: Claimed) -> bool:
    """A user who writes English may accept something that the assistant said in Chinese."""
    theirs = "".join(each.turn.citable for each in claimed.users)
    return grounding.keeps_language(claimed.text, claimed.source) or not (has_han(claimed.text) or has_han(theirs))
