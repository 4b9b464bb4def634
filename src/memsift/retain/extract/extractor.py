"""The extractor protocol, and the local extractor, which needs no LLM."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from memsift.domain.source import Passage
from memsift.domain.statement import Segment, Statement
from memsift.models.registry import Models
from memsift.models.transformer import in_parallel
from memsift.retain.extract.conversation import Conversation
from memsift.retain.extract.feedback import with_feedback
from memsift.retain.extract.forgetting import with_requests
from memsift.retain.extract.labels import BLOCK_REASONS
from memsift.retain.extract.notes import read_notes
from memsift.retain.extract.outcomes import read_outcomes
from memsift.retain.extract.statements import read_statements
from memsift.retain.extract.windows import Window
from memsift.services import Services
from memsift.text.redaction import is_redacted

VERSION = 2
"""Raise this when a change extracts better memories from the same text. `clean` then rereads older sources."""


class Extractor(Protocol):
    def extract(self, windows: Sequence[Window]) -> dict[int, list[Segment]]:
        """The segments of each wanted passage, by its key. Raises `ModelError` if a conversation cannot be read yet."""


class LocalExtractor:
    def __init__(self, models: Models) -> None:
        self._models = models

    def extract(self, windows: Sequence[Window]) -> dict[int, list[Segment]]:
        found = {passage.key: _unread(passage) for window in windows for passage in window.wanted}
        conversations = [self._conversation(each) for each in windows if any(one.is_spoken for one in each.wanted)]
        # Tag in parallel now. The reading that follows uses the cached tags.
        in_parallel(
            lambda one: one.tags, [one for each in conversations for one in each.wanted if not one.by_assistant]
        )
        segments = [*read_notes(windows, self._models)]
        for conversation in conversations:
            segments += read_outcomes(conversation, read_statements(conversation, self._models), self._models)
        for passage, segment in segments:
            found.get(passage.key, []).append(segment)
        for window in windows:
            found |= with_feedback(window, found, self._models)
        return {each.key: with_requests(each, found[each.key]) for window in windows for each in window.wanted}

    def _conversation(self, window: Window) -> Conversation:
        self._models.backbone.require()  # Without it, statements could not be compared with known memories.
        return Conversation(window, self._models.extractor.require())


def extractor_of(services: Services) -> Extractor:
    return LocalExtractor(services.models)


def _unread(passage: Passage) -> list[Segment]:
    """The segments of a passage that no model reads."""
    segment = Segment(sentence=passage.text, label="chunk", why="it is stored as it is")
    if passage.as_is:
        statement = Statement(text=passage.text, origin="user" if passage.role in ("user", "text") else "assistant")
        return [] if is_redacted(passage.text) else [replace(segment, statement=statement)]
    why = {"tool": BLOCK_REASONS["output"], "system": BLOCK_REASONS["system"]}.get(passage.role)
    return [replace(segment, label=passage.role, why=why)] if why else []
