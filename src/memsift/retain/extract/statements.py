"""What a person's messages assert, each claim with the words from elsewhere that it needs in order to stand alone."""

from collections.abc import Iterator
from dataclasses import replace

from memsift.domain.statement import Quote, Segment
from memsift.models.extractor import Classification
from memsift.models.manifest import MANIFEST
from memsift.models.pointer import Pointed, Slot
from memsift.models.registry import Models
from memsift.models.tagger import LEFT_OUT
from memsift.retain.extract import wording
from memsift.retain.extract.claims import Claim, whole_words
from memsift.retain.extract.conversation import Conversation, Message
from memsift.retain.extract.labels import (
    BLOCK_REASONS,
    LONGEST_STATEMENT,
    MEANINGS,
    kept_label,
    standing_alone,
    statement_of,
)
from memsift.retain.extract.steering import LIKE_IGNORED, LIKE_KEPT, steering
from memsift.retain.extract.topics import choose_topics
from memsift.text.markdown import plain
from memsift.text.sentences import Span, sentence_spans
from memsift.text.words import tokens

FEWEST_WORDS = 3
"""Fewer cannot hold both a subject and a claim."""
LIKELY, SURE_TO_LEAN = 0.5, 0.8
MOST_POINTED = 8
"""Claims of one message. Each costs a reading of the window."""
_UNCLAIMED = (*LEFT_OUT, "slip", "failed", "worked", "frame")

Placed = tuple[Message, int, Segment]
"""A segment, with its message and where it starts there."""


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
    every = [*message.claims, *_unclaimed(message)]
    steers = steering([message.text[slice(*each.span)] for each in every], conversation.config, models)
    kept = []
    for number, (claim, steer) in enumerate(zip(every, steers, strict=True)):
        is_claimed = number < len(message.claims)
        if steer:
            kept.append(
                (
                    replace(claim, label=claim.label if is_claimed else kept_label(claim.classification), confidence=1),
                    LIKE_KEPT,
                )
            )
        elif is_claimed and steer is None:
            kept.append((claim, MEANINGS[claim.label].why))
        else:
            label = claim.classification.likeliest(_UNCLAIMED)
            why = MEANINGS[label].why if steer is None else LIKE_IGNORED
            yield (
                claim.span[0],
                Segment(sentence=message.quote(claim.span).words, label=label, why=why, confidence=claim.confidence),
            )
    found = [claim for claim, _ in kept]
    # A claim that stands alone is pointed for too, since it may hold in one project only.
    asked = [each for each in found if _leans(message, each) or _has_context(message, each)][:MOST_POINTED]
    pointed = dict(zip((each.span for each in asked), conversation.point(message, asked), strict=True))
    texts = [message.text[slice(*each.span)] for each in found]
    topics = choose_topics(texts, [each.classification for each in found], conversation.config.topics, models)
    for (claim, why), topic in zip(kept, topics, strict=True):
        yield claim.span[0], _stated(conversation, message, claim, pointed.get(claim.span, {}), topic, why)


def _unclaimed(message: Message) -> Iterator[Claim]:
    """The sentences that hold no claim. Of a paste's middle, which was not read, there are none."""
    tags = message.framed_tags
    for line in (line for line in message.prose.lines if len(tags.tokens.within((line.start, line.end)))):
        for start, end in sentence_spans(message.text[line.start : line.end], LONGEST_STATEMENT - 50):
            span = line.start + start, line.start + end
            if len(rows := tags.tokens.within(span)) and not any(_overlap(span, each.span) for each in message.claims):
                whole = Classification.of(tags, slice(rows[0], rows[-1] + 1))
                yield Claim(span, slice(rows[0], rows[-1] + 1), "chat", whole.share((*_UNCLAIMED, "problem")), whole)


def _has_context(message: Message, claim: Claim) -> bool:
    return message.voice == "user" and (message.number > 0 or claim.rows.start > FEWEST_WORDS)


def _leans(message: Message, claim: Claim) -> bool:
    is_short = len(tokens(message.text[slice(*claim.span)])) < FEWEST_WORDS
    return claim.label == "choice" or claim.classification.leans >= MANIFEST.leans / (3 if is_short else 1)


def _stated(
    conversation: Conversation, message: Message, claim: Claim, pointed: dict[Slot, Pointed], topic: str, why: str
) -> Segment:
    own = message.quote(claim.span)
    segment = Segment(sentence=own.words, label=claim.label, why=why, confidence=claim.confidence)
    if claim.label == "retract" and (taken_back := _taken_back(conversation, message, claim, pointed.get("subject"))):
        return replace(segment, withdraws=taken_back)
    pointed = {slot: each for slot, each in pointed.items() if each.confidence >= MANIFEST.pointed[slot]}
    needed = {"subject": _leans(message, claim), "value": claim.label == "choice"}
    quotes = {
        slot: _quote(conversation, each) for slot, each in pointed.items() if needed.get(slot, each.needed >= LIKELY)
    }
    words = {slot: plain(quote.words) for slot, quote in quotes.items()}
    said = words.get("value", "") if claim.label == "choice" else plain(own.words)
    is_short = len(tokens(said)) < FEWEST_WORDS
    if not said or (
        not words.get("subject") and needed["subject"] and (is_short or claim.classification.leans > SURE_TO_LEAN)
    ):
        return replace(segment, label="fragment", why=MEANINGS["fragment"].why)
    project, subject = words.get("project", ""), words.get("subject", "")
    wordings = [
        wording.within(project, subject, wording.because(said, words.get("reason", ""))),
        wording.about(subject, said),
        said,
    ]
    text = standing_alone(
        [*wordings, said[: LONGEST_STATEMENT - len(message.speaker) - 2]], message.passage_at(claim.span[0])
    )
    is_doubtful = claim.confidence < MANIFEST.sure and message.voice == "user"
    statement = replace(
        statement_of(text, claim.label, topic, conversation.config, is_doubtful=is_doubtful),
        step=None,
        quotes=tuple(
            dict.fromkeys(quote for slot, quote in quotes.items() if words[slot] and words[slot] not in own.words)
        ),
        changes=claim.label == "retract" or claim.classification.changes >= LIKELY,
        only_corrects=claim.label == "retract",
    )
    return replace(segment, statement=statement)


def _quote(conversation: Conversation, pointed: Pointed) -> Quote:
    message = conversation.messages[pointed.message]
    return message.quote(whole_words(message.text, pointed.span))


def _taken_back(conversation: Conversation, message: Message, claim: Claim, pointed: Pointed | None) -> Quote | None:
    """The claim that is pointed to or, for a bare "scrap that", the last one of the message before."""
    if pointed is None or not _leans(message, claim):
        return None
    earlier = [each for each in conversation.messages[: message.number] if not each.by_assistant]
    said = [(each, one) for each in (*earlier, message) for one in each.claims if one.label != "retract"]
    named = [(each, one) for each, one in said if each.number == pointed.message and _overlap(one.span, pointed.span)]
    latest = named or [(each, one) for each, one in said if each in earlier[-1:]]
    return latest[-1][0].quote(latest[-1][1].span) if latest else None


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
