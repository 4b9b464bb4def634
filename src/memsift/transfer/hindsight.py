"""Reading Hindsight's facts into a bundle from its list API, and inferring what its archive omits."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from memsift.client.requests import segment
from memsift.domain.json import Json
from memsift.text.normalize import wording
from memsift.text.sentences import sentence_spans
from memsift.transfer.bundle import (
    Bundle,
    DirectiveRow,
    Fact,
    ImportedDocument,
    MentalModelRow,
    Name,
    Observation,
    Ruled,
    Source,
    checked,
)
from memsift.transfer.live import LiveBank

_LOOSE_FACTS = "imported-facts"
"""The document for facts that had none."""


class _Listed(Fact):
    document_id: Name | None = None


class _ListedObservation(Observation):
    source_memory_ids: tuple[str, ...] = ()


def read_live(bank: LiveBank, progress: Callable[[int, int], object]) -> Bundle:
    """Read a running Hindsight's bank. `progress` is called with the number of documents read and the total."""
    rows = bank.memories()
    document_ids = list(dict.fromkeys(str(row.get("id")) for row in bank.rows("/documents")))[::-1]
    documents = []
    for document_id in document_ids:
        path = f"/documents/{segment(document_id)}"
        documents.append(
            checked(ImportedDocument, bank.get(path) | {"chunks": list(bank.rows(f"{path}/chunks"))}, path)
        )
        progress(len(documents), len(document_ids))
    bundle = from_rows([("/memories/list", row) for row in reversed(rows)], documents)
    if bank.offers("/config"):  # A server may have this route turned off.
        bundle.name, bundle.settings = bank.bank_id, bank.get("/config").get("overrides") or {}
    if bank.offers("/directives"):
        bundle.directives = [
            checked(DirectiveRow, row, "/directives") for row in bank.rows("/directives", active_only=False)
        ]
    if bank.offers(path := "/mental-models"):
        bundle.mental_models = [checked(MentalModelRow, row, path) for row in bank.rows(path, detail="content")]
    return bundle


def from_rows(rows: Iterable[tuple[str, Json]], documents: Iterable[ImportedDocument] = ()) -> Bundle:
    """Build a bundle from rows of `memories/list`, each given with its location for error messages."""
    bundle, facts, observations = Bundle(documents=list(documents)), [], []
    for where, row in rows:
        if row.get("fact_type") == "observation":
            observations.append(checked(_ListedObservation, row, where))
        else:
            fact = checked(_Listed, row | _unjoined(row), where)
            facts.append((fact.document_id, fact if fact.state == "valid" else fact.invalidated()))
    place(bundle, facts)
    note_edits(bundle)
    places = {
        fact.source_id: Source(document_id=document.id, fact_index=index)
        for document in bundle.documents
        for index, fact in enumerate(document.facts)
    }
    for listed in observations:
        if all(each in places for each in listed.source_memory_ids):
            listed.sources = [places[each] for each in listed.source_memory_ids]
        bundle.observations.append(listed)
    return bundle


def place(bundle: Bundle, facts: Iterable[tuple[str | None, Fact]]) -> None:
    """Put each fact in the document that it names, creating the document if needed."""
    documents = {document.id: document for document in bundle.documents}
    for document_id, fact in facts:
        document_id = document_id or _LOOSE_FACTS
        if document_id not in documents:
            documents[document_id] = ImportedDocument(id=document_id)
            bundle.documents.append(documents[document_id])
        document = documents[document_id]
        (document.facts if fact.state == "valid" else document.retired_facts).append(fact)


def note_edits(bundle: Bundle) -> None:
    """Add rulings against the earlier text of edited facts.

    Hindsight keeps no earlier text. It is known only in a bank that stores chunks verbatim, where it is the chunk.
    """
    pairs = [
        (fact, chunks[fact.chunk_index])
        for document in bundle.documents
        for chunks in [{chunk.chunk_index: chunk.chunk_text for chunk in document.chunks}]
        for counts in [Counter(fact.chunk_index for fact in document.every_fact)]
        for fact in document.every_fact
        if fact.chunk_index in chunks and counts[fact.chunk_index] == 1
    ]
    unedited = sum(fact.edited_at is None for fact in bundle.facts())
    if sum(fact.edited_at is None and fact.text == chunk for fact, chunk in pairs) * 2 < unedited:
        return
    for fact, chunk in pairs:
        # If the chunk has several sentences, most are probably still true.
        if fact.edited_at and wording(chunk) != wording(fact.text) and len(sentence_spans(chunk, len(chunk))) == 1:
            fact.rulings.append(Ruled(verdict="edited", text=chunk, made_at=fact.edited_at))


def note_left_behind(bundle: Bundle, counts: Mapping[str, int]) -> None:
    bundle.skipped += Counter({f"{kind.replace('_', ' ')}s are not imported": count for kind, count in counts.items()})


def _unjoined(row: Json) -> Json:
    """Parse a listed row's comma-separated entity names, and the index at the end of its chunk id."""
    names, index = row.get("entities"), str(row.get("chunk_id")).rpartition("_")[2]
    return {
        "entities": list(filter(None, names.split(", "))) if isinstance(names, str) else names,
        "chunk_index": index if index.isdecimal() else None,
    }
