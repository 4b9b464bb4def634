"""The doctor's examination of memory files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memsift.agents.doctor.markdown import masker_for, read_entries
from memsift.agents.doctor.pairing import is_statement, may_repeat
from memsift.agents.doctor.records import MOST_ENTRIES, Diagnosis, Entry, EntryHistory, MemoryFile, Proposal
from memsift.agents.doctor.sentences import Sentence, sentences
from memsift.agents.doctor.verdicts import judge_markdown, judge_notes
from memsift.agents.hermes.doctor import format as hermes
from memsift.agents.hermes.doctor.proposals import proposals
from memsift.domain.bank import Bank
from memsift.domain.errors import TooLargeError
from memsift.llm.calls import Caller
from memsift.llm.opinions import DisputedMemory, second_opinion
from memsift.services import Services
from memsift.text.hermes_memory import written_entries
from memsift.text.secrets import Masker

_SOUND = Diagnosis("keep", "No fault was found.", "keep")
_SECRET = Diagnosis("secret", "It holds a credential, which goes to the model's provider with every prompt.", "mask")
_MISPLACED = Diagnosis("misplaced", "It is about the user, which is what USER.md is for.", "move")
_UNREAD = "The default encoder cannot be had, so entries were checked only for secrets and exact repeats."
_OPEN_TO_DOUBT = ("stale", "redundant", "misplaced")
"""The verdicts that the LLM may dispute. Secrets are always masked, and conflicts go to a person."""


@dataclass(frozen=True, slots=True)
class Examined:
    entry: Entry
    finding: Diagnosis
    inside: int | None
    """The index of another entry that contains all of this entry's text, which stops Hermes from editing it."""


@dataclass(frozen=True, slots=True)
class FileReport:
    file: MemoryFile
    used: int
    warnings: list[str]
    entries: list[Examined]


@dataclass(frozen=True, slots=True)
class Examination:
    files: list[FileReport]
    proposals: list[Proposal]
    warnings: list[str]

    @property
    def needs_attention(self) -> bool:
        """Whether there is any fault or warning. Proposals do not count."""
        entries = [each for file in self.files for each in file.entries]
        faulty = any(each.finding.verdict != "keep" or each.inside is not None for each in entries)
        return faulty or bool(self.warnings) or any(file.warnings for file in self.files)


def examine(services: Services, bank_id: str, files: Sequence[MemoryFile], *, ask_llm: bool = False) -> Examination:
    """A verdict for each entry. A secret is masked wherever it recurs, in any of the files."""
    named = {file.name: file for file in files}
    masker = masker_for(files)
    read = {file.name: _entries(file, masker) for file in files}
    entries = [entry for held in read.values() for entry in held]
    found = {entry: _SECRET for held in read.values() for entry, is_secret in held.items() if is_secret}
    found |= _exact_repeats([entry for entry in entries if entry not in found], named)
    with services.store.read() as tx:
        now = services.clock()
        bank = tx.banks.find(bank_id) or Bank(id=bank_id, name=bank_id, created_at=now, updated_at=now)
    offers, warnings = [], []
    if services.models.backbone.get() and services.models.extractor.get():
        for profile in hermes.profiles(files).values():
            held = [entry for file in profile for entry in read[file.name]]
            found |= _judge_profile(services, bank, profile, [entry for entry in held if entry not in found])
            offers += proposals(services, bank, profile, held)
        if any(entry.lines for entry in entries):
            sound = [entry for entry in entries if found.get(entry, _SOUND).verdict == "keep" and sentences(entry)]
            found |= judge_markdown(services, bank, sound, named)
    else:
        warnings.append(_UNREAD)
    if ask_llm and (problem := _add_second_opinion(services, bank, found)):
        warnings.append(f"There is no full second opinion: {problem}.")
    return Examination([_file_report(file, list(read[file.name]), found) for file in files], offers, warnings)


def _entries(file: MemoryFile, masker: Masker) -> dict[Entry, bool]:
    """Each entry, and whether it holds a secret."""
    if file.format == "markdown":
        return read_entries(file, masker)
    texts = written_entries(file.text)
    if len(texts) > MOST_ENTRIES:
        raise TooLargeError(f"{file.name}: it may hold at most {MOST_ENTRIES:,} entries")
    return {
        Entry(file.name, index, shown, file.histories.get(index, EntryHistory())): shown != text
        for index, text in enumerate(texts)
        for shown in [masker.mask(text)]
    }


def _exact_repeats(entries: Sequence[Entry], files: Mapping[str, MemoryFile]) -> dict[Entry, Diagnosis]:
    def repeats(copy: Sentence, first: Sentence) -> bool:
        if copy.entry.lines:
            return is_statement(copy) and may_repeat(copy, first, files)
        return copy.entry.file == first.entry.file

    found = {}
    firsts: dict[str, list[Sentence]] = defaultdict(list)
    for whole in (Sentence(entry, 0, entry.text) for entry in entries if sentences(entry)):
        if first := next((each for each in firsts[whole.text] if repeats(whole, each)), None):
            found[whole.entry] = Diagnosis("redundant", "It repeats its pair word for word.", "remove", first.entry)
        else:
            firsts[whole.text].append(whole)
    return found


def _judge_profile(
    services: Services, bank: Bank, files: Sequence[MemoryFile], entries: Sequence[Entry]
) -> dict[Entry, Diagnosis]:
    """The findings for the two files of a Hermes profile. Of two duplicates, USER.md's or the longer stays."""
    ordered = sorted(
        filter(sentences, entries), key=lambda each: (not each.file.endswith(hermes.USER), -len(each.text))
    )
    found, personal = judge_notes(services, bank, ordered)
    if any(file.name.endswith(hermes.USER) and file.enabled for file in files):
        sound = (entry for entry in personal if found.get(entry, _SOUND).verdict == "keep")
        found |= {entry: _MISPLACED for entry in sound if entry.file.endswith(hermes.MEMORY)}
    return found


def _add_second_opinion(services: Services, bank: Bank, found: dict[Entry, Diagnosis]) -> str | None:
    """Where the LLM disagrees, the entry is left alone. Returns what kept it from answering, if anything."""
    cases = {
        entry: DisputedMemory(entry.text, finding.reason, finding.pair.text if finding.pair else None)
        for entry, finding in found.items()
        if finding.verdict in _OPEN_TO_DOUBT and not finding.memory
    }
    opinions = second_opinion(Caller(services, bank.key or None, "second_opinion"), cases)
    for entry, agrees in opinions.agrees.items():
        reason = f"{found[entry].reason} The LLM {'agrees' if agrees else 'disagrees'}."
        found[entry] = replace(found[entry], reason=reason, action=found[entry].action if agrees else "keep")
    return opinions.problem


def _file_report(file: MemoryFile, entries: Sequence[Entry], found: Mapping[Entry, Diagnosis]) -> FileReport:
    if file.format == "markdown":
        used, warnings, inside = len(file.text) if file.used is None else file.used, list(file.warnings), {}
    else:
        used, warnings = hermes.used(file.text), list(hermes.warnings(file))
        holders = hermes.holders(written_entries(file.text))
        inside = {entry: at for entry, at in zip(entries, holders, strict=True) if sentences(entry)}
    examined = [Examined(entry, found.get(entry, _SOUND), inside.get(entry)) for entry in entries]
    return FileReport(file, used, warnings, examined)
