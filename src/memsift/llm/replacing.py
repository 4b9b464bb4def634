"""Replacing the local drafts with the LLM's facts. A draft that the LLM does not mention stays."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memsift.domain.memory import REREAD, Evidence, Memory
from memsift.domain.statement import Relation
from memsift.llm.drafts import Related
from memsift.llm.extractor import LlmExtractor
from memsift.retain.candidate import Candidate
from memsift.retain.journal import Journal
from memsift.retain.reconcile import reconcile
from memsift.retain.support import from_text
from memsift.text import grounding


@dataclass(slots=True)
class Replacement:
    candidates: list[Candidate]
    links: Sequence[Evidence]
    heirs: dict[int, int] = field(default_factory=dict)
    """The draft that each candidate rewords, by index. The draft keeps its id, which an agent may have been given."""
    gone: set[int] = field(default_factory=set)

    @classmethod
    def of(
        cls,
        candidates: list[Candidate],
        read: LlmExtractor,
        related: Related,
        links: Sequence[Evidence],
        *,
        may_drop: bool,
    ) -> "Replacement":
        """Plan the replacement. Without `may_drop`, as for a note, no draft is dropped or loses a name or a number."""
        drafts = related.drafts
        covered = [_covered(each, read, related, links) for each in candidates]
        if not may_drop:
            whole = {key for key, draft in drafts.items() if _is_whole(draft, candidates, covered)}
            kept = [(each, keys) for each, keys in zip(candidates, covered, strict=True) if whole.issuperset(keys)]
            read.refusals["loses_detail"] += len(candidates) - len(kept)
            candidates, covered = [each for each, _ in kept], [keys for _, keys in kept]
        plan = cls(candidates, links)
        for place, (candidate, keys) in enumerate(zip(candidates, covered, strict=True)):
            is_repeat = not drafts.keys() >= set(read.verdicts[candidate.statement.text].same)
            if not is_repeat and (free := [key for key in keys if key not in plan.heirs.values()]):
                plan.heirs[place] = max(free, key=lambda key: drafts[key].state == "valid")
        plan.gone = {*(key for keys in covered for key in keys), *(read.dropped if may_drop else ())}
        plan.gone -= set(plan.heirs.values())
        return plan

    def apply(self, journal: Journal) -> None:
        tx, made = journal.tx, dict[int, int]()
        for key in (*self.gone, *self.heirs.values()):
            _give_back(journal, key)
        for draft in tx.memories.by_key(self.gone).values():
            if draft.state != "invalidated":
                journal.invalidate(draft, REREAD)
        for place, key in self.heirs.items():
            self._reword(journal, key, self.candidates[place])
        for place, candidate in enumerate(self.candidates):
            heir = tx.memories.get(self.heirs.get(place))
            candidate.relations |= {("memory", key): Relation(same=each == place) for each, key in self.heirs.items()}
            episode = heir.episode if heir else candidate.passage.episode
            memory, _ = reconcile(journal, candidate, episode, made)
            if memory:
                made[place] = memory.key
                tx.passages.update(candidate.passage.key, left_out=None)
            if heir and memory and memory.key == heir.key:
                tx.evidence.delete(
                    link.key for link in self.links if (link.memory, link.passage) == (heir.key, candidate.passage.key)
                )
            elif heir:
                journal.invalidate(heir, REREAD)

    def _reword(self, journal: Journal, key: int, candidate: Candidate) -> None:
        statement, draft = candidate.statement, journal.tx.memories.by_key([key])[key]
        named = [*candidate.part.entities, *statement.entities]
        values = from_text(statement.text, candidate.said_at, candidate.passage.utc_offset, named, journal.bank.config)
        values |= {
            name: getattr(statement, name) for name in ("kind", "topic", "stage", "origin", "type") if statement.kind
        }
        values |= {"tags": list(dict.fromkeys([*draft.tags, *statement.tags]))}
        write = journal.reinstate if draft.state == "invalidated" else journal.change
        reworded = write(draft, "the LLM read it", **values)
        journal.change(reworded, "the LLM read it", expires_at=journal.expiry(reworded, candidate.time))


def _covered(candidate: Candidate, read: LlmExtractor, related: Related, links: Sequence[Evidence]) -> list[int]:
    """The keys of the drafts that a fact covers, as the LLM named them.

    A small model may name none. The fallback is the drafts whose words the fact keeps, or that replaced what it does.
    """
    verdict, text, drafts = read.verdicts[candidate.statement.text], candidate.statement.text, related.drafts
    if named := [key for key in (*verdict.same, *verdict.replaces) if key in drafts]:
        return named
    spoken_for = read.dropped.union(*((*each.same, *each.replaces) for each in read.verdicts.values()))
    successors = {related.others[key].superseded_by for key in verdict.replaces}
    return [
        link.memory
        for link in links
        if link.memory in drafts.keys() - spoken_for and link.passage == candidate.passage.key
        if drafts[link.memory].id in successors or grounding.keeps_substance(text, link.text)
    ]


def _is_whole(draft: Memory, candidates: list[Candidate], covered: list[list[int]]) -> bool:
    texts = (each.statement.text for each, keys in zip(candidates, covered, strict=True) if draft.key in keys)
    return grounding.keeps_substance("\n".join(texts), draft.text)


def _give_back(journal: Journal, key: int) -> None:
    """Undo the local judge's decisions about a draft, since the LLM has judged it afresh."""
    journal.tx.reviews.close(key, journal.now)
    for earlier in journal.tx.memories.replaced_by(journal.tx.memories.by_key([key])[key]):
        if earlier.state == "superseded":
            journal.reinstate(earlier, "the LLM read again what had replaced it")
