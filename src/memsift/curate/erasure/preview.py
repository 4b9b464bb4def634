"""What an erasure removed, and the look-alikes that it left. A preview reports an erasure that was rolled back."""

from collections import Counter
from dataclasses import dataclass, field

from memsift.curate.erasure.matching import CellMatch
from memsift.domain.memory import Memory
from memsift.domain.source import Document
from memsift.store.store import Transaction
from memsift.text.redaction import sentences


@dataclass(frozen=True, slots=True)
class Preview:
    sentences: list[str]
    rows: dict[str, int]
    """How many rows of each table hold the text."""
    memories: list[Memory] = field(default_factory=list)
    """The memories that are deleted."""
    shortened: list[Memory] = field(default_factory=list)
    """Chunks that lose some sentences and keep the rest."""
    look_alikes: dict[str, list[str]] = field(default_factory=dict)
    """Each look-alike, with the sentences or ids that hold it."""


def of_matches(matches: list[CellMatch]) -> Preview:
    erased = (sentence for match in matches if match.cell.document for sentence in match.sentences)
    rows = sorted({(match.cell.table, match.cell.key) for match in matches})
    return Preview(list(dict.fromkeys(erased)), dict(Counter(table for table, _ in rows)))


def of_document(tx: Transaction, document: Document) -> Preview:
    passages = tx.passages.page(document.key).items
    erased = (sentence for passage in passages for sentence in sentences(passage.text))
    return Preview(list(dict.fromkeys(erased)), {"documents": 1, "passages": len(passages)})
