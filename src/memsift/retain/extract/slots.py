"""Filling a claim's slots (subject, value, reason, project) from the conversation's structure, or else the pointer."""

from memsift.domain.statement import Quote
from memsift.models.manifest import MANIFEST
from memsift.models.pointer import Pointed, Slot
from memsift.retain.extract.claims import ClaimSpan, whole_words
from memsift.retain.extract.conversation import Conversation, Message
from memsift.text.normalize import count_tokens
from memsift.text.options import counted_to, one_side
from memsift.text.sentences import Span

SHORTEST_REQUEST, LONGEST_QUESTION = 5, 28  # In tokens.
SURE_OF_TOPIC = 0.7

Place = tuple[Message, Span]


def slot_quotes(
    conversation: Conversation, message: Message, claim: ClaimSpan, pointed: dict[Slot, Pointed], *, elliptical: bool
) -> dict[Slot, Quote]:
    needed = {"subject": elliptical, "value": claim.label == "choice"}
    places: dict[Slot, Place] = {
        slot: (conversation.messages[found.message], found.span)
        for slot, found in pointed.items()
        if found.confidence * needed.get(slot, found.needed) >= MANIFEST.pointed[slot]
    }
    answer = next((each for each in message.answers if _holds(each.span, claim.span)), None)
    if before := message.before:
        if claim.label == "choice":
            places |= _counted(
                message.text[slice(*claim.span)], before, answer.section if answer else None, places.get("value")
            )
        if answer and elliptical:
            places["subject"] = before, answer.question
        elif claim.label == "choice":
            places |= _topic(before, pointed.get("subject"))
        elif "subject" in places and places["subject"][0] is before:
            places["subject"] = before, _question_around(*places["subject"])
    return {
        slot: source.quote(whole_words(source.text, _without_target(source.text, span)))
        for slot, (source, span) in places.items()
    }


def _without_target(text: str, span: Span) -> Span:
    """End a span that runs into the address of a Markdown link at the link's text."""
    bracket = text.find("](", *span)
    return span if bracket < 0 or ")" in text[bracket : span[1]] else (span[0] + (text[span[0]] == "["), bracket)


def _counted(words: str, offer: Message, within: Span | None, pointed: Place | None) -> dict[Slot, Place]:
    """Resolve an ordinal such as "the second" to that option by counting, overriding a pointer that disagrees."""
    options = counted_to(words, offer.prose, within)
    if pointed and not options and (side := one_side(words, pointed[0].text, pointed[1])):
        return {"value": (pointed[0], side)}
    is_right = pointed and pointed[0] is offer and any(_holds(each.span, pointed[1]) for each in options)
    return {} if is_right or not options else {"value": (offer, options[0].name)}


def _topic(offer: Message, pointed: Pointed | None) -> dict[Slot, Place]:
    """The subject of a choice when the pointer is unsure: the short request that the options answer."""
    request: Message | None = offer
    while request and request.by_assistant:
        request = request.before
    if (pointed and pointed.confidence >= SURE_OF_TOPIC) or not (request and (sentences := request.prose.sentences())):
        return {}
    whole = sentences[0][0], sentences[-1][1]
    is_inside = pointed and pointed.message == request.number
    span = next((each for each in sentences if pointed and is_inside and _holds(each, pointed.span)), whole)
    is_short = SHORTEST_REQUEST <= count_tokens(request.text[slice(*span)]) <= LONGEST_QUESTION
    return {"subject": (request, span)} if is_short else {}


def _question_around(message: Message, span: Span) -> Span:
    """Widen a span to its whole sentence if that is a short question, which reads best before an answer."""
    sentence = next((each for each in message.prose.sentences() if _holds(each, span)), span)
    is_short = count_tokens(message.text[slice(*sentence)]) <= LONGEST_QUESTION
    return sentence if message.prose.is_question(sentence) and is_short else span


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] <= (inner[0] + inner[1]) / 2 <= outer[1]
