"""Checking that the user accepted the assistant's words that a fact relies on."""

import re

from memsift.domain.llm import Refusal
from memsift.llm.turns import CitedFact, CitedSpan, ShownTurn
from memsift.text.answers import numbered_answers
from memsift.text.grounding import NEGATION, absent, content_words, specifics
from memsift.text.normalize import fold
from memsift.text.options import (
    LONGEST_REPLY,
    Offer,
    offers,
    one_side,
    ordinal_in,
    recommended,
)
from memsift.text.prose import Prose, read_prose
from memsift.text.rewording import new_words

SHORT_REPLY, OWN_WORDS = 20, 4
OPENING = 60  # Characters. A reply says yes or no at its start.

_YES = re.compile(r"\b(?:y|ye[sap]h?|yup|right|correct|exactly|true)\b|\A\W*[对是]|没错")
_GO_AHEAD = re.compile(
    r"\b(?:ok(?:ay)?|k|sure|fine|good|great|perfect|agreed?|please|deal|go (?:with|for|ahead)|do (?:it|that)|that one"
    r"|it is|let'?s|both|all of|yours?|lgtm|i'?ll take)\b|\A\W*[好行嗯要成]|可以|同意|就|[按照听]你|还是"
)
_NONE = re.compile(r"\b(?:neither|none of)\b|都不[要行好用]")
_EXCEPT = re.compile(r"\b(?:all but|except|not)\b|除了")
_ADVICE_GIVEN = re.compile(r"\bi'd\b|recommend|suggest|推荐|建议")
_CORRECTS = re.compile(
    r"\A\W*(?:[oa]h\W+)?(?:sorry|oops|wait|actually|correction|typo|scrap|scratch|on second|i mean|no wait)"
    r"|\A\W*(?:等[下等]|算了|不对|说错|打错|搞错|哦不|更正)"
)
_NO = re.compile(
    r"\A\W*(?:(?:no(?:pe|t)?|nah|wrong|don'?t|never|wait|hm+|maybe|let me think|i'?ll think)\b"
    r"|不|别|错|算了|再说|我?再想|我想想|先不|等等)"
)
_UNSOLVED = re.compile(
    r"\bstill\b|\bsame (?:error|thing|problem)|didn'?t (?:work|help|fix)|no luck|还是|没用|不行|照样|依旧|仍然"
)
_GUESS = re.compile(
    r"\b(?:probably|likely|might|may|maybe|perhaps|seems?|must be|take it|(?:sounds|looks) like|guess|assum\w+"
    r"|suspect|presum\w+)\b"
    r"|可能|多半|的话|大概|也许|应该是|估计|看来|看起来|猜|想必"
)
_LEADING = re.compile(r"(?:\bright|take it|assume|吧)\?")
_ASKS = re.compile(r"\?|\b(?:which|what|where|how)\b|哪|多少|怎么|什么|啥|咋")
_OF_THE_USER = re.compile(r"\byou(?:r|'\w+)?(?![\w-])|[你您]")
_IS_A_CLAIM = re.compile(
    r"\byou(?:'re| are| live| work| like| prefer)\b|\A\W*as (?:an?|the) |[你您](?:是|在|有|平时|喜欢)|作为"
)
_RULE = re.compile(r"\b(?:always|never|must|policy|from now on)\b|一律|必须|禁止|[以今]后|都要|规定")
_ADVICE = re.compile(r"\b(?:recommend|suggest|could|should|consider|try|option)|建议|推荐|可以|不妨|试试")


def unsettled(claimed: CitedFact) -> Refusal | None:
    """Refuse an outcome that is an unconfirmed guess, or that the user said failed. Moving on counts as confirming."""
    if not claimed.borrowed:
        return None
    last = claimed.borrowed[-1]
    is_confirmed = claimed.users[-1].turn.number > last.turn.number
    is_guess = _GUESS.search(fold(last.clause)) and not is_confirmed
    is_guess = is_guess or (
        _RULE.search(fold(claimed.text)) and not _RULE.search(fold(claimed.users[-1].clause)) and not is_confirmed
    )
    return "not_accepted" if is_guess or _UNSOLVED.search(_opening(_reply_to(last, claimed))) else None


def unaccepted(claimed: CitedFact) -> Refusal | None:
    """Refuse a fact that uses the assistant's words, unless the user accepted them or they detail the user's own."""
    replies = {each: [one for one in claimed.users if one.turn.number > each.turn.number] for each in claimed.borrowed}
    taken = [each for each, after in replies.items() if any(_takes_up(claimed, each, reply) for reply in after)]
    last = claimed.users[-1]
    if (last.is_question or _ASKS.search(fold(last.clause.replace(last.words, "")))) and len(
        content_words(last.words)
    ) <= 2:
        return "not_accepted"  # To ask about an option is not to take it.
    if _is_corrected(claimed):
        return "taken_back"
    if not all(each in taken or _spells_out(claimed, each, taken) for each in claimed.borrowed):
        return "not_accepted"
    uncited = {_reply_to(each, claimed) for each in claimed.borrowed} - {each.turn for each in claimed.users}
    picks = [*claimed.users, *(CitedSpan(turn, (0, 1)) for turn in uncited if turn and len(turn.shown) <= SHORT_REPLY)]
    return "other_option" if any(_is_another_option(claimed, reply) for reply in picks) else None


def _is_corrected(claimed: CitedFact) -> bool:
    """Whether the user's very next message is a short "sorry, I meant…" that the fact does not cite."""
    reply = _reply_to(claimed.users[-1], claimed)
    return reply is not None and len(reply.shown) <= OPENING and bool(_CORRECTS.search(_opening(reply)))


def _takes_up(claimed: CitedFact, offered: CitedSpan, reply: CitedSpan) -> bool:
    """Whether the reply accepts the assistant's words. An "ok" accepts a proposal, but not a claim or a remark."""
    said, offer, whole = fold(reply.clause), fold(offered.sentence).rstrip("*"), fold(offered.turn.shown)
    is_question = offered.is_question
    is_claim = _IS_A_CLAIM.search(offer if not is_question else fold(offered.words))
    is_guess = (_LEADING.search(offer) or (is_claim and _GUESS.search(offer))) if is_question else _GUESS.search(offer)
    if said.endswith("?") or _NONE.search(fold(reply.sentence)):
        return False
    if is_guess or (is_claim and not is_question):
        # Where another question follows the claim, a "yes" answers that.
        return bool(_YES.search(said)) and not _NO.search(said) and (is_question or "?" not in whole)
    if _YES.search(said) and not _NO.search(said):
        return True
    if is_question and (_NO.search(said) or said.endswith(" no")) and NEGATION.search(fold(claimed.text)):
        return True
    is_proposal = "?" in whole or _ADVICE.search(whole) or offers(read_prose(offered.turn.citable, by_assistant=True))
    if is_proposal and (ordinal_in(said) or (_GO_AHEAD.search(said) and not _NO.search(said))):
        return True
    # Or the reply names a value itself. After a question, a bare answer that comes first is that value.
    ours, first = content_words(reply.words), CitedSpan(reply.turn, (0, 0)).clause
    is_passed_over = (
        is_question
        and not ordinal_in(first)
        and 0 < len(bare := content_words(first)) <= 1
        and absent(bare, claimed.text)
    )
    return not ours.isdisjoint(content_words(f"{claimed.text}\n{offered.words}")) and not is_passed_over


def _spells_out(claimed: CitedFact, detail: CitedSpan, taken: list[CitedSpan]) -> bool:
    """Whether `detail` reports work that the user asked for, and is not advice, a claim about them, or disputed."""
    said, order = fold(detail.sentence), [each for each in claimed.users if each.turn.number < detail.turn.number]
    # After a question, a "no" answers that.
    is_disputed = "?" not in fold(detail.turn.shown) and _NO.search(_opening(_reply_to(detail, claimed)))
    if not order or _ASKS.search(fold(order[-1].clause)) or is_disputed:
        return False
    if said.endswith("?") or any(kind.search(said) for kind in (_GUESS, _OF_THE_USER, _ADVICE, _RULE)):
        return False
    if not (specifics(detail.words) or taken):
        return False  # A detail is a name, a number or the like. Anything else is the assistant's opinion.
    agreed = [*(each.words for each in (*claimed.users, *taken)), claimed.carried]
    return 4 * len(new_words(claimed.text, "\n".join(agreed))) <= 3 * len(content_words(claimed.text))


def _is_another_option(claimed: CitedFact, reply: CitedSpan) -> bool:
    """Whether the fact states a different option from the one that the user picked by number, name or agreement."""
    before = next((each for each in reversed(claimed.turns) if each.number < reply.turn.number), None)
    if before is None or before.by_user:
        return False
    prose = read_prose(before.passage.text, by_assistant=True)
    answers = numbered_answers(read_prose(reply.turn.citable), prose)
    within = next((each for each in answers if each.span[0] < reply.span[1] <= each.span[1]), None)
    words = reply.turn.citable[slice(*within.span)] if within else reply.turn.citable
    if len(words) > LONGEST_REPLY:
        words = reply.clause
    if len(content_words(reply.words) & content_words(claimed.text)) > OWN_WORDS:
        return False  # The reply is the user's own statement, not a choice.
    # If the reply mentions several options, it means the one that it says to go with, or else the last.
    clauses = [each for each in re.split(r"[,;，。；]|\. ", words) if each.strip()]
    decisive = [each for each in clauses if _GO_AHEAD.search(fold(each)) or len(each.strip()) <= 2]
    for sentence in prose.sentences():
        sides = [one_side(each, prose.text, sentence) for each in (words, "first", "last")]
        if sides[0] and all(sides):
            stated = [
                side for side in sides[1:] if side and _is_stated(content_words(prose.text[slice(*side)]), claimed.text)
            ]
            if stated and sides[0] not in stated:
                return True
    start, end = within.section if within else (-1, len(prose.text))
    listed = [offer for offer in offers(prose) if start < offer.options[0].span[0] < end]
    if any(
        _ADVICE_GIVEN.search(fold(each.sentence)) for each in claimed.citations if each.turn == before
    ) and _YES.search(fold(words)):
        return False
    verdicts = [_agrees(claimed.text, offer, prose, [*decisive, *reversed(clauses)]) for offer in listed]
    return False in verdicts and True not in verdicts


def _agrees(text: str, offer: Offer, prose: Prose, clauses: list[str]) -> bool | None:
    """Whether the text states the option that the reply picks. None if it states no option, or none is picked."""
    names = [content_words(prose.text[slice(*each.name)]) for each in offer.options]
    own = {each: names[at].difference(*names[:at], *names[at + 1 :]) for at, each in enumerate(offer.options)}
    shares = {each: 1 - len(absent(words, text)) / len(words) for each, words in own.items() if words}
    stated = {each for each, share in shares.items() if share >= max(*shares.values(), 0.5)}
    reply = fold(" ".join(clauses))
    if not stated or _NONE.search(reply):
        return False if stated else None
    for clause in clauses:
        named = {
            each for each, words in own.items() if new_words(" ".join(words), clause) != content_words(" ".join(words))
        }
        counted = (offer.at(ordinal_in(part)) for part in re.split(r"\band\b|[和跟、&+]", clause))
        if chosen := {*filter(None, counted)} or named:
            return stated.isdisjoint(chosen) if _EXCEPT.search(fold(clause)) else stated <= chosen
    advised = recommended(prose, offer) if _YES.search(reply) or _GO_AHEAD.search(reply) else None
    return advised in stated if advised else None


def _is_stated(words: set[str], text: str) -> bool:
    return bool(words) and 2 * len(absent(words, text)) <= len(words)


def _reply_to(citation: CitedSpan, claimed: CitedFact) -> ShownTurn | None:
    return next((each for each in claimed.turns if each.by_user and each.number > citation.turn.number), None)


def _opening(turn: ShownTurn | None) -> str:
    return fold(turn.citable)[:OPENING] if turn else ""
