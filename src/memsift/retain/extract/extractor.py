"""The local extractor, which finds the statements in passages without an LLM."""

from collections.abc import Sequence
from dataclasses import replace

from memsift.domain.source import Passage
from memsift.domain.statement import Segment, Statement
from memsift.models.registry import Models
from memsift.models.transformer import in_parallel
from memsift.retain.extract.conversation import Conversation
from memsift.retain.extract.feedback import with_feedback
from memsift.retain.extract.labels import BLOCK_REASONS, MEANINGS
from memsift.retain.extract.notes import read_notes
from memsift.retain.extract.outcomes import read_outcomes
from memsift.retain.extract.statements import read_statements
from memsift.retain.extract.windows import Window
from memsift.text.privacy import OFF_THE_RECORD, to_forget
from memsift.text.prose import read_prose
from memsift.text.redaction import is_redacted

VERSION = 3
"""Raise this when a change extracts better memories from the same text. `clean` then rereads older sources."""
LONGEST_NOTE = 300  # A longer note is a document, which may only speak of forgetting.


def extract(windows: Sequence[Window], models: Models) -> dict[int, list[Segment]]:
    """The segments of each wanted passage, by its key. Raises `ModelError` if a conversation cannot be read yet."""
    found = {passage.key: _unread(passage) for window in windows for passage in window.wanted}
    spoken = [window for window in windows if any(passage.is_spoken for passage in window.wanted)]
    if spoken:
        models.backbone.require()  # Without it, statements could not be compared with known memories.
    conversations = [Conversation(window, models) for window in spoken]
    # Tag in parallel now. The reading that follows uses the cached tags.
    in_parallel(lambda one: one.tags, [one for each in conversations for one in each.wanted if not one.by_assistant])
    segments = [*read_notes(windows, models)]
    for conversation in conversations:
        segments += read_outcomes(conversation, read_statements(conversation, models), models)
    for passage, segment in segments:
        found.get(passage.key, []).append(segment)
    for window in windows:
        found |= with_feedback(window, found, models)
    return {each.key: _with_requests_to_forget(each, found[each.key]) for window in windows for each in window.wanted}


def _unread(passage: Passage) -> list[Segment]:
    """The segments of a passage that no model reads."""
    segment = Segment(sentence=passage.text, label="chunk", why="it is stored as it is")
    if passage.as_is:
        statement = Statement(text=passage.text, origin="user" if passage.role in ("user", "text") else "assistant")
        return [] if is_redacted(passage.text) else [replace(segment, statement=statement)]
    why = {"tool": BLOCK_REASONS["output"], "system": BLOCK_REASONS["system"]}.get(passage.role)
    return [replace(segment, label=passage.role, why=why)] if why else []


def _with_requests_to_forget(passage: Passage, segments: list[Segment]) -> list[Segment]:
    """Add the passage's requests to forget, which replace any other segments made from the same words."""
    if passage.text == OFF_THE_RECORD:
        return [Segment(sentence=passage.text, label="private", why="the user asked that it not be stored")]
    may_ask = passage.role == "user" or (passage.role == "text" and len(passage.text) <= LONGEST_NOTE)
    if passage.as_is or not may_ask or not to_forget(passage.text):
        return segments
    for request, about in to_forget(read_prose(passage.text).text):
        words, subject = passage.text[slice(*request)].strip(" .,;:!?\n"), passage.text[slice(*about)]
        statement = Statement(text=subject, kind="fact", forgets=True)
        others = [each for each in segments if not _overlaps(passage.text, each.sentence, about)]
        segments = [Segment(sentence=words, label="forget", why=MEANINGS["forget"].why, statement=statement), *others]
    return segments


def _overlaps(text: str, words: str, span: tuple[int, int]) -> bool:
    start = text.find(words)
    return 0 <= start < span[1] and span[0] < start + len(words)
