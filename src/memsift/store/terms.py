"""The hashed words that memories and passages are found by. They are stored, so a change needs a migration."""

import zlib
from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from memsift.domain.memory import Memory
from memsift.domain.source import Passage
from memsift.text.normalize import fold
from memsift.text.transcripts import leading_name
from memsift.text.words import search_terms

Terms = NDArray[np.uint32]
TERM = np.dtype("<u4")
FIELD_BITS = 2


class Field(IntEnum):
    TEXT = 0
    CONTEXT = 1
    ENTITY = 2
    SPEAKER = 3


def hashed(field: Field, words: Iterable[str]) -> list[int]:
    return [zlib.crc32(word.encode()) >> FIELD_BITS << FIELD_BITS | field for word in words]


def in_field(terms: Terms, field: Field) -> NDArray[np.bool_]:
    return np.asarray(terms % (1 << FIELD_BITS) == field.value)


def terms_of(memory: Memory) -> bytes:
    speaker = memory.speaker or leading_name(memory.text)[0]
    terms = [
        *hashed(Field.TEXT, search_terms(memory.text)),
        *hashed(Field.CONTEXT, dict.fromkeys(search_terms(" ".join([memory.context, *_unsaid(memory)])))),
        *hashed(Field.ENTITY, dict.fromkeys(map(fold, memory.entities))),
        *hashed(Field.SPEAKER, dict.fromkeys(search_terms(speaker))),
    ]
    return np.array(terms, TERM).tobytes()


def passage_terms(passage: Passage) -> bytes:
    speaker = dict.fromkeys(search_terms(passage.speaker or leading_name(passage.text)[0]))
    return np.array([*hashed(Field.TEXT, search_terms(passage.text)), *hashed(Field.SPEAKER, speaker)], TERM).tobytes()


def _unsaid(memory: Memory) -> list[str]:
    """A caller may name entities that the text does not."""
    return [entity for entity in memory.entities if entity not in memory.text]
