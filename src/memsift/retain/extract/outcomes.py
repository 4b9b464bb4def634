"""Stating the outcome of a piece of work: problem, cause and fix in one statement, revised as the work goes on."""

from collections.abc import Iterator
from dataclasses import replace

from memsift.domain.config import BankConfig
from memsift.domain.source import Passage
from memsift.domain.statement import Quote, Segment, Statement
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract import wording
from memsift.retain.extract.claims import TYPED
from memsift.retain.extract.conversation import Conversation
from memsift.retain.extract.doubts import is_routine_outcome
from memsift.retain.extract.labels import MEANINGS, choose_topics, statement_of
from memsift.retain.extract.statements import Placed
from memsift.retain.extract.work import PLAIN, MessageClaim, Work, follow
from memsift.text.details import share_a_word
from memsift.text.markdown import plain

LONGEST_COMMAND = 160
NEAR, BRIEF = 3, 80  # In messages, and in tokens.
LIKE_A_PROBLEM, SURE_OF_STEP = 0.2, 0.65
NAMES_A_LINE, NAMES_THE_PROBLEM = 0.2, 0.6
"""The share of a problem's words that a cause or fix needs to be about it, and to need no separate subject."""


def read_outcomes(conversation: Conversation, placed: list[Placed], models: Models) -> list[tuple[Passage, Segment]]:
    """All the conversation's segments in order: `placed`, merged with the segments for problems and outcomes."""
    ours = [each for each in _segments(conversation, models) if each[0] in conversation.wanted]

    def is_covered(given: Placed) -> bool:
        message, _, segment = given
        said = (other.sentence for at, _, other in ours if at is message)
        return not (segment.statement or segment.withdraws) and any(words in segment.sentence for words in said)

    every = sorted(
        [*ours, *(each for each in placed if not is_covered(each))], key=lambda each: (each[0].number, each[1])
    )
    return [(message.passage_at(start), segment) for message, start, segment in every]


def _segments(conversation: Conversation, models: Models) -> Iterator[Placed]:
    stated: tuple[Quote, Work] | None = None  # The outcome as it was last written.
    for found, work in follow(conversation):
        label, is_confirmed = found.claim.label, found.claim.label == "worked"
        earlier = stated[0] if stated and _is_same_work(stated[1], work, label) else None
        segment = Segment(
            sentence=found.quote.words, label=label, why=MEANINGS[label].why, confidence=found.claim.confidence
        )
        if label == "failed":
            segment, stated = replace(segment, withdraws=earlier), None
        elif label != "problem" and (statement := _worth_keeping(work, found, conversation, models)):
            segment, stated = replace(segment, statement=statement, withdraws=earlier), (found.quote, work)
        elif label in ("cause", "fix"):
            continue
        stated = None if is_confirmed else stated
        yield found.message, found.claim.span[0], segment


def _is_same_work(before: Work, work: Work, label: str) -> bool:
    """Whether both are the same piece of work. With no named problem, shared steps decide."""
    return work.problem in before.steps or (
        before.problem == work.problem
        and bool(work.problem or label == "failed" or set(map(id, before.steps)) & set(map(id, work.steps)))
    )


def _worth_keeping(work: Work, at: MessageClaim, conversation: Conversation, models: Models) -> Statement | None:
    is_confirmed = at.claim.label == "worked"
    work = work if is_confirmed else _without_stray_fix(work)
    if not _is_concluded(work, is_confirmed=is_confirmed):
        return None
    statement = _outcome(work, at, conversation.config, models)
    return statement if conversation.taggers.worth(statement.text) >= MANIFEST.least_worth("outcome") else None


def _is_concluded(work: Work, *, is_confirmed: bool) -> bool:
    """Whether the outcome is clear enough to be kept."""
    if any(not each.message.by_assistant for each in work.steps):
        return True
    surest = max((each.claim.confidence for each in work.steps), default=0)
    is_brief = any(len(each.message.tokens) <= BRIEF for each in work.steps)
    if is_confirmed:
        return is_brief or surest >= SURE_OF_STEP
    if is_brief and work.problem:
        is_grounded = work.cause and (work.cause.is_established or work.problem.is_sure)
        return surest >= (MANIFEST.outcome if is_grounded else PLAIN)
    # In a long reply, a lone step is mostly narration, and a diagnosis that was only asserted is often wrong.
    is_whole = work.cause and (work.fix or (work.problem and work.problem.claim.confidence >= PLAIN))
    return bool(is_whole) and any(each.is_established and each.claim.confidence >= PLAIN for each in work.steps)


def _without_stray_fix(work: Work) -> Work:
    """Drop a low-confidence fix, which is often just the next thing that the assistant did."""
    if not (work.cause and work.fix):
        return work
    is_later = work.fix.message is not work.cause.message and work.fix.message.by_assistant
    least = SURE_OF_STEP if is_later else MANIFEST.outcome if len(work.fix.message.tokens) > BRIEF else 0
    return work if work.fix.claim.confidence >= least else replace(work, fix=None)


def _names_it(problem: MessageClaim, steps: list[MessageClaim]) -> bool:
    """Whether the outcome should quote the problem: the steps clearly belong to it, and do not already name it."""
    if len(problem.message.tokens) > TYPED:  # Most lines of a long log are harmless.
        is_tied = any(each.covers(problem, NAMES_A_LINE) for each in steps)
    else:
        is_near = steps[0].message.number - problem.message.number <= NEAR
        is_tied = (
            problem.is_sure or is_near or any(share_a_word(problem.quote.words, each.quote.words) for each in steps)
        )
    is_named = any(each.covers(problem, NAMES_THE_PROBLEM) for each in steps)
    return is_tied and problem.claim.confidence >= LIKE_A_PROBLEM and not is_named


def _outcome(work: Work, at: MessageClaim, config: BankConfig, models: Models) -> Statement:
    steps = work.steps
    problem = work.problem if work.problem and _names_it(work.problem, steps) else None
    command = _command(work.fix) if work.fix else None
    said = wording.one_after_another(*(plain(each.quote.words) for each in steps))
    subject = plain(problem.quote.words) if problem else ""
    full = wording.about(said, f"`{plain(command.words)}`") if command else said
    text = wording.standing_alone(
        [wording.about(subject, full), full, said], steps[-1].message.passage_at(steps[-1].claim.span[0])
    )
    [topic] = choose_topics([text], [steps[-1].claim.classification], config.topics, models)
    by_assistant = all(each.message.by_assistant for each in steps)
    # A diagnosis with no fix, which nobody has confirmed, may be a passing failure or a wrong guess.
    is_doubtful = by_assistant and at.claim.label != "worked" and (not work.fix or is_routine_outcome(text))
    statement = statement_of(
        text, "fix" if work.fix else "cause", topic, config, by_assistant=by_assistant, is_doubtful=is_doubtful
    )
    quotes = [*(each.quote for each in (problem, *steps) if each), command]
    return replace(statement, quotes=tuple(quote for quote in quotes if quote and quote != at.quote))


def _command(fix: MessageClaim) -> Quote | None:
    """A short block of code that comes straight after the line with the fix."""
    prose, end = fix.message.prose, fix.claim.span[1]
    following = next((line.start for line in prose.lines if line.start > end), len(prose.text))
    code = next((line for line in prose.code if end <= line.start < following), None)
    return fix.message.quote((code.start, code.end)) if code and code.end - code.start <= LONGEST_COMMAND else None
