"""Importing another system's facts verbatim: no extraction, labelling or reconciling, but rulings apply."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal
from uuid import UUID

from memsift.curate.documents import remove_document
from memsift.domain.bank import NOBODY
from memsift.domain.history import Ruling
from memsift.domain.memory import Evidence, Memory, new_id
from memsift.domain.source import Passage
from memsift.domain.time import EARLIEST
from memsift.retain.journal import Journal
from memsift.text.entities import find_entities
from memsift.text.normalize import wording, wording_digest
from memsift.text.redaction import is_redacted
from memsift.transfer.bundle import (
    ALREADY_HERE,
    ERASED_HERE,
    NO_TEXT,
    RULED_WRONG,
    Fact,
    ImportedDocument,
    Observation,
    Ruled,
    Said,
    Tally,
)
from memsift.transfer.documents import store_document, with_chunks

Conflict = Literal["merge", "skip", "replace", "new-id"]
"""What to do with a document whose id the bank has already. `merge` adds what the bank's copy lacks."""


class Adoption:
    def __init__(self, journal: Journal, conflict: Conflict, tally: Tally) -> None:
        self._journal, self._tx, self._bank = journal, journal.tx, journal.bank
        self._conflict, self._tally = conflict, tally
        self._rulings: dict[str, list[Ruling]] = defaultdict(list)
        for ruling in self._tx.rulings.in_force(self._bank.key):
            self._rulings[ruling.digest].append(ruling)
        self._adopted: dict[tuple[str, int], Memory] = {}
        """The imported valid facts, by document id and index, which is how observations refer to them."""

    def document(self, given: ImportedDocument) -> None:
        document = with_chunks(given, self._bank.config.retain_chunk_size)
        stored = self._tx.documents.find(self._bank.key, document.id)
        if stored and self._conflict == "skip":
            self._tally.skipped[ALREADY_HERE] += len(document.every_fact)
            return
        if stored and self._conflict == "replace":
            remove_document(self._journal, stored)
        elif stored and self._conflict == "new-id":
            document.id = new_id()
        stored = stored if self._conflict == "merge" else None
        links = self._tx.evidence.in_document(stored.key) if stored else []
        memories = self._tx.memories.by_key(link.memory for link in links)
        # A retired fact comes with no id, so it is matched by its current or original wording.
        by_words = {wording(link.text): link.memory for link in links}
        by_words |= {wording(memory.text): key for key, memory in memories.items()}
        passages = store_document(self._journal, document, stored)
        for index, fact in enumerate(document.every_fact):
            known = self._with_id(fact) if document.id == given.id else None
            known = known or self._tx.memories.get(by_words.get(wording(fact.text)) if by_words else None)
            memory = self._fact(fact, known, passages)
            if memory and memory.state == "valid" and memory.text == fact.text:
                self._adopted[given.id, index] = memory

    def observation(self, given: Observation) -> None:
        """Import an observation, but only if all its facts were imported, since it leaves recall with any of them."""
        found = [self._adopted.get((source.document_id, source.fact_index)) for source in given.sources]
        facts = list({fact.key: fact for fact in found if fact}.values())
        built = self._tx.observations.built_on(fact.key for fact in facts)
        above = self._tx.memories.by_key(key for keys in built.values() for key in keys)
        if self._with_id(given) or any(each.text == given.text for each in above.values()):
            self._tally.skipped[ALREADY_HERE] += 1
        elif not facts or not all(found) or not given.text.strip() or is_redacted(given.text):
            self._tally.skipped["an observation without all its facts"] += 1
        elif len({fact.owner for fact in facts}) > 1:
            self._tally.skipped["an observation about several owners"] += 1
        else:
            expires_at = min(filter(None, (fact.expires_at for fact in facts)), default=None)
            memory = replace(self._memory(given), type="observation", owner=facts[0].owner, expires_at=expires_at)
            memory = self._journal.add(replace(memory, entities=find_entities(given.text)), None)
            self._tx.observations.set_sources(self._bank.key, memory.key, [fact.key for fact in facts])
            self._tally.kept += 1

    def _fact(self, fact: Fact, known: Memory | None, passages: dict[int, Passage]) -> Memory | None:
        if known:
            return self._follow(known, fact)
        passage = None if fact.chunk_index is None else passages.get(fact.chunk_index)
        if passage is None or not fact.text.strip():
            self._tally.skipped[NO_TEXT] += 1
        elif is_redacted(fact.text) or is_redacted(passage.text):
            self._tally.skipped[ERASED_HERE] += 1
        elif self._is_ruled_out(memory := self._from(fact, passage)):
            self._tally.skipped[RULED_WRONG] += 1
        else:
            return self._add(memory, fact, passage)
        return None

    def _add(self, memory: Memory, fact: Fact, passage: Passage) -> Memory:
        memory = self._journal.add(memory, None)
        link = Evidence(
            bank=memory.bank,
            memory=memory.key,
            passage=passage.key,
            text=fact.text,
            sentence=fact.text,
            origin=memory.origin,
            said_at=fact.mentioned_at,
            promoted=fact.edited_at is not None,
        )
        self._tx.evidence.add(link)
        for ruled in fact.rulings:
            self._rule(memory, ruled)
        self._tally.kept += 1
        self._tally.retired += memory.state != "valid"
        return memory

    def _follow(self, known: Memory, fact: Fact) -> Memory:
        """Apply edits and invalidations made at the source since the last import, unless the memory changed here."""
        changed = known
        is_edit = (fact.edited_at or EARLIEST) > (known.edited_at or EARLIEST)
        is_news = known.state == "valid" and known.type != "observation" and (is_edit or fact.state == "invalidated")
        if is_news and not self._was_overruled(known):
            if is_edit and wording(fact.text) not in ("", wording(known.text)) and not is_redacted(fact.text):
                edited = {name: getattr(fact, name) for name in ("text", "occurred_start", "occurred_end", "edited_at")}
                changed = self._journal.change(known, "it was edited at its source", entities=_named(fact), **edited)
                self._rule(changed, Ruled(verdict="edited", text=known.text, made_at=fact.edited_at))
            if fact.state == "invalidated":
                changed = self._journal.invalidate(changed, fact.invalidation_reason)
                self._rule(changed, Ruled(verdict="invalidated", text=changed.text, made_at=fact.invalidated_at))
        if changed is known:
            self._tally.skipped[ALREADY_HERE] += 1
        else:
            self._tally.merged += 1
        return changed

    def _was_overruled(self, memory: Memory) -> bool:
        changes = self._tx.changes.of_memory(memory.key)
        touched = [change.action for change in changes if change.after.keys() & {"text", "state"}]
        return any(action.name != "import" for action in self._tx.actions.by_key(touched).values())

    def _is_ruled_out(self, memory: Memory) -> bool:
        rulings = self._rulings.get(wording_digest(memory.text, self._bank.salt), []) if self._rulings else []
        return memory.state == "valid" and any(
            memory.document_id in ruling.document_ids or (memory.said_at or ruling.made_at) <= ruling.made_at
            for ruling in rulings
            if self._bank.same_scope(ruling, memory)
        )

    def _rule(self, memory: Memory, ruled: Ruled) -> None:
        if is_redacted(ruled.text):
            return
        ruling = Ruling(
            bank=memory.bank,
            action=self._journal.action.key,
            verdict=ruled.verdict,
            memory=memory.key,
            digest=wording_digest(ruled.text, self._bank.salt),
            text=ruled.text,
            replacement=memory.text if ruled.verdict == "edited" else None,
            document_ids=[memory.document_id or ""],
            owner=memory.owner,
            tags=memory.tags,
            made_at=ruled.made_at or self._journal.now,
        )
        self._tx.rulings.make(ruling, None)

    def _from(self, fact: Fact, passage: Passage) -> Memory:
        is_own = fact.fact_type == "experience"
        same = ("context", "metadata", "state", "kind", "topic", "stage", "pinned", "superseded_by")
        kept: dict[str, Any] = {name: getattr(fact, name) for name in (*same, "edited_at", "expires_at", "true_until")}
        if fact.state != "valid":
            kept |= {"reason": fact.invalidation_reason, "retired_at": fact.invalidated_at or self._journal.now}
        return replace(
            self._memory(fact),
            type="experience" if is_own else "world",
            origin=fact.origin or ("assistant" if is_own else "user"),
            entities=_named(fact),
            owner=fact.metadata.get("user_id", NOBODY),
            speaker=passage.speaker,
            passage=passage.key,
            document_id=passage.document_id,
            position=passage.position,
            **kept,
        )

    def _memory(self, said: Said) -> Memory:
        """Build a memory. It keeps its source id, so that links still work, unless that id is taken."""
        own_id, now = None if self._with_id(said) else _uuid(said), self._journal.now
        return Memory(
            id=own_id or new_id(),
            bank=self._bank.key,
            text=said.text,
            tags=said.tags,
            said_at=said.mentioned_at,
            true_from=said.mentioned_at or said.created_at or now,
            occurred_start=said.occurred_start,
            occurred_end=said.occurred_end,
            recorded_at=said.created_at or now,
            updated_at=now,
        )

    def _with_id(self, said: Said) -> Memory | None:
        return self._tx.memories.find(self._bank.key, own_id) if (own_id := _uuid(said)) else None


def _uuid(said: Said) -> str | None:
    with suppress(ValueError):
        return str(UUID(said.source_id or ""))
    return None


def _named(fact: Fact) -> list[str]:
    return list(dict.fromkeys(fact.entities)) or find_entities(fact.text)
