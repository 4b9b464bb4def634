"""Making a memory of a passage that the extractor left out."""

from dataclasses import replace

from memsift.curate.actions import ActionResult, restore
from memsift.domain.errors import ConflictError, InvalidError, NotFoundError
from memsift.domain.history import Actor
from memsift.domain.memory import LASTING
from memsift.retain.candidate import Candidate
from memsift.retain.compare import compare
from memsift.retain.extract.notes import label
from memsift.retain.extract.wording import with_dates
from memsift.retain.reconcile import reconcile
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.text.redaction import ERASED


def promote(
    services: Services, bank_id: str, document_id: str, position: int, words: str | None, actor: Actor
) -> ActionResult:
    """Promote a passage, or `words` out of it. The memory lasts, since a person asked for it."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        passages = tx.passages.between(tx.documents.named(bank.key, document_id).key, position, position)
        part = tx.parts.get(passages[0].part) if passages else None
    if part is None:
        raise NotFoundError("Chunk", position)
    [passage] = passages
    text = (words or passage.text).replace(ERASED, "").strip()
    if not text or (words and words.strip() not in passage.text):
        raise InvalidError("text: expected words that are in the passage")
    [statement] = label([with_dates(text, passage)], bank.config, services.models)
    statement = replace(statement, origin="user", stage=statement.stage if statement.stage in LASTING else "knowledge")
    [vector] = services.models.encode([statement.text])
    candidate = Candidate(
        statement=statement, sentence=text, passage=passage, part=part, said_at=passage.said_at, vector=vector
    )
    compare(services, bank.key, [candidate])
    with journaled(services, bank_id, "promote", actor, document_id=document_id) as journal:
        tx = journal.tx
        if tx.passages.get(passage.key) != passage:
            raise ConflictError("the passage has just changed; read it again")
        memory, _ = reconcile(journal, candidate, None, {})
        if memory is None:
            raise ConflictError("those words were ruled wrong; restore their memory instead")
        if memory.state == "invalidated" or memory.state_at(journal.now) == "expired":
            memory = restore(journal, memory, "it was promoted")
        for each in tx.evidence.in_passages([passage.key]):
            if each.memory == memory.key:
                tx.evidence.update(each.key, promoted=True)
        tx.passages.update(passage.key, left_out=None)
        tx.actions.update(journal.action.key, memory_id=memory.id)
    return ActionResult(journal.action, memory)
