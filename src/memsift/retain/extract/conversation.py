"""A window's passages as messages, each parsed and tagged when it is first needed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from memsift.domain.source import Passage
from memsift.models import pointer
from memsift.models.registry import Models
from memsift.models.tagger import Context, TokenLabels, Tokens, Voice, tokenize
from memsift.retain.extract.claims import ClaimSpan, claims, claims_within, spans_of
from memsift.retain.extract.windows import Joined, Window, may_go_on
from memsift.text.answers import NumberedAnswer, numbered_answers
from memsift.text.options import picks
from memsift.text.prose import Prose, read_prose
from memsift.text.sentences import Span

EARLIER_EXCHANGES, EARLIER_CHARACTERS = 12, 30_000
SURE_OF_FRAME = 0.6


class Message(Joined):
    def __init__(self, passages: Sequence[Passage], conversation: "Conversation") -> None:
        super().__init__(passages, conversation.config)
        self._conversation, self.number = conversation, len(conversation.messages)
        self.by_assistant, self.speaker = passages[0].role == "assistant", passages[0].speaker

    @cached_property
    def prose(self) -> Prose:
        is_labelled = self.speaker and self.text.startswith((f"{self.speaker}:", f"{self.speaker}："))
        label = len(self.speaker) + 1 if is_labelled else 0
        return read_prose(" " * label + self.text[label:], by_assistant=self.by_assistant)

    @property
    def before(self) -> "Message | None":
        return self._conversation.messages[self.number - 1] if self.number else None

    @cached_property
    def answers(self) -> list[NumberedAnswer]:
        """The message's answers to numbered questions, if any. Each is read as a separate exchange."""
        is_reply = self.before and self.before.by_assistant and not self.by_assistant
        return numbered_answers(self.prose, self.before.prose) if self.before and is_reply else []

    @cached_property
    def tokens(self) -> Tokens:
        lines = [each.span for each in self.answers] or [(line.start, line.end) for line in self.prose.lines]
        return tokenize(self._conversation.taggers.small.tokenizer, self.prose.text, lines)

    @property
    def voice(self) -> Voice:
        return "friend" if self.speaker and not self._conversation.has_assistant else "user"

    @property
    def tags(self) -> TokenLabels:
        """The tags of a user's message, ignoring any earlier role play or similar frame."""
        return self._tagged("")

    @cached_property
    def framed_tags(self) -> TokenLabels:
        """The tags of a user's message, given the last earlier words that set up a role play or similar frame."""
        earlier = (each for each in reversed(self._conversation.messages[: self.number]) if not each.by_assistant)
        return self._tagged(next((each.frame for each in earlier if each.frame), ""))

    @cached_property
    def frame(self) -> str:
        found = spans_of(self.tags, self.prose, ("frame",), SURE_OF_FRAME)
        return self.tokens[found[-1].rows].words if found else ""

    @cached_property
    def claims(self) -> list[ClaimSpan]:
        if self.answers:
            return list(claims_within(self.framed_tags, self.prose, [each.span for each in self.answers]))
        return claims(self.framed_tags, self.prose, self.voice)

    @property
    def claimed(self) -> list[Span]:
        return [] if self.by_assistant else [claim.span for claim in self.claims]

    def _tagged(self, frame: str) -> TokenLabels:
        taggers, before = self._conversation.taggers, self.before
        if before is None:
            return taggers.tag(self.tokens, self.voice, Context())
        picked = picks(self.prose, before.prose)
        if not self.answers:
            return taggers.tag(self.tokens, self.voice, Context(before.tokens.words, frame, picked))
        parts = []
        edges = np.searchsorted(self.tokens.starts, [each.span[0] for each in self.answers]).tolist()
        for answer, rows in zip(self.answers, pairwise([*edges, len(self.tokens)]), strict=True):
            asked = Context(before.text[slice(*answer.question)], frame, picked)
            parts.append(taggers.tag(self.tokens[slice(*rows)], self.voice, asked))
        return TokenLabels.joined(self.tokens, parts)


class Conversation:
    def __init__(self, window: Window, models: Models) -> None:
        self.config, self.in_project = window.config, window.in_project
        self.model, self.taggers = models.extractor.require(), models.ensemble()
        keys = {passage.key for passage in window.wanted}
        groups = list(_messages(window))
        places = [at for at, group in enumerate(groups) if any(passage.key in keys for passage in group)]
        earlier = _recent(groups[: places[0]])
        # The first message often names the project, so it is read however long ago it was.
        opening = next((group for group in groups[: places[0] - len(earlier)] if group[0].role == "user"), None)
        self.messages: list[Message] = []
        for group in (*([opening[:1]] if opening else []), *earlier, *groups[places[0] :]):
            self.messages.append(Message(group, self))
        self.has_assistant = any(message.by_assistant for message in self.messages)
        self.wanted = [each for each in self.messages if any(passage.key in keys for passage in each.passages)]

    def point(self, message: Message, found: Sequence[ClaimSpan]) -> list[dict[pointer.Slot, pointer.Pointed]]:
        asked = [(claim.span, claim.label) for claim in found]
        return self.model.pointer.point(self.messages, message.number, asked)


def _messages(window: Window) -> Iterator[list[Passage]]:
    group: list[Passage] = []
    for passage in (passage for passage in window.passages if passage.is_spoken):
        if group and not (may_go_on(group[-1], window.config) and _turn(group[-1], 1) == _turn(passage, 0)):
            yield group
            group = []
        group.append(passage)
    yield group


def _turn(passage: Passage, ahead: int) -> tuple[object, ...]:
    return passage.part, passage.role, passage.speaker, (passage.position or 0) + ahead


def _recent(groups: list[list[Passage]]) -> list[list[Passage]]:
    exchanges, room = 0, EARLIER_CHARACTERS
    for count, group in enumerate(reversed(groups)):
        exchanges, room = exchanges + (group[0].role == "user"), room - sum(len(each.text) for each in group)
        if count and (exchanges > EARLIER_EXCHANGES or room < 0):
            return groups[-count:]
    return groups
