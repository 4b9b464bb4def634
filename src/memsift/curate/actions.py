"""Actions on a single memory: edit, pin, invalidate, restore and correct."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Action, Actor, Ruling, Verdict
from memsift.domain.memory import LASTING, Memory, new_id
from memsift.domain.projects import with_project
from memsift.domain.selection import MemoryFilter
from memsift.domain.source import CORRECTION, Document, Part, Passage
from memsift.domain.statement import Statement
from memsift.retain.candidate import Candidate
from memsift.retain.extract.extractor import VERSION
from memsift.retain.extract.notes import label
from memsift.retain.item import passage_digest
from memsift.retain.journal import Journal
from memsift.retain.reconcile import link, new_memory
from memsift.retain.support import from_text
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.changes import ValueChange
from memsift.text.editing import edit_strings
from memsift.text.normalize import wording, wording_digest
from memsift.text.secrets import mask_name, mask_secrets


@dataclass(frozen=True, slots=True)
class OldValueMatch:
    memory: Memory
    mended: str | None
    """The memory's text with the new value. If None, the correction itself would replace the memory."""


@dataclass(frozen=True, slots=True)
class Target:
    bank_id: str
    memory_id: str
    actor: Actor
    reason: str | None = None
    seen_at: datetime | None = None
    """The `updated_at` that the person was looking at. If the memory has changed since, the action is refused."""

    @property
    def why(self) -> str | None:
        return self.reason and mask_secrets(self.reason)


@dataclass(frozen=True, slots=True)
class ActionResult:
    action: Action
    memory: Memory
    mended: Sequence[OldValueMatch] = ()
    stale: Sequence[OldValueMatch] = ()
    """The other memories that still have the old value."""


@contextmanager
def _on_fact(services: Services, target: Target, name: str) -> Iterator[tuple[Journal, Memory]]:
    with journaled(services, target.bank_id, name, target.actor) as journal:
        memory = journal.tx.memories.named(journal.bank.key, target.memory_id)
        if memory.type == "observation":
            raise InvalidError("an observation follows its facts: change one of those, or clear the observation")
        if target.seen_at and target.seen_at != memory.updated_at:
            raise ConflictError("the memory has changed since you read it; read it again")
        journal.tx.actions.update(journal.action.key, memory_id=memory.id, document_id=memory.document_id)
        yield journal, memory


def update(services: Services, target: Target, values: dict[str, Any], state: str | None = None) -> ActionResult:
    """Restore, edit, move, pin and invalidate, in that order, as one action. A `project` of "" is none."""
    is_edit = bool(values.keys() - {"pinned"})
    pinned, project = values.pop("pinned", None), values.pop("project", None)
    name = {"valid": "restore", "invalidated": "invalidate"}.get(state or "", "edit" if is_edit else "pin")
    values, why = {field: edit_strings(value, mask_secrets) for field, value in values.items()}, target.why
    with _on_fact(services, target, name) as (journal, memory):
        if state == "valid":
            memory = restore(journal, memory, why)
        if values:
            memory = _edit(journal, memory, values, why)
        if project is not None:
            memory = journal.change(memory, why or "moved", tags=with_project(memory.tags, mask_name(project)))
        if pinned is not None:
            memory = pin(journal, memory, why, pinned=pinned)
        if state == "invalidated":
            memory = invalidate(journal, memory, why)
    return ActionResult(journal.action, memory)


def invalidate(journal: Journal, memory: Memory, why: str | None) -> Memory:
    if memory.state == "invalidated" and journal.tx.rulings.on([memory.key]):
        return journal.change(memory, why, reason=why or memory.reason)
    _rule_wrong(journal, memory, "invalidated")
    journal.tx.reviews.close(memory.key, journal.now)
    if memory.state == "valid":
        for earlier in journal.tx.memories.replaced_by(memory):
            journal.ask("reinstate", earlier, memory)
    return journal.invalidate(memory, why)


def restore(journal: Journal, memory: Memory, why: str | None) -> Memory:
    """Make a memory valid again. The person now vouches for it, and its lifetime restarts."""
    if memory.state_at(journal.now) == "valid":
        return memory
    _lift_rulings(journal, memory, retirement=True)
    journal.tx.reviews.close(memory.key, journal.now)
    successor = journal.tx.memories.find(memory.bank, memory.superseded_by)
    if successor and successor.state_at(journal.now) == "valid":
        journal.ask("conflict", memory, successor)
    expires_at = journal.expiry(memory, journal.now)
    return journal.reinstate(memory, why, origin="user", expires_at=expires_at)


def pin(journal: Journal, memory: Memory, why: str | None, *, pinned: bool) -> Memory:
    if pinned == memory.pinned:
        return memory
    return journal.change(
        memory, why, pinned=pinned, expires_at=journal.expiry(replace(memory, pinned=pinned), journal.now)
    )


def _edit(journal: Journal, memory: Memory, values: dict[str, Any], why: str | None) -> Memory:
    _require_current(memory)
    if (topic := values.get("topic")) and topic not in (topics := [each.value for each in journal.bank.config.topics]):
        raise InvalidError(f"topic: expected one of {', '.join(topics)}")
    if "text" in values:
        text = _statement(values["text"])
        unsaid = [entity for entity in memory.entities if entity not in memory.text]
        config = journal.bank.config
        read = from_text(text, memory.said_at, config.offset_of(memory.said_at), unsaid, config)
        values = read | values | {"text": text, "origin": "user"}
        if wording(text) != wording(memory.text):
            _rule_wrong(journal, memory, "edited", text)
            journal.tx.reviews.close(memory.key, journal.now)
    if "stage" in values or "text" in values:
        values["expires_at"] = journal.expiry(replace(memory, **values), journal.now)
    if values.get("said_at"):
        values["true_from"] = values["said_at"]
    memory = journal.change(memory, why, **values, edited_at=journal.now)
    _lift_rulings(journal, memory, retirement=False)
    return memory


def preview_correction(services: Services, target: Target, text: str) -> list[OldValueMatch]:
    with services.store.read() as tx:
        bank = tx.banks.named(target.bank_id)
        old = tx.memories.named(bank.key, target.memory_id)
        return _find_stale(tx, bank, old, _statement(mask_secrets(text)), services.clock())


def correct(services: Services, target: Target, text: str, mend: Collection[str] | bool = False) -> ActionResult:
    """Supersede a memory with a corrected one, keeping the old memory's history.

    `mend` has the ids of the other memories with the old value that are corrected too, or is true for all of them.
    """
    text = _statement(mask_secrets(text))
    with services.store.read() as tx:
        config = tx.banks.named(target.bank_id).config
    [labelled] = label([text], config, services.models)
    why = target.why or "corrected"
    with _on_fact(services, target, "correct") as (journal, old):
        _require_current(old)
        if wording(text) == wording(old.text):
            raise InvalidError("text: it says what the memory already says")
        stale = _find_stale(journal.tx, journal.bank, old, text, journal.now)
        wanted = {each.memory.id for each in stale if mend} if isinstance(mend, bool) else _whole_ids(journal, mend)
        if unknown := wanted - {each.memory.id for each in stale}:
            raise ConflictError(f"mend: memory {min(unknown)} does not carry the old value; preview it again")
        new = _supersede(journal, old, labelled, why)
        mended = [each for each in stale if each.memory.id in wanted]
        for each in mended:
            _mend(journal, each, labelled, new, why)
    return ActionResult(journal.action, new, mended, [each for each in stale if each not in mended])


def _whole_ids(journal: Journal, given: Collection[str]) -> set[str]:
    return {memory.id if (memory := journal.tx.memories.find(journal.bank.key, each)) else each for each in given}


def _mend(journal: Journal, stale: OldValueMatch, correction: Statement, new: Memory, why: str) -> None:
    if stale.memory.type == "observation":
        if (current := journal.tx.memories.get(stale.memory.key)) and current.state == "valid":
            journal.invalidate(current, why)
    elif stale.mended and wording(stale.mended) != wording(new.text):
        _supersede(journal, stale.memory, replace(correction, text=stale.mended), why)
    else:
        _rule_wrong(journal, stale.memory, "corrected")
        journal.supersede(stale.memory, new, journal.now, why)


def _supersede(journal: Journal, old: Memory, labelled: Statement, why: str) -> Memory:
    links = journal.tx.evidence.of_memories([old.key])
    episode, step = next(((found.episode, found.step) for found in links if found.step), (None, None))
    stage = old.stage or (labelled.stage if labelled.stage in LASTING else "knowledge")
    labelled = replace(labelled, kind=old.kind or labelled.kind, topic=old.topic or labelled.topic, stage=stage)
    candidate = _as_source(journal, old, replace(labelled, type=old.type, origin="user", step=step))
    new = new_memory(candidate, journal.bank.config, journal.now, episode)
    new = journal.add(replace(new, pinned=old.pinned, expires_at=None if old.pinned else new.expires_at), None)
    link(journal, new, candidate, episode, promoted=True)
    _rule_wrong(journal, old, "corrected")
    journal.supersede(old, new, journal.now, why)
    return new


def _as_source(journal: Journal, old: Memory, statement: Statement) -> Candidate:
    """Store a correction as a small document of its own, since every fact needs a passage."""
    tx, bank, now, text = journal.tx, old.bank, journal.now, statement.text
    document = Document(bank=bank, id=CORRECTION + new_id(), tags=old.tags, created_at=now, updated_at=now)
    document = tx.documents.add(document)
    metadata = {"user_id": old.owner} if old.owner else {}
    part = Part(bank=bank, document=document.key, tags=old.tags, owner=old.owner, metadata=metadata, said_at=now)
    part = tx.parts.add(replace(part, length=len(text)), text=text)
    passage = Passage(
        bank=bank,
        document=document.key,
        document_id=document.id,
        part=part.key,
        position=0,
        role="text",
        text=text,
        digest=passage_digest("text", text),
        said_at=now,
        utc_offset=journal.bank.config.offset_of(now),
        recorded_at=now,
        extractor_version=VERSION,  # Or `clean` would offer to read it again.
    )
    return Candidate(statement=statement, sentence=text, passage=tx.passages.add(passage), part=part, said_at=now)


def _require_current(memory: Memory) -> None:
    if memory.state == "invalidated":
        raise InvalidError("the memory is invalidated; restore it first")
    if memory.state == "superseded":
        raise ConflictError(f"the memory has been superseded by {memory.superseded_by}; change that one instead")


def _statement(text: str) -> str:
    if not text.strip():
        raise InvalidError("text: it must not be empty")
    return text.strip()


def _rule_wrong(journal: Journal, memory: Memory, verdict: Verdict, replacement: str | None = None) -> None:
    """Rule against the memory's words, and against the other wordings that were merged into it."""
    tx, salt = journal.tx, journal.bank.salt
    links = tx.evidence.of_memories([memory.key])
    document_ids = sorted({passage.document_id for passage in tx.passages.by_key(e.passage for e in links).values()})
    own = wording_digest(memory.text, salt)
    digests = {own, *(wording_digest(link.text, salt) for link in links)}
    for digest in sorted(digests - {replacement and wording_digest(replacement, salt)}):
        ruling = Ruling(
            bank=memory.bank,
            action=journal.action.key,
            verdict=verdict,
            memory=memory.key,
            digest=digest,
            text=memory.text if digest == own else None,
            replacement=replacement,
            document_ids=document_ids,
            owner=memory.owner,
            tags=memory.tags,
            made_at=journal.now,
        )
        tx.rulings.make(ruling, tx.memories.vectors([memory.key])[memory.key] if ruling.text else None)


def _lift_rulings(journal: Journal, memory: Memory, *, retirement: bool) -> None:
    """Lift the rulings against the memory's current words and, with `retirement`, those that retired it."""
    own = wording_digest(memory.text, journal.bank.salt)
    for ruling in journal.tx.rulings.on([memory.key]):
        if ruling.digest == own or (retirement and ruling.verdict != "edited"):
            journal.tx.rulings.update(ruling.key, lifted_by=journal.action.key)


def with_old_value(bank: Bank, old: Memory, text: str, memories: Iterable[Memory]) -> list[OldValueMatch]:
    """The memories that still have the value which `old` had before it was corrected to `text`."""
    change = ValueChange.between(old.text, text)
    return [
        OldValueMatch(each, change.applied_to(each.text, text) if each.type != "observation" else None)
        for each in (memories if change.old else ())
        if change.is_missed_by(each.text) and bank.same_scope(old, each)
    ]


def _find_stale(tx: Transaction, bank: Bank, old: Memory, text: str, now: datetime) -> list[OldValueMatch]:
    """The other memories with the old value. An observation is listed only if none of its facts is."""
    found = with_old_value(bank, old, text, tx.memories.page(bank.key, MemoryFilter(), now).items)
    above = tx.observations.built_on([old.key, *(each.memory.key for each in found)])
    following = {old.key, *(key for keys in above.values() for key in keys)}
    return [each for each in found if each.memory.key not in following]
