"""Retagging and deleting documents."""

from datetime import datetime

from memsift.domain.history import Actor
from memsift.domain.source import Document
from memsift.retain.journal import Journal
from memsift.retain.retraction import take_back
from memsift.retain.support import drop_passages, follow_evidence
from memsift.retain.transaction import journaled
from memsift.services import Services


def retag(services: Services, bank_id: str, document_id: str, tags: list[str], actor: Actor) -> None:
    tags = list(dict.fromkeys(tags))
    with journaled(services, bank_id, "retag", actor, document_id=document_id) as journal:
        tx = journal.tx
        document = tx.documents.named(journal.bank.key, document_id)
        tx.documents.update(document.key, tags=tags, updated_at=journal.now)
        tx.parts.retag(document.key, tags)
        follow_evidence(journal, {link.memory for link in tx.evidence.in_document(document.key)})


def delete(services: Services, bank_id: str, document_id: str, actor: Actor) -> int:
    """Delete a document, and return how many facts were deleted because only it supported them."""
    with journaled(services, bank_id, "delete_document", actor, document_id=document_id) as journal:
        remove_document(journal, journal.tx.documents.named(journal.bank.key, document_id))
    return journal.removed


def rewind(services: Services, bank_id: str, document_id: str, since: datetime, until: datetime, actor: Actor) -> int:
    """Remove the passages said between two times, and return how many there were."""
    with journaled(services, bank_id, "rewind", actor, document_id=document_id) as journal:
        document = journal.tx.documents.named(journal.bank.key, document_id)
        passages = journal.tx.passages.page(document.key).items
        undone = [each for each in passages if each.said_at and since <= each.said_at <= until]
        take_back(journal, undone)
    return len(undone)


def remove_document(journal: Journal, document: Document) -> None:
    tx = journal.tx
    for episode in tx.episodes.of(document.key):
        journal.drop_episode(episode.key)
    drop_passages(journal, [*tx.passages.page(document.key).items, *tx.passages.withdrawn([document.key])])
    tx.documents.delete([document.key])
    tx.rulings.forget_orphans(document.bank, document.id)
