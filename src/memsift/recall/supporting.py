"""The passages and facts behind a recall's results, cut to a budget of tokens."""

from collections.abc import Iterator

from memsift.domain.memory import Memory
from memsift.domain.source import Passage
from memsift.recall.marking import marked
from memsift.recall.recall import Recall
from memsift.services import Services
from memsift.text.normalize import count_tokens


def passages_within(services: Services, found: Recall, max_tokens: int | None) -> Iterator[tuple[Passage, str, bool]]:
    """Each passage, its text with notes, and whether that text was cut short."""
    keys = [memory.passage for result in found.results or found.ranked for memory in result.sources or [result.memory]]
    with services.store.read() as tx:
        passages = tx.passages.seen_by(found.audience, keys)
        texts = marked(tx, found.bank, passages.values())
    room = 8192 if max_tokens is None else max_tokens
    for passage in (passages[key] for key in dict.fromkeys(keys) if key in passages):
        if room <= 0:
            break
        text = texts[passage.key]
        cost = count_tokens(text)
        yield passage, text if cost <= room else text[: len(text) * room // cost], cost > room
        room -= cost


def facts_within(found: Recall, max_tokens: int | None) -> tuple[list[Memory], bool]:
    """The facts under the recalled observations, and whether any were left out. A negative budget is no limit."""
    facts = [source for result in found.results for source in result.sources]
    room = 4096 if max_tokens is None else max_tokens
    fitting = facts if room < 0 else [fact for fact in facts if (room := room - count_tokens(fact.text)) >= 0]
    return fitting, len(fitting) < len(facts)
