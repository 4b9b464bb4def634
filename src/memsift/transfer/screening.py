"""Masking secrets and redacting erased text in a bundle, before any of it is stored."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from memsift.curate.erasure import ledger
from memsift.curate.erasure.matching import Edit, Matcher, stand_in
from memsift.domain.bank import Bank
from memsift.domain.history import Erasure
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest, wording_digest
from memsift.text.redaction import Phrase, holding, readings, redact
from memsift.text.secrets import Masker, mask_field, mask_name
from memsift.transfer.bundle import ERASED_HERE, Bundle

_PROSE = {"name", "source_query", "text", "chunk_text", "original_text", "content", "context", "invalidation_reason"}
_NAMES = {"tags", "entities", "speaker", "topic"}
_IDS = {"id", "document_id"}


def mask(bundle: Bundle) -> int:
    """Mask a bundle's secrets and return their number. A secret found in one place is masked everywhere."""
    masker = Masker(distinctive_only=True)
    _edit(bundle, masker.read, str, str, masker.read_field)

    def masked_name(name: str) -> str:
        return masker.mask(name) if masker.has_known(name) else mask_name(name)

    _edit(bundle, masker.mask, masked_name, mask_name, mask_field)
    return len(masker.secrets)


def redact_erased(bundle: Bundle, bank: Bank, erasures: Sequence[Erasure], ours: Sequence[ledger.LedgerEntry]) -> None:
    """Redact erased text from a bundle, whatever its dates, since an import is never the user saying it afresh.

    The bank's erasures block the sentences that it held. The ledger also blocks another system's wording of them.
    """
    sentences = {erasure.sentence for erasure in erasures} | {words for entry in ours for words, _ in entry.marks}
    if not ours and not sentences:
        return
    _drop_documents(bundle, {entry.document for entry in ours}, bank)
    texts: set[str] = set()

    def collect(text: str) -> str:
        texts.add(text)
        return text

    _edit(bundle, collect, collect, collect)
    folded = [reading for text in texts for reading in readings(text)]
    matchers = [
        Matcher([Phrase(phrase) for phrase in ledger.recover(fingerprints, folded, bank.salt)], look_alikes)
        for look_alikes in (False, True)
        if (fingerprints := [each for entry in ours if entry.look_alikes == look_alikes for each in entry.phrases])
    ]

    def is_erased(text: str) -> bool:
        return any(matcher.is_in(text) for matcher in matchers if matcher.phrases)

    def without(text: str) -> str:
        erased = holding(text, is_erased) if is_erased(text) else set()
        return redact(text, lambda sentence: sentence in erased or wording_digest(sentence, bank.salt) in sentences)

    def renamed(name: str) -> str:
        return stand_in(name, bank) if is_erased(name) else name

    _edit(bundle, without, renamed, renamed)


def _drop_documents(bundle: Bundle, erased: set[str | None], bank: Bank) -> None:
    documents = [document for document in bundle.documents if digest(document.id, bank.salt) not in erased]
    notes = [note for note in bundle.notes if digest(note.document_id, bank.salt) not in erased]
    gone = [document for document in bundle.documents if digest(document.id, bank.salt) in erased]
    bundle.skipped[ERASED_HERE] += sum(len(each.every_fact) for each in gone) + len(bundle.notes) - len(notes)
    bundle.documents, bundle.notes = documents, notes


def _edit(bundle: Bundle, prose: Edit, name: Edit, id_: Edit, field: Callable[[str, str], str] | None = None) -> None:
    """Apply the edit for its kind (prose, name or id) to every user-written string in the bundle."""

    def edited(key: str, value: Any) -> Any:
        if not value:
            return value
        if key in _PROSE:
            return edit_texts(value, prose, field)
        if key in _NAMES or key in _IDS:
            return edit_strings(value, name if key in _NAMES else id_)
        if key == "metadata":
            return edit_strings(value, prose, field)
        if isinstance(value, list):
            return [edited("", each) for each in value]
        if isinstance(value, BaseModel):
            return value.model_copy(update={each: edited(each, held) for each, held in value})
        return value

    bundle.documents = edited("", bundle.documents)
    bundle.observations = edited("", bundle.observations)
    bundle.notes = edited("", bundle.notes)
    bundle.directives, bundle.mental_models = edited("", bundle.directives), edited("", bundle.mental_models)
    bundle.name = bundle.name and prose(bundle.name)
    bundle.settings = {key: edit_strings(value, prose) for key, value in bundle.settings.items()}
