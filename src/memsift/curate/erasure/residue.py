"""Searching for what an erasure left behind. It compares bare words, to catch what the erasure's matching missed."""

import html
import re
from collections.abc import Iterable, Sequence

from memsift.curate.erasure import ledger, reach
from memsift.curate.erasure.files import files_holding, files_under, is_part_of
from memsift.curate.erasure.matching import readings_of, search
from memsift.domain.bank import Bank
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import HAN, fold, wording_digest
from memsift.text.redaction import Phrase, sentences

_NO_WORDS = re.compile(r"<[^<>]{1,200}>|\]\([^)\s]{0,500}\)|\\[nrt]")
_WORD = re.compile(rf"\[erased\]|[{HAN}]|[^\W_{HAN}]+(?:[-_.@][^\W_{HAN}]+)*")


def bare(text: str, without: Iterable[str] = ()) -> str:
    """The text's normalised words, each with a space on both sides, and with the phrases in `without` redacted."""
    folded = fold(html.unescape(_NO_WORDS.sub(" ", text)))
    for words in without:
        folded = folded.replace(words, " [erased] ")
    return f" {' '.join(_WORD.findall(folded))} "


def find_residue(
    services: Services, bank: Bank, entry: ledger.LedgerEntry | None, given: Sequence[str]
) -> dict[str, list[str]]:
    """The failures of each check, by the check's name. `given` are the erased words, if the caller has them."""
    with services.store.read() as tx:
        matchers = [reach.of_text(tx, bank, given, look_alikes=False)]
        # Words that the caller gave again need not be recovered from their hashes.
        if entry and (
            entry.look_alikes or {*entry.phrases} - {ledger.Fingerprint.of(fold(t), bank.salt) for t in given}
        ):
            matchers.append(reach.of_entry(tx, bank, entry))
        cells = {(f.cell.table, f.cell.column, f.cell.key) for each in matchers for f in search(tx, bank, each)}
        cells.update(("passages", "text", key) for key in (_passages_left(tx, bank, entry) if entry else []))
        readable = _still_readable(tx, bank, entry, given)
    failures = {
        "The ledger has it, for any later restore": [] if entry else [f"it is not in {services.backups.ledger}"],
        "No source, history or setting holds it": ["{}.{}, row {}".format(*cell) for cell in sorted(cells)],
        "No passage holds the same words, ignoring markup": [f"passage {key}" for key in readable],
    }
    if given:
        files = "file" if services.store.path else "file outside PostgreSQL"
        failures[f"No {files} holds its bytes"] = _files_left(services, given)
    return failures


def _still_readable(tx: Transaction, bank: Bank, entry: ledger.LedgerEntry | None, given: Sequence[str]) -> list[int]:
    """The passages that still hold the erased words, found independently of the erasure's matching.

    For an erased memory, only its own passages count, less the sentences that support other facts.
    """
    cells = (cell for cell in tx.whole_bank.cells(bank.key) if (cell.table, cell.column) == ("passages", "text"))
    texts = {
        cell.key: cell.value for cell in cells if not (entry and entry.bounds) or cell.key in entry.bounds.passages
    }
    words = {key: bare(text) for key, text in texts.items()}
    sought = ledger.recover(entry.bare_phrases, words.values(), bank.salt) if entry else []
    left = []
    for phrase in {*sought, *map(bare, given)} - {bare("")}:
        name = Phrase(phrase.replace(" ", ""))
        for key in (key for key in words if phrase in words[key]):
            folded = fold(texts[key])
            others = [name.longer_name(folded, each.start()) for each in re.finditer(re.escape(name.folded), folded)]
            others += [fold(link.sentence) for link in tx.evidence.in_passages([key]) if entry and entry.bounds]
            left += [key] if phrase in bare(texts[key], filter(None, others)) else []
    return sorted(set(left))


def _passages_left(tx: Transaction, bank: Bank, entry: ledger.LedgerEntry) -> list[int]:
    """The remaining passages of an erased document. A document with the same id and other words does not count."""
    erased = {words for words, _ in entry.marks}
    return [
        passage.key
        for document in ledger.documents_among(tx, bank, [entry.document])
        for passage in tx.passages.page(document.key).items
        if any(wording_digest(sentence, bank.salt) in erased for sentence in sentences(passage.text))
    ]


def _files_left(services: Services, given: Sequence[str]) -> list[str]:
    store = services.store.path
    found = files_holding(files_under(services.settings.home), given, store)
    if of_store := [path for path in found if is_part_of(store, path)]:
        # In the store's files, bytes that a look-alike or another bank explains prove nothing.
        with services.store.read() as tx:
            in_use = "\n".join(text for bank in tx.banks.page().items for text in (bank.id, *readings_of(tx, bank)))
        unaccounted = [text for text in given if fold(text) not in in_use]
        found = [*(path for path in found if path not in of_store), *files_holding(of_store, unaccounted, store)]
    return list(map(str, found))
