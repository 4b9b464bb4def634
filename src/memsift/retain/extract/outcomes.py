"""The one outcome of a piece of work: its problem, cause and fix, revised as the work goes on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from memsift.domain.source import Passage
from memsift.domain.statement import Quote, Segment
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.models.tagger import Tags
from memsift.retain.extract import wording
from memsift.retain.extract.claims import Claim, spans_of
from memsift.retain.extract.conversation import Conversation, Message
from memsift.retain.extract.labels import MEANINGS, standing_alone, statement_of
from memsift.retain.extract.statements import Placed
from memsift.retain.extract.topics import choose_topics
from memsift.text.markdown import plain
from memsift.text.sentences import Span
from memsift.text.words import search_terms

SURE_OF_PROBLEM, SURE_OF_VERDICT = 0.4, 0.5
ONCE_CONFIRMED = 0.5
"""The share of the usual certainty that is enough once the user says that the fault is gone."""
PATIENCE, AFTER_OUTCOME = 6, 3
"""The user's messages after which work that shows no progress, or that has an outcome, is over."""
REPLY_TOKENS = 512
LONGEST_COMMAND, LONGEST_PART = 160, 220


@dataclass(frozen=True, slots=True)
class _Found:
    message: Message
    claim: Claim

    @property
    def quote(self) -> Quote:
        start, end = self.claim.span
        return self.message.quote((start, min(end, start + LONGEST_PART)))


@dataclass(slots=True)
class _Work:
    problem: _Found | None
    turns_left: int = PATIENCE
    steps: dict[str, _Found] = field(default_factory=dict)
    """The latest `cause` and `fix`, however unsure."""
    stated: Quote | None = None
    """The words under the outcome as it was last written."""
    text: str = ""


def read_outcomes(conversation: Conversation, placed: list[Placed], models: Models) -> list[tuple[Passage, Segment]]:
    """All the conversation's segments in order: those given, and in place of some of them those of its work."""
    ours = [each for each in _Reader(conversation, models).read() if each[0] in conversation.wanted]

    def is_covered(message: Message, segment: Segment) -> bool:
        said = (other.sentence for at, _, other in ours if at is message)
        return not (segment.statement or segment.withdraws) and any(words in segment.sentence for words in said)

    every = [*ours, *(each for each in placed if not is_covered(each[0], each[2]))]
    every.sort(key=lambda each: (each[0].number, each[1]))
    return [(message.passage_at(start), segment) for message, start, segment in every]


class _Reader:
    def __init__(self, conversation: Conversation, models: Models) -> None:
        self._conversation, self._models = conversation, models
        self._work: _Work | None = None

    def read(self) -> Iterator[Placed]:
        messages = self._conversation.messages[: self._conversation.wanted[-1].number + 1]
        for by_assistant, run in groupby(messages, lambda message: message.by_assistant):
            if by_assistant:
                yield from self._reply(list(run))
            else:
                yield from (each for message in run if message.voice == "user" for each in self._turn(message))

    def _turn(self, message: Message) -> Iterator[Placed]:
        tags, work = message.framed_tags, self._work
        if work and (failed := _best(message, tags, "failed", SURE_OF_VERDICT)):
            yield _placed(failed, withdraws=work.stated)
            self._work = _Work(work.problem)
        elif work and (worked := _best(message, tags, "worked", SURE_OF_VERDICT)):
            self._note_steps(work, message, tags)
            yield self._outcome(work, worked) or _placed(worked)
            self._work = None
        elif work:
            work.turns_left -= 1
            self._work = work if work.turns_left else None
        # While nothing has been concluded, one more symptom belongs to the problem in hand.
        is_busy = self._work and (
            self._work is not work or (not self._work.steps and self._work.turns_left >= PATIENCE - 2)
        )
        if not is_busy and (problem := _best(message, tags, "problem", SURE_OF_PROBLEM)):
            self._work = _Work(problem)
            yield _placed(problem)
        if self._work or work is None:
            ours = self._work or _Work(None)
            if self._note_steps(ours, message, tags) and (outcome := self._outcome(ours)):
                self._work = ours
                yield outcome

    def _reply(self, messages: Sequence[Message]) -> Iterator[Placed]:
        """Only the end of a long reply is read, since the rest is narration."""
        if (work := self._work) is None:
            return
        problem = work.problem.message.tokens.ids[work.problem.claim.rows].tolist() if work.problem else []
        room, read = REPLY_TOKENS, []
        for message in reversed(messages):
            if room > 0:
                read.append((message, self._conversation.model.tagger.tag(message.tokens[:room], "assistant", problem)))
                room -= len(message.tokens)
        noted = [self._note_steps(work, message, tags) for message, tags in reversed(read)]
        if any(noted) and (outcome := self._outcome(work)):
            yield outcome
        elif not work.steps and any(_best(message, tags, "slip", SURE_OF_VERDICT) for message, tags in read):
            work.turns_left = min(work.turns_left, AFTER_OUTCOME)

    def _note_steps(self, work: _Work, message: Message, tags: Tags) -> bool:
        """A later cause or fix takes the place of an earlier one, unless it is far less sure."""
        least = MANIFEST.outcome * (ONCE_CONFIRMED if message.by_assistant else 1)
        found = {label: each for label in ("cause", "fix") if (each := _best(message, tags, label, least))}
        for label, each in list(found.items()):
            if label in work.steps and each.claim.confidence < work.steps[label].claim.confidence - 0.15:
                del found[label]
        work.steps |= found
        return bool(found)

    def _outcome(self, work: _Work, confirmed: _Found | None = None) -> Placed | None:
        is_sure = confirmed or any(each.claim.confidence >= MANIFEST.outcome for each in work.steps.values())
        if not (work.steps and is_sure):
            return None
        steps = [work.steps[label] for label in ("cause", "fix") if label in work.steps]
        last = max(steps, key=lambda each: (each.message.number, each.claim.span))
        command = _command(work.steps["fix"]) if "fix" in work.steps else None
        quotes = [*(each.quote for each in steps), *filter(None, [command])]
        said = wording.one_after_another(*(plain(each.quote.words) for each in steps))
        full = wording.about(said, f"`{plain(command.words)}`") if command else said
        problem = plain(work.problem.quote.words) if work.problem else ""
        if work.problem and not _names(said, problem):
            quotes, wordings = (
                [work.problem.quote, *quotes],
                [wording.about(problem, full), wording.about(problem, said)],
            )
        else:
            wordings = [full]
        at, config = confirmed or last, self._conversation.config
        text = standing_alone([*wordings, said], last.message.passage_at(last.claim.span[0]))
        if text == work.text and not confirmed:
            return None
        [topic] = choose_topics([text], [last.claim.classification], config.topics, self._models)
        # A diagnosis with no fix, which nobody has confirmed, may be a passing failure or a wrong guess.
        by_assistant = all(each.message.by_assistant for each in steps)
        is_doubtful = by_assistant and not confirmed and "fix" not in work.steps
        statement = statement_of(
            text, steps[-1].claim.label, topic, config, by_assistant=by_assistant, is_doubtful=is_doubtful
        )
        statement = replace(statement, quotes=tuple(quote for quote in quotes if quote != at.quote))
        placed = _placed(at, statement=statement, withdraws=work.stated)
        work.stated, work.text, work.turns_left = at.quote, text, AFTER_OUTCOME if "fix" in work.steps else PATIENCE
        return placed


def _best(message: Message, tags: Tags, label: str, least: float) -> _Found | None:
    found = spans_of(tags, message.prose, (label,), least)
    best = max(found, key=lambda each: each.confidence * min(each.rows.stop - each.rows.start, 8), default=None)
    return _Found(message, best) if best else None


def _placed(found: _Found, **more: object) -> Placed:
    claim = found.claim
    segment = Segment(
        sentence=found.quote.words, label=claim.label, why=MEANINGS[claim.label].why, confidence=claim.confidence
    )
    return found.message, claim.span[0], replace(segment, **more)  # type: ignore[arg-type]


def _command(fix: _Found) -> Quote | None:
    """A short block of code that comes straight after the line with the fix."""
    prose, end = fix.message.prose, fix.claim.span[1]
    following = next((line.start for line in prose.lines if line.start > end), len(prose.text))
    spans: list[Span] = [(line.start, line.end) for line in prose.code if end <= line.start < following]
    return fix.message.quote(spans[0]) if spans and spans[0][1] - spans[0][0] <= LONGEST_COMMAND else None


def _names(outcome: str, problem: str) -> bool:
    terms = set(search_terms(problem))
    return 5 * len(terms & set(search_terms(outcome))) >= 3 * len(terms)
