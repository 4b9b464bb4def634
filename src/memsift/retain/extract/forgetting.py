"""Detecting requests to forget, which replace any other segments made from the same words."""

from memsift.domain.source import Passage
from memsift.domain.statement import Segment, Statement
from memsift.retain.extract.labels import MEANINGS
from memsift.text.privacy import OFF_THE_RECORD, to_forget
from memsift.text.prose import read_prose

LONGEST_NOTE = 300  # A longer note is a document, which may only speak of forgetting.


def with_requests(passage: Passage, segments: list[Segment]) -> list[Segment]:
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
