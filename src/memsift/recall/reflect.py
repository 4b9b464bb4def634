"""Answering a question by citing records, or by saying that there are none."""

from dataclasses import dataclass, field

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory
from memsift.recall.conflicts import open_conflicts
from memsift.recall.quotes import QuotedPassage, quotes
from memsift.recall.recall import Recall
from memsift.recall.results import Result
from memsift.services import Services
from memsift.text.normalize import has_han, simplify

MOST_CITED = 5
SHARE_OF_BEST = 0.7


@dataclass(frozen=True, slots=True)
class Reflection:
    bank: Bank
    text: str
    cited: list[Memory]
    quoted: list[QuotedPassage] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Phrases:
    found: str
    none: str
    disputed: str
    cited: str
    no_memory: str
    said: str


_ENGLISH = _Phrases(
    "The closest records:",
    "I found no record of that.",
    "disputed by",
    "Records:",
    "No memory answers that.",
    "This was said:",
)
_SIMPLIFIED = _Phrases(
    "最相关的记录：", "没有找到相关记录 (no record)。", "与此冲突：", "依据：", "记忆中没有答案。", "当时的原话："
)
_TRADITIONAL = _Phrases(
    "最相關的記錄：", "沒有找到相關記錄 (no record)。", "與此衝突：", "依據：", "記憶中沒有答案。", "當時的原話："
)


def reflect(services: Services, found: Recall, *, answers: bool = True, may_quote: bool = True) -> Reflection:
    """`answers` is False when the LLM has read the records and found no answer in them."""
    cited, phrases = [result.memory for result in _best(found.results)], _phrases_for(found.reading.given)
    if may_quote and not (cited and answers) and (quoted := quotes(services, found, besides=cited)):
        lead = phrases.none if all(each.is_marked for each in quoted) else phrases.no_memory
        lines = [f"{lead} {phrases.said}", *(_quoted(found.bank, each) for each in quoted)]
        return Reflection(found.bank, "\n".join(lines), [], quoted)
    with services.store.read() as tx:
        conflicts = open_conflicts(tx, cited, found.audience, services.clock())
    rivals = {one.key: other for pair in conflicts for one, other in (pair, pair[::-1])}
    cited += [memory for memory in rivals.values() if memory not in cited]
    lines = [_line(found.bank, memory, rivals.get(memory.key), phrases) for memory in cited]
    heading = phrases.found if answers else f"{phrases.none} {phrases.found}"
    return Reflection(found.bank, "\n".join([heading, *lines]) if cited else phrases.none, cited)


def cite(text: str, bank: Bank, cited: list[Memory], question: str) -> str:
    phrases = _phrases_for(question)
    return "\n".join([text, "", phrases.cited, *(_line(bank, memory, None, phrases) for memory in cited)])


def _best(results: list[Result]) -> list[Result]:
    return [result for result in results[:MOST_CITED] if result.score.final >= SHARE_OF_BEST * results[0].score.final]


def _line(bank: Bank, memory: Memory, rival: Memory | None, phrases: _Phrases) -> str:
    dispute = f" ({phrases.disputed} {rival.id})" if rival else ""
    return f"- {' '.join(memory.text.split())} [{day_of(bank, memory)}, {memory.id}]{dispute}"


def _quoted(bank: Bank, quote: QuotedPassage) -> str:
    passage = quote.passage
    who = passage.speaker or ("note" if passage.role == "text" else passage.role)
    day = (passage.said_at or passage.recorded_at).astimezone(bank.config.zone).date()
    return f"- {who}: “{' '.join(quote.text.split())}” [{day}, {passage.document_id}]"


def day_of(bank: Bank, memory: Memory) -> str:
    """The day on which it was last said, in the bank's time zone."""
    return memory.last_said.astimezone(bank.config.zone).date().isoformat()


def _phrases_for(question: str) -> _Phrases:
    if not has_han(question):
        return _ENGLISH
    return _SIMPLIFIED if simplify(question) == question else _TRADITIONAL
