"""What an erasure would take, and the look-alikes that it would leave."""

from collections import Counter
from dataclasses import dataclass, field

from memsift.curate.erasure.matching import Match, Matcher
from memsift.domain.memory import Memory
from memsift.domain.source import Document
from memsift.store.store import Transaction
from memsift.text.striking import sentences


@dataclass(frozen=True, slots=True)
class Preview:
    memories: list[Memory]
    sentences: list[str]
    rows: dict[str, int]
    """How many rows of each table hold it."""
    look_alikes: list[str] = field(default_factory=list)
    """Longer words and names that hold the text, and are left alone."""


def of_matches(tx: Transaction, matcher: Matcher, matches: list[Match]) -> Preview:
    cells = [match.cell for match in matches]
    holders = (cell.key for cell in cells if (cell.table, cell.column) == ("memories", "text"))
    struck = (sentence for match in matches if match.cell.document for sentence in match.sentences)
    return Preview(
        memories=list(tx.memories.by_key([matcher.memory, *holders]).values()),
        sentences=list(dict.fromkeys(struck)),
        rows=dict(Counter(table for table, _ in sorted({(cell.table, cell.key) for cell in cells}))),
        look_alikes=[] if matcher.memory or matcher.look_alikes else _look_alikes(matcher),
    )


def of_document(tx: Transaction, document: Document) -> Preview:
    passages = tx.passages.page(document.key).items
    inside = Counter(link.memory for link in tx.evidence.in_document(document.key))
    alone = [key for key, count in tx.evidence.counts(inside).items() if count == inside[key]]
    return Preview(
        memories=list(tx.memories.by_key(alone).values()),
        sentences=list(dict.fromkeys(sentence for passage in passages for sentence in sentences(passage.text))),
        rows={"documents": 1, "memories": len(alone), "passages": len(passages)},
    )


def _look_alikes(matcher: Matcher) -> list[str]:
    """Those that its search came across. The last reading of a text has no escapes left to cling to a word."""
    [phrase] = matcher.phrases
    near = [sentence for readings in matcher.near.values() if readings for sentence in sentences(readings[-1])]
    return sorted({word for sentence in near if not phrase.is_in(sentence) for word in phrase.look_alikes(sentence)})
