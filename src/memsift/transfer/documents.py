"""Storing another system's document, so that each of its facts has a passage to rest on."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import groupby

from memsift.domain import source
from memsift.domain.bank import NOBODY
from memsift.domain.source import Part, Passage
from memsift.retain.item import passage_digest
from memsift.retain.journal import Journal
from memsift.text.sentences import pieces
from memsift.transfer.bundle import Chunk, Fact, ImportedDocument


def with_chunks(document: ImportedDocument, longest: int) -> ImportedDocument:
    """The document, with a chunk for every fact. A fact that came without one becomes its own chunk."""
    chunks = sorted(document.chunks, key=lambda chunk: chunk.chunk_index)
    if not chunks:
        texts = pieces(document.original_text, longest)
        chunks = [Chunk(chunk_index=-1 - at, chunk_text=text) for at, text in enumerate(texts)]
    indexes = {chunk.chunk_index for chunk in chunks if chunk.chunk_text.strip()}
    chunks = [chunk for chunk in chunks if chunk.chunk_index in indexes]
    following = max(indexes, default=0) + 1

    def with_chunk(fact: Fact) -> Fact:
        if fact.chunk_index in indexes or not fact.text.strip():
            return fact
        chunks.append(Chunk(chunk_index=following + len(chunks), chunk_text=fact.text))
        return fact.model_copy(update={"chunk_index": chunks[-1].chunk_index})

    facts, retired = list(map(with_chunk, document.facts)), list(map(with_chunk, document.retired_facts))
    whole = document.original_text if len(chunks) == len(indexes) else ""
    return document.model_copy(
        update={"chunks": chunks, "facts": facts, "retired_facts": retired, "original_text": whole}
    )


def store_document(journal: Journal, document: ImportedDocument, stored: source.Document | None) -> dict[int, Passage]:
    """Add the chunks that the bank's copy lacks, and return the passage of every chunk by its index."""
    tx, now = journal.tx, journal.now
    present = tx.passages.page(stored.key).items if stored else []
    unclaimed: dict[str, deque[Passage]] = defaultdict(deque)
    for passage in present:
        unclaimed[passage.digest].append(passage)
    passages, new = {}, []
    for chunk in document.chunks:
        if twins := unclaimed[passage_digest(chunk.role, chunk.chunk_text)]:
            passages[chunk.chunk_index] = twins.popleft()
        else:
            new.append(chunk)
    if not new:
        return passages
    if stored:
        tx.documents.update(stored.key, tags=list(dict.fromkeys([*stored.tags, *document.tags])), updated_at=now)
    else:
        bank, created_at = journal.bank.key, document.created_at or now
        made = source.Document(bank=bank, id=document.id, tags=document.tags, created_at=created_at, updated_at=now)
        stored = tx.documents.add(made)
    firsts = {fact.chunk_index: fact for fact in reversed(document.every_fact)}
    position = (present[-1].position or 0) + 1 if present else 0
    for part, group in groupby(new, lambda chunk: _part(stored, document, firsts.get(chunk.chunk_index))):
        chunks = list(group)
        is_whole = len(chunks) == len(document.chunks) and document.original_text
        text = document.original_text if is_whole else "\n".join(chunk.chunk_text for chunk in chunks)
        times = [firsts[c.chunk_index].mentioned_at if c.chunk_index in firsts else c.said_at for c in chunks]
        said_at = times[-1] or (None if chunks[-1].chunk_index in firsts else document.retain_params.event_date)
        key = tx.parts.add(replace(part, said_at=said_at, length=len(text)), text=text).key
        for chunk, time in zip(chunks, times, strict=True):
            passage = Passage(
                bank=stored.bank,
                document=stored.key,
                document_id=stored.id,
                part=key,
                position=position,
                role=chunk.role,
                speaker=chunk.speaker,
                text=chunk.chunk_text,
                digest=passage_digest(chunk.role, chunk.chunk_text),
                said_at=time if chunk.chunk_index in firsts else time or said_at,
                recorded_at=now,
                as_is=chunk.as_is,
                left_out=None if chunk.chunk_index in firsts else "it was imported with no fact",
            )
            passages[chunk.chunk_index], position = tx.passages.add(passage), position + 1
    return passages


def _part(stored: source.Document, document: ImportedDocument, fact: Fact | None) -> Part:
    """A chunk's part. Its fact's context and metadata are preferred: the document has only its last retain's."""
    sent = fact or document.retain_params
    return Part(
        bank=stored.bank,
        document=stored.key,
        context=sent.context,
        metadata=sent.metadata,
        tags=(fact or document).tags,
        owner=sent.metadata.get("user_id", NOBODY),
    )
