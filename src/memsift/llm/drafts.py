"""The local extractor's drafts: showing them to the LLM, and replacing them with its facts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from memsift.domain.bank import Bank
from memsift.domain.config import HELD
from memsift.domain.memory import REREAD, Evidence, Memory
from memsift.domain.source import Part
from memsift.domain.statement import Relation, Segment, Statement
from memsift.llm.calls import Caller
from memsift.llm.extractor import LlmExtractor, Shown
from memsift.llm.turns import turns_of
from memsift.recall.reflect import day_of
from memsift.retain.candidate import Candidate
from memsift.retain.compare import nearest_stored
from memsift.retain.extract.feedback import with_feedback
from memsift.retain.extract.windows import Window, may_quote
from memsift.retain.journal import Journal
from memsift.retain.reconcile import reconcile
from memsift.retain.support import from_text
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text import grounding
from memsift.text.normalize import count_tokens
from memsift.text.sentences import pieces

RELATED_TOKENS, LONGEST_PROBE, MOST_PROBES = 500, 300, 100


@dataclass(frozen=True, slots=True)
class Related:
    drafts: dict[int, Memory]
    others: dict[int, Memory]
    shown: list[Shown]


def drafts_of(tx: Transaction, links: Sequence[Evidence]) -> dict[int, Memory]:
    """The memories that only these links support, including those that the local extractor replaced or retracted."""
    here = Counter(link.memory for link in links)
    alone = [key for key, count in tx.evidence.counts(here).items() if count == here[key]]
    return {key: each for key, each in tx.memories.by_key(alone).items() if each.reason not in (REREAD, HELD)}


def related_to(services: Services, bank: Bank, window: Window, part: Part, links: Sequence[Evidence]) -> Related:
    """The drafts, what they replaced or repeated (the LLM may disagree), and the memories nearest the user's words."""
    probes = _probes(services, window, part, [link.text for link in links])
    with services.store.read() as tx:
        drafts = drafts_of(tx, links)
        touched = [
            old for each in drafts.values() for old in tx.memories.replaced_by(each) if old.state == "superseded"
        ]
        touched += [
            each for each in tx.memories.by_key(link.memory for link in links).values() if each.state == "valid"
        ]
        rankings = nearest_stored(services, tx, bank, probes)
        places = sorted((place, key) for keys in rankings for place, key in enumerate(keys))
        found, now = tx.memories.by_key(key for _, key in places), services.clock()
    near = [found[key] for _, key in places if key in found and found[key].state_at(now) == "valid"]
    others, room = {each.key: each for each in touched if each.key not in drafts}, RELATED_TOKENS
    for memory in near:
        if (
            memory.key not in drafts | others
            and bank.tags_agree(memory, part)
            and (room := room - count_tokens(memory.text)) > 0
        ):
            others[memory.key] = memory
    shown = [
        Shown(key, each.text, day_of(bank, each), may_lend=may_quote(bank, part, each))
        for key, each in sorted(others.items())
    ]
    shown += [Shown(key, each.text, is_draft=True) for key, each in drafts.items() if each.kind]
    return Related(drafts, others, shown)


def _probes(services: Services, window: Window, part: Part, drafted: list[str]) -> list[Candidate]:
    said = [
        piece
        for turn in turns_of(window)
        if turn.by_user and not turn.is_earlier
        for piece in pieces(turn.shown, LONGEST_PROBE)
    ]
    texts = [*drafted, *said][:MOST_PROBES]
    return [
        Candidate(
            statement=Statement(text=text),
            sentence=text,
            passage=window.wanted[0],
            part=part,
            said_at=None,
            vector=vector,
        )
        for text, vector in zip(texts, services.models.encode(texts), strict=True)
    ]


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
        window: Window,
        candidates: list[Candidate],
        read: LlmExtractor,
        related: Related,
        links: Sequence[Evidence],
    ) -> "Replacement":
        """Plan the replacement. A note's draft may not be dropped or lose a detail, unless the bank steers the LLM."""
        drafts, may_drop = related.drafts, window.config.is_steered or window.wanted[0].is_spoken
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
            _undo_local_decisions(journal, key)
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


def propose(
    caller: Caller, window: Window, parts: Mapping[int, Part], related: Related, links: Sequence[Evidence]
) -> tuple[Replacement, LlmExtractor]:
    """Have the LLM read the window, and plan how its facts replace the drafts. Nothing is stored but the call."""
    extractor = LlmExtractor(caller, related.shown)
    segments = with_feedback(window, extractor.extract([window]), caller.services.models)
    plan = Replacement.of(window, candidates_in(window, segments, parts), extractor, related, links)
    caller.note_refused(extractor.refusals)
    return plan, extractor


def candidates_in(window: Window, segments: Mapping[int, list[Segment]], parts: Mapping[int, Part]) -> list[Candidate]:
    return [
        Candidate(
            statement=each.statement,
            sentence=each.sentence,
            passage=passage,
            part=parts[passage.part or 0],
            said_at=passage.said_at,
        )
        for passage in window.wanted
        for each in segments[passage.key]
        if each.statement
    ]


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


def _undo_local_decisions(journal: Journal, key: int) -> None:
    """Undo the local judge's decisions about a draft, since the LLM has judged it afresh."""
    journal.tx.reviews.close(key, journal.now)
    for earlier in journal.tx.memories.replaced_by(journal.tx.memories.by_key([key])[key]):
        if earlier.state == "superseded":
            journal.reinstate(earlier, "the LLM read again what had replaced it")
