"""Following a piece of work through a conversation: its problem, each diagnosis, and the user's verdicts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memsift.domain.statement import Quote
from memsift.models.manifest import MANIFEST
from memsift.models.tagger import Context, TokenLabels
from memsift.retain.extract.claims import ClaimSpan, likeliest_clauses, spans_of
from memsift.retain.extract.conversation import Conversation, Message
from memsift.text.details import share_a_word
from memsift.text.normalize import simplify
from memsift.text.words import search_terms

# Detecting a problem only causes the replies to be read, so a false positive costs little.
TRACE_OF_PROBLEM, HINT_OF_PROBLEM, SURE_OF_PROBLEM, SURE_OF_VERDICT = 0.05, 0.1, 0.25, 0.5
PLAIN, ESTABLISHED = 0.75, 0.75
SOME_GROUNDS = 0.3
"""The minimum confidence for a cause beside a sure fix, a fix beside a sure cause, or either once the fault is gone."""
TIMEOUT, AFTER_OUTCOME = 6, 2
"""After how many user messages a piece of work ends: without progress, and once it has a fix."""
REPLY_TOKENS, OWN_WORDS = 384, 80
LONGEST_WORD, LONGEST_PART, LONGEST_REPLY = 40, 220, 3000
_NEXT_STEP = re.compile(
    r"(?:now )?let me (?:check|verify|look|see|read|run|search)\b|让我(?:先|再)?(?:检查|查看|看|验证)", re.I
)
_EXPLAINS = re.compile(r"\b(?:because|cause[ds]?|came from|due to|culprit)\b|原因|因为|导致|造成|根因", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class MessageClaim:
    message: Message
    claim: ClaimSpan

    @property
    def quote(self) -> Quote:
        start, end = self.claim.span
        if end - start > LONGEST_PART:  # Cut between words, in a script that has spaces.
            space = self.message.text.rfind(" ", start + LONGEST_PART - LONGEST_WORD, start + LONGEST_PART + 1)
            end = space if space > 0 else start + LONGEST_PART
        return self.message.quote((start, end))

    @property
    def is_sure(self) -> bool:
        return self.claim.confidence >= MANIFEST.outcome

    @property
    def is_established(self) -> bool:
        return self.claim.classification.established >= ESTABLISHED

    def covers(self, other: "MessageClaim", share: float) -> bool:
        """Whether this quote has at least `share` of the other's words."""
        terms = set(search_terms(other.quote.words))
        return len(terms & set(search_terms(self.quote.words))) >= share * len(terms)


@dataclass(frozen=True, slots=True)
class Work:
    problem: MessageClaim | None
    """None if the user only pasted an error."""
    cause: MessageClaim | None = None
    fix: MessageClaim | None = None
    turns_left: int = TIMEOUT

    @property
    def steps(self) -> list[MessageClaim]:
        return [each for each in (self.cause, self.fix) if each]


def follow(conversation: Conversation) -> Iterator[tuple[MessageClaim, Work]]:
    """Each problem, verdict, cause or fix that changes the current work, with the work's state after it."""
    work: Work | None = None
    messages = conversation.messages[: conversation.wanted[-1].number + 1]
    for by_assistant, run in groupby(messages, lambda message: message.by_assistant):
        if not by_assistant:
            for message in (each for each in run if each.voice == "user"):
                work, changes = _after_turn(work, message)
                yield from changes
            continue
        replies = list(run)
        if at_hand := work or _tentative(replies):
            reply = _reply(conversation, at_hand, replies)
            if (revised := _revised(at_hand, reply)) != at_hand:
                yield _latest(revised, at_hand), revised
            is_slip = not revised.steps and any(_best(*each, "slip", SURE_OF_VERDICT) for each in reply)
            work = None if not (work or revised.cause) else replace(at_hand, turns_left=1) if is_slip else revised


def _tentative(replies: Sequence[Message]) -> Work | None:
    """Start work on a reply that explains a cause, though no problem was detected. Tagging every reply is too slow."""
    asked = replies[0].before
    # The message held only text that the agent's harness injected.
    if asked is None or asked.voice != "user" or not len(asked.tokens):
        return None
    if not _EXPLAINS.search(simplify(replies[-1].prose.text[:LONGEST_REPLY])):
        return None
    return Work(_best(asked, asked.framed_tags, "problem", TRACE_OF_PROBLEM), turns_left=AFTER_OUTCOME + 1)


def _after_turn(work: Work | None, message: Message) -> tuple[Work | None, list[tuple[MessageClaim, Work]]]:
    tags, changes = message.framed_tags, []
    problem = _best(message, tags, "problem", SURE_OF_PROBLEM if work else HINT_OF_PROBLEM)
    if problem and not problem.is_sure and message.claims:
        problem = None  # More likely a fact that the user is unhappy about.
    if work and (failed := _failure(work, message, problem)):
        work, problem = Work(work.problem), None
        changes.append((failed, work))
    elif work and (worked := _best(message, tags, "worked", SURE_OF_VERDICT)):
        changes.append((worked, _revised(work, [(message, tags)])))
        work = None
    elif work:
        work = replace(work, turns_left=work.turns_left - 1) if work.turns_left > 1 else None
    # While nothing has been concluded, a further symptom belongs to the current problem.
    is_busy = work and work.problem and not any(each.is_sure for each in work.steps) and work.turns_left > TIMEOUT // 2
    if problem and not (is_busy and problem.claim.confidence < PLAIN):
        work = Work(problem)
        changes.append((problem, work))
    elif not work and any(block.kind == "output" for block in message.prose.others):
        work = Work(None, turns_left=AFTER_OUTCOME)
    # A long message that explains a fault is a pasted log or review, and not the user's own finding.
    if (work or not changes) and len(message.tokens) <= OWN_WORDS:
        before = work or Work(None)
        if (revised := _revised(before, [(message, tags)])) != before:
            work = revised
            changes.append((_latest(revised, before), revised))
    return work, changes


def _failure(work: Work, message: Message, problem: MessageClaim | None) -> MessageClaim | None:
    """The user's word that the fault is still there, or their report of the same fault again."""
    is_repeated = problem and work.problem and work.steps and problem.covers(work.problem, 0.5)
    failed = _best(message, message.framed_tags, "failed", SURE_OF_VERDICT)
    return failed or (
        MessageClaim(message, replace(problem.claim, label="failed")) if problem and is_repeated else None
    )


def _reply(conversation: Conversation, work: Work, messages: Sequence[Message]) -> list[tuple[Message, TokenLabels]]:
    """Tag the assistant's reply. Only the last messages of a long one are read, since the rest is narration."""
    problem = work.problem.message.tokens[work.problem.claim.rows].words if work.problem else ""
    room, read = REPLY_TOKENS, []
    for message in reversed(messages):
        if room > 0:
            read.append((message, conversation.taggers.tag(message.tokens[:room], "assistant", Context(problem))))
            room -= len(message.tokens)
    return read


def _revised(work: Work, read: Sequence[tuple[Message, TokenLabels]]) -> Work:
    """Update the work with any new cause or fix. A new cause replaces the old cause and its fix.

    Work that already has a cause and a sure fix takes no other fix.
    """

    def best(label: str) -> MessageClaim | None:
        found = (
            _best(each, tags, label, SOME_GROUNDS if each.by_assistant else MANIFEST.outcome) for each, tags in read
        )
        return max(
            (each for each in found if each and _belongs_to(each, work) and not _NEXT_STEP.match(each.quote.words)),
            key=lambda each: each.claim.confidence,
            default=None,
        )

    cause, fix = best("cause"), best("fix")
    is_bare_report = work.cause and not (work.problem or work.fix or work.cause.message.by_assistant)
    if cause and cause.message.by_assistant and is_bare_report:
        work = Work(problem=work.cause)  # What the user opened with was the symptom.
    if cause and work.cause and (cause.covers(work.cause, 0.4) or not cause.is_sure) and work.cause.is_sure:
        cause = None
    if cause and (work.cause is None or cause.is_sure or not work.cause.is_sure):
        work = replace(work, cause=cause, fix=None if work.cause or (work.fix and not work.fix.is_sure) else work.fix)
    if fix and not (work.fix and work.fix.is_sure and (work.cause or not fix.is_sure)):
        work = replace(work, fix=fix, turns_left=AFTER_OUTCOME if work.cause and fix.is_sure else work.turns_left)
    return work


def _belongs_to(step: MessageClaim, work: Work) -> bool:
    """Whether a step belongs to the work. A late one needs high confidence or a shared word, as topics drift."""
    if work.problem is None or work.turns_left >= TIMEOUT - 1 or step.claim.confidence >= PLAIN:
        return True
    return any(share_a_word(step.quote.words, each.quote.words) for each in (work.problem, *work.steps))


def _latest(work: Work, before: Work) -> MessageClaim:
    new = (each for each in work.steps if each not in before.steps)
    return max(new, key=lambda each: (each.message.number, each.claim.span))


def _best(message: Message, tags: TokenLabels, label: str, least: float) -> MessageClaim | None:
    """The likeliest span with this label. A verdict may be one word; the rest are quoted, so need whole clauses."""
    if label in ("worked", "failed"):
        found = max(spans_of(tags, message.prose, (label,), least), key=lambda each: each.confidence, default=None)
    else:
        found = likeliest_clauses(tags, message.prose, label, least)
    return MessageClaim(message, found) if found else None
