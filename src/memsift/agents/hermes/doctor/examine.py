"""The doctor's examination of a profile's two files."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsift.agents.hermes.doctor import form
from memsift.agents.hermes.doctor.proposals import Proposal, proposals
from memsift.agents.hermes.doctor.records import (
    MEMORY,
    MOST_ENTRIES,
    USER,
    Diagnosis,
    Entry,
    FileName,
    MemoryFile,
    Past,
)
from memsift.agents.hermes.doctor.sentences import sentences
from memsift.agents.hermes.doctor.verdicts import judge
from memsift.domain.bank import Bank
from memsift.domain.errors import TooLargeError
from memsift.services import Services
from memsift.text.hermes_memory import written_entries
from memsift.text.secrets import Masker

_SOUND = Diagnosis("keep", "No fault was found.", "keep")
_SECRET = Diagnosis("secret", "It holds a credential, which goes to the model's provider with every prompt.", "mask")
_MISPLACED = Diagnosis("misplaced", "It is about the user, which is what USER.md is for.", "move")
_UNREAD = "The default encoder cannot be had, so entries were checked only for secrets and exact repeats."


@dataclass(frozen=True, slots=True)
class Examined:
    entry: Entry
    finding: Diagnosis
    inside: int | None
    """The index of another entry that contains all of this entry's text."""


@dataclass(frozen=True, slots=True)
class FileReport:
    used: int
    limit: int
    warnings: list[str]
    entries: list[Examined]


@dataclass(frozen=True, slots=True)
class Report:
    files: dict[FileName, FileReport]
    proposals: list[Proposal]
    warnings: list[str]

    @property
    def needs_attention(self) -> bool:
        """Whether there is any fault or warning. Proposals do not count."""
        entries = [each for file in self.files.values() for each in file.entries]
        faulty = any(each.finding.verdict != "keep" or each.inside is not None for each in entries)
        return faulty or bool(self.warnings) or any(file.warnings for file in self.files.values())


def examine(services: Services, bank_id: str, files: Sequence[MemoryFile]) -> Report:
    written = _entries(files)
    found = _evident(written)
    offers, warnings = [], []
    if services.models.backbone.get() and services.models.extractor.get():
        with services.store.read() as tx:
            now = services.clock()
            bank = tx.banks.find(bank_id) or Bank(id=bank_id, name=bank_id, created_at=now, updated_at=now)
        unsettled = [entry for entry in written if entry not in found and sentences(entry)]
        unsettled.sort(key=lambda entry: (entry.file != USER, -len(entry.text)))  # Of two duplicates, the first stays.
        judged, personal = judge(services, bank, unsettled)
        found |= judged
        if any(file.name == USER and file.enabled for file in files):
            sound = (entry for entry in personal if found.get(entry, _SOUND).verdict == "keep")
            found |= {entry: _MISPLACED for entry in sound if entry.file == MEMORY}
        offers = proposals(services, bank, files, list(written))
    else:
        warnings.append(_UNREAD)
    return Report({file.name: _file_report(file, written, found) for file in files}, offers, warnings)


def _entries(files: Sequence[MemoryFile]) -> dict[Entry, str]:
    """Each entry, and its text as it stands in the file. A secret is masked wherever it recurs."""
    texts = {file.name: written_entries(file.text) for file in files}
    for name, held in texts.items():
        if len(held) > MOST_ENTRIES:
            raise TooLargeError(f"{name}: it may hold at most {MOST_ENTRIES:,} entries")
    masker = Masker()
    for held in texts.values():
        for text in held:
            masker.read(text)
    return {
        Entry(file.name, index, masker.mask(text), file.pasts.get(index, Past())): text
        for file in files
        for index, text in enumerate(texts[file.name])
    }


def _evident(written: dict[Entry, str]) -> dict[Entry, Diagnosis]:
    found: dict[Entry, Diagnosis] = {}
    firsts: dict[tuple[str, str], Entry] = {}
    for entry, text in written.items():
        if entry.text != text:
            found[entry] = _SECRET
        elif (first := firsts.setdefault((entry.file, text), entry)) != entry and sentences(entry):
            found[entry] = Diagnosis("redundant", "It repeats its pair word for word.", "remove", first)
    return found


def _file_report(file: MemoryFile, written: dict[Entry, str], found: dict[Entry, Diagnosis]) -> FileReport:
    entries = [entry for entry in written if entry.file == file.name]
    holders = form.holders([written[entry] for entry in entries])
    inside = {entry: at for entry, at in zip(entries, holders, strict=True) if sentences(entry)}
    examined = [Examined(entry, found.get(entry, _SOUND), inside.get(entry)) for entry in entries]
    return FileReport(form.used(file.text), file.limit, list(form.warnings(file)), examined)
