"""Making and lifting rulings that a memory is wrong."""

from memsift.domain.history import Ruling, Verdict
from memsift.domain.memory import Memory
from memsift.retain.journal import Journal
from memsift.text.normalize import wording_digest


def rule_wrong(journal: Journal, memory: Memory, verdict: Verdict, replacement: str | None = None) -> None:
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


def lift(journal: Journal, memory: Memory, *, retirement: bool) -> None:
    """Lift the rulings against the memory's current words and, with `retirement`, those that retired it."""
    own = wording_digest(memory.text, journal.bank.salt)
    for ruling in journal.tx.rulings.on([memory.key]):
        if ruling.digest == own or (retirement and ruling.verdict != "edited"):
            journal.tx.rulings.update(ruling.key, lifted_by=journal.action.key)
