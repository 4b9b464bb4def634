"""Turning the claims in a person's messages into statements, adding the context that each needs to stand alone."""

from collections.abc import Iterator
from dataclasses import replace

from memsift.domain.statement import Quote, Segment
from memsift.models.extractor import Classification
from memsift.models.manifest import MANIFEST
from memsift.models.pointer import SLOTS, Pointed, Slot
from memsift.models.registry import Models
from memsift.models.tagger import LABELS, LEFT_OUT, PASSING
from memsift.retain.extract import wording
from memsift.retain.extract.claims import CLAIMED, ClaimSpan
from memsift.retain.extract.conversation import Conversation, Message
from memsift.retain.extract.doubts import is_about_work_in_hand, is_doubtful_in_project
from memsift.retain.extract.labels import BLOCK_REASONS, MEANINGS, choose_topics, kept_label, statement_of
from memsift.retain.extract.slots import slot_quotes
from memsift.retain.extract.steering import LIKE_IGNORED, LIKE_KEPT, steering
from memsift.text.details import figures
from memsift.text.markdown import plain
from memsift.text.options import ordinal_in
from memsift.text.rules import is_from_now_on, is_standing_job, is_standing_rule
from memsift.text.sentences import Span
from memsift.text.words import FIRST_PERSON, THIRD_PERSON, search_terms, tokens

FEWEST_WORDS = 3
SHORT_MESSAGE = 40  # In tokens.
OPENING = 20  # In characters.
SURELY_ELLIPTICAL = 0.8
MOST_POINTED = 8
"""The most claims of one message that the pointer runs on. Each costs a pass over the window."""
_UNCLAIMED = (*LEFT_OUT, "slip", "failed", "worked", "frame")

Placed = tuple[Message, int, Segment]
"""A segment, with its message and where it starts there."""
OPENS_AS_CHOICE = 0.4
_CHOICE = LABELS.index("choice")


def read_statements(conversation: Conversation, models: Models) -> list[Placed]:
    """The segments of the wanted messages. Those of the assistant's are all left out here."""
    placed = []
    for message in conversation.wanted:
        others = [(block.start, block.text, block.kind) for block in message.prose.others]
        for start, text, kind in others:
            placed.append((message, start, Segment(sentence=text, label=kind, why=BLOCK_REASONS[kind])))
        found = _of_assistant(message) if message.by_assistant else _of_person(conversation, message, models)
        placed += [(message, start, segment) for start, segment in found]
    return placed


def _of_assistant(message: Message) -> Iterator[tuple[int, Segment]]:
    for line in (*message.prose.lines, *message.prose.code):
        words = message.quote((line.start, line.end)).words
        yield line.start, Segment(sentence=words, label="reply", why=MEANINGS["reply"].why)


def _of_person(conversation: Conversation, message: Message, models: Models) -> Iterator[tuple[int, Segment]]:
    found = _with_one_choice(message)
    every, config = [*found, *_unclaimed(message, found)], conversation.config
    steers = steering([message.text[slice(*each.span)] for each in every], config, models)
    kept: list[tuple[ClaimSpan, str]] = []
    for claim, steer in zip(every, steers, strict=True):
        if steer:
            label = claim.label if claim.label in CLAIMED else kept_label(claim.classification)
            kept.append((replace(claim, label=label, confidence=1), LIKE_KEPT))
        elif steer is None and claim.label in CLAIMED and claim.confidence >= MANIFEST.keep.get(claim.label, 0):
            dated = _unless_passing(conversation, message, claim)
            kept.append((dated, MEANINGS[dated.label].why))
        elif steer is None and _is_missed_rule(message, claim):
            kept.append((replace(claim, label="pref", confidence=1), MEANINGS["pref"].why))
        else:
            left_out = replace(claim, label=claim.classification.likeliest(_UNCLAIMED))
            yield (
                claim.span[0],
                _segment(message, left_out, MEANINGS[left_out.label].why if steer is None else LIKE_IGNORED),
            )
    found = [claim for claim, _ in kept]
    # The pointer also runs on a self-contained claim, since it may hold in one project only.
    asked = [each for each in found if _is_elliptical(message, each) or _has_context(message, each)][:MOST_POINTED]
    pointed = dict(zip((each.span for each in asked), conversation.point(message, asked), strict=True))
    texts = [message.text[slice(*each.span)] for each in found]
    topics = choose_topics(texts, [each.classification for each in found], config.topics, models)
    for (claim, why), topic in zip(kept, topics, strict=True):
        yield claim.span[0], _stated(conversation, message, claim, pointed.get(claim.span, {}), topic, why, models)


def _segment(message: Message, claim: ClaimSpan, why: str) -> Segment:
    return Segment(sentence=message.quote(claim.span).words, label=claim.label, why=why, confidence=claim.confidence)


def _unclaimed(message: Message, claims: list[ClaimSpan]) -> Iterator[ClaimSpan]:
    """The sentences that hold no claim, except in the unread middle of a long paste."""
    tags = message.framed_tags
    for span in message.prose.sentences():
        if len(inside := tags.tokens.within(span)) and not any(_overlap(span, each.span) for each in claims):
            whole = Classification.of(tags, rows := slice(inside[0], inside[-1] + 1))
            yield ClaimSpan(span, rows, "chat", whole.share((*_UNCLAIMED, "problem")), whole)


def _is_missed_rule(message: Message, claim: ClaimSpan) -> bool:
    """Whether a short message gives a standing instruction or job in so many words, which the tagger missed."""
    words, label = message.text[slice(*claim.span)], claim.classification.likeliest(_UNCLAIMED)
    is_order = label in ("task", "info", "frame", "chat")
    is_typed = message.voice == "user" and len(message.tokens) <= SHORT_MESSAGE
    is_rule = is_order and not message.prose.is_question(claim.span) and is_standing_rule(words)
    return is_typed and (is_rule or (label in ("task", "ask") and is_standing_job(words)))


def _unless_passing(conversation: Conversation, message: Message, claim: ClaimSpan) -> ClaimSpan:
    """Reclassify alone a fact with words such as "this week", so that a lasting neighbour cannot sway its label."""
    words = message.text[slice(*claim.span)]
    if claim.label == "fact" and wording.with_dates(words, message.passages[0]) != words:
        [alone] = conversation.model.classify([words])
        return replace(claim, label=kept_label(alone)) if kept_label(alone) in PASSING else claim
    return claim


def _has_context(message: Message, claim: ClaimSpan) -> bool:
    return message.voice == "user" and (message.number > 0 or claim.rows.start > FEWEST_WORDS)


def _is_bare(words: str) -> bool:
    """Whether there are too few words to name both a subject and a claim, unless the subject is the speaker."""
    return len(tokens(words)) < FEWEST_WORDS and not FIRST_PERSON.search(words)


def _is_elliptical(message: Message, claim: ClaimSpan) -> bool:
    is_short = _is_bare(message.text[slice(*claim.span)])
    return claim.label == "choice" or claim.classification.elliptical >= MANIFEST.elliptical / (3 if is_short else 1)


def _stated(
    conversation: Conversation,
    message: Message,
    claim: ClaimSpan,
    pointed: dict[Slot, Pointed],
    topic: str,
    why: str,
    models: Models,
) -> Segment:
    segment = _segment(message, claim, why)
    if claim.label == "retract" and (taken_back := _taken_back(conversation, message, claim, pointed.get("subject"))):
        return replace(segment, withdraws=taken_back)
    is_elliptical = _is_elliptical(message, claim)
    quotes = slot_quotes(conversation, message, claim, pointed, elliptical=is_elliptical)
    subject, value, reason, project = (plain(quotes[slot].words) if slot in quotes else "" for slot in SLOTS)
    said = value if claim.label == "choice" else plain(segment.sentence)
    needs_subject = claim.classification.elliptical > SURELY_ELLIPTICAL or (_is_bare(said) and message.voice == "user")
    needs_subject |= is_elliptical and bool(THIRD_PERSON.match(said))
    if not said or (needs_subject and not subject and _is_bare(value)):
        return replace(segment, label="fragment", why=MEANINGS["fragment"].why)
    bare = said[: wording.LONGEST_STATEMENT - len(message.speaker) - 2]
    wordings = [wording.within(project, subject, wording.because(said, reason)), wording.about(subject, said), bare]
    text = wording.standing_alone(wordings, message.passage_at(claim.span[0]))
    with_opening = message.text[max(claim.span[0] - OPENING, 0) : claim.span[1]]  # A claim may leave out "from now on".
    is_judged = message.voice == "user" and claim.label != "retract" and why != LIKE_KEPT
    is_judged = is_judged and not (claim.label == "pref" and (is_standing_rule(with_opening) or is_standing_job(said)))
    if is_judged and (worth := conversation.taggers.worth(text)) < MANIFEST.least_worth(claim.label):
        return replace(segment, label="trivial", why=MEANINGS["trivial"].why, confidence=1 - worth)
    is_doubtful = claim.confidence <= max(MANIFEST.sure, MANIFEST.keep.get(claim.label, 0)) and message.voice == "user"
    is_doubtful = is_doubtful or (is_judged and is_about_work_in_hand(text))
    if is_judged and conversation.in_project and not is_doubtful:
        chosen = value if claim.label == "choice" else ""
        is_doubtful = is_doubtful_in_project(text, chosen, message, claim.span, models)
    statement = replace(
        statement_of(text, claim.label, topic, conversation.config, is_doubtful=is_doubtful),
        step=None,
        quotes=tuple(dict.fromkeys(quote for quote in quotes.values() if quote.words not in segment.sentence)),
        changes=claim.label == "retract" or claim.classification.is_change or is_from_now_on(with_opening),
        only_corrects=claim.label == "retract" and not figures(said),
    )
    return replace(segment, statement=statement)


def _taken_back(
    conversation: Conversation, message: Message, claim: ClaimSpan, pointed: Pointed | None
) -> Quote | None:
    """The claim that a retraction refers to: the pointer's or, for a bare "scrap that", the previous message's last."""
    if pointed is None or claim.classification.elliptical < MANIFEST.elliptical / 3:
        return None
    earlier = [each for each in conversation.messages[: message.number] if not each.by_assistant]
    said = [(each, one) for each in (*earlier, message) for one in each.claims if one.label != "retract"]
    named = [(each, one) for each, one in said if each.number == pointed.message and _overlap(one.span, pointed.span)]
    latest = named or [(each, one) for each, one in said if each in earlier[-1:]]
    if not latest or latest[-1][0] is message:
        return message.quote(latest[-1][1].span) if latest else None
    # The replacement's words show best which claim is meant.
    instead = {term for each, one in said if each is message for term in search_terms(each.quote(one.span).words)}
    quotes = (each.quote(one.span) for each, one in (latest[-1], *said) if each is not message)
    return max(quotes, key=lambda quote: len(instead.intersection(search_terms(quote.words))))


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _with_one_choice(message: Message) -> list[ClaimSpan]:
    """The message's claims with one choice at most, unless it picks more by number or answers numbered questions."""
    found: list[ClaimSpan] = []
    for claim in message.claims:
        words = message.text[slice(*claim.span)]
        counts = ordinal_in(words) is not None
        if claim.label != "choice" and message.framed_tags.labels[claim.rows.start, _CHOICE] < OPENS_AS_CHOICE:
            found.append(claim)
        elif figures(words) and not counts:
            found.append(_as_answer(claim, "decision"))  # A figure that is not an option's number is the value itself.
        elif counts or message.answers or all(each.label != "choice" for each in found):
            found.append(replace(claim, label="choice"))
        elif claim is message.claims[-1] and message.before and len(message.before.prose.closing_questions()) > 1:
            found.append(_as_answer(claim, "fact"))
    return found


def _as_answer(claim: ClaimSpan, label: str) -> ClaimSpan:
    return replace(claim, label=label, classification=replace(claim.classification, elliptical=1))
