"""Reading again the passages whose memories an earlier extractor made. Nothing is stored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memsift.curate.audit.progress import Progress, Work
from memsift.curate.audit.snapshot import Snapshot
from memsift.domain.bank import Bank
from memsift.domain.memory import Evidence
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Quote, Segment
from memsift.retain.candidate import Candidate
from memsift.retain.dry_run import without_withdrawn
from memsift.retain.extract.extractor import VERSION, extract
from memsift.retain.extract.windows import Window, stored_windows
from memsift.retain.personal import lift_personal
from memsift.services import Services
from memsift.store.store import Transaction

AT_ONCE = 40


@dataclass(frozen=True, slots=True)
class Reread:
    passages: dict[int, Passage] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    """The current extractor's statements from those passages."""
    links: dict[int, list[Evidence]] = field(default_factory=dict)
    """The evidence that the earlier extractor made, by passage key."""

    def memories_from(self, candidate: Candidate) -> list[int]:
        """The stored memories that were made from the candidate's words. An outcome's are in several messages."""
        steps = candidate.statement.quotes if candidate.statement.step else ()
        return [
            link.memory
            for quote in (Quote(candidate.passage.key, candidate.sentence), *steps)
            for link in self.links.get(quote.passage, ())
            if _overlap(self.passages[quote.passage].text, link.sentence, quote.words)
        ]


def is_outdated(tx: Transaction, bank: Bank) -> bool:
    """Whether an earlier extractor made any of the bank's memories."""
    return tx.passages.has_read_before(bank.key, VERSION)


def reread(services: Services, snapshot: Snapshot) -> Work[Reread]:
    bank, links = snapshot.bank, defaultdict(list)
    with services.store.read() as tx:
        wanted = [passage.key for passage in tx.passages.read_before(bank.key, VERSION)]
    for link in snapshot.evidence:
        links[link.passage].append(link)
    passages, parts, segments = dict[int, Passage](), dict[int, Part](), dict[int, list[Segment]]()
    for start in range(0, len(wanted), AT_ONCE):
        yield Progress("Reading the sources again", start, len(wanted))
        with services.store.read() as tx:
            stored = tx.passages.by_key(batch := wanted[start : start + AT_ONCE])
            current = [stored[key] for key in batch if key in stored and stored[key].position is not None]
            windows = [_masked(window, snapshot) for window in stored_windows(tx, bank, current)]
            parts |= tx.parts.by_key({passage.part for passage in current})
        passages |= {passage.key: passage for window in windows for passage in window.wanted}
        segments |= extract(windows, services.models)
    candidates = {
        (key, each.statement.text): Candidate(
            statement=each.statement,
            sentence=each.sentence,
            passage=replace(passages[key], left_out=None),
            part=snapshot.exposure.applied("parts", parts[passages[key].part or 0]),
            said_at=passages[key].said_at,
        )
        for key, found in without_withdrawn(segments).items()
        for each in found
        if each.statement
    }
    lift_personal(list(candidates.values()), services.models)
    return Reread(passages, list(candidates.values()), {key: links[key] for key in passages})


def _masked(window: Window, snapshot: Snapshot) -> Window:
    """The window with secrets masked, so that no new memory copies one from a source that is yet to be masked."""

    def masked(passages: Sequence[Passage]) -> list[Passage]:
        return [snapshot.exposure.applied("passages", each) for each in passages]

    return replace(window, wanted=masked(window.wanted), passages=masked(window.passages))


def _overlap(text: str, one: str, other: str) -> bool:
    first, second = text.find(one), text.find(other)
    return min(first, second) >= 0 and first < second + len(other) and second < first + len(one)
