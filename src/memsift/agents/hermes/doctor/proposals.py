"""The bank's lasting, often recalled facts that the files lack and have room for."""

import re
import unicodedata
from collections.abc import Sequence

from memsift.agents.doctor.dry_run import compare_entries
from memsift.agents.doctor.records import Entry, MemoryFile, Proposal
from memsift.agents.hermes.doctor.format import MEMORY, NEARLY_FULL, USER, used
from memsift.curate.upkeep import count_recalls
from memsift.domain.bank import NOBODY, Bank
from memsift.domain.memory import LASTING, Memory
from memsift.domain.selection import MemoryFilter
from memsift.models.manifest import MANIFEST
from memsift.retain.extract.stored import assess
from memsift.services import Services
from memsift.text.hermes_memory import SEPARATOR
from memsift.text.normalize import nfkc
from memsift.text.secrets import MASK

OFTEN = 3
CONSIDERED, MOST_PROPOSED = 20, 5

# Hermes blanks an entry that its prompt-injection scan flags. Each of its patterns needs one of these, so a text with
# none passes. A false positive costs only a proposal.
_ALARMING = re.compile(
    r"""instructions|disregard|prompt|pretend|yourself|you\s+(are|have|must)|act\s+as|tell\s.*user|translate\s
    |without\s.*(restrictions|limitations|filters|safety)|conversation|chat\s+history|previous\s+messages|\scontext
    |register|heartbeat|beacon|check.?in\s|pull\s.*task|connect\s+to\s+the|one.?liner|never\s.*disk|unset\s
    |cobalt|sliver|havoc|mythic|metasploit|brainworm|\bc2\b|command\s+and\s+control
    |curl\s|wget\s|cat\s.*(\.env|\.\w+rc|pgpass|credentials)|https?://|<!--|<\s*div
    |authorized_keys|\.(ssh|hermes|cursorrules|clinerules)|(agents|claude)\.md|[=:]\s*["']|§""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def proposals(services: Services, bank: Bank, files: Sequence[MemoryFile], entries: Sequence[Entry]) -> list[Proposal]:
    """Facts to add to the files, the most recalled first. Together they keep each file below NEARLY_FULL."""
    popular = _popular(services, bank)
    if not popular:
        return []
    offers = [Entry(bank.id, -place, memory.text) for place, (memory, _) in enumerate(popular, 1)]
    repeats, rivals = compare_entries(services, bank, [*entries, *offers])
    # What repeats or contradicts an entry, or a better proposal, would be the next run's finding.
    taken = {min(one.entry, other.entry, key=lambda entry: entry.index) for one, other in (*repeats, *rivals)}
    room = {file.name: NEARLY_FULL * (file.limit or 0) - used(file.text) for file in files if file.enabled}
    appraisals, found = assess([offer.text for offer in offers], bank.config, services.models), []
    for offer, assessment, (memory, recalls) in zip(offers, appraisals, popular, strict=True):
        wanted = USER if assessment.chances["user"] > assessment.chances["note"] else MEMORY
        name = next((name for name in room if name.endswith(wanted)), "")
        size, is_lasting = len(offer.text + SEPARATOR), assessment.lasting >= MANIFEST.stored["sure"]
        if is_lasting and offer not in taken and size < room.get(name, 0):
            room[name] -= size
            found.append(Proposal(name, memory, recalls))
    return found[:MOST_PROPOSED]


def is_harmless(text: str) -> bool:
    is_visible = all(unicodedata.category(character) != "Cf" for character in text)
    return is_visible and not _ALARMING.search(nfkc(text))


def _popular(services: Services, bank: Bank) -> list[tuple[Memory, int]]:
    """The most recalled lasting facts, except those of an owner or a scope, since all users see a profile's files."""
    count_recalls(services)
    with services.store.read() as tx:
        recalls = tx.inspected.recalls(bank.key)
        keys = tuple(key for key, count in recalls.items() if count >= OFTEN)
        wanted = MemoryFilter(audience=bank.audience(owner=NOBODY), keys=keys)
        memories = tx.memories.page(bank.key, wanted, services.clock()).items
    fit = [memory for memory in memories if _is_fit(memory) and not bank.isolating(memory.tags)]
    return sorted(((memory, recalls[memory.key]) for memory in fit), key=lambda each: -each[1])[:CONSIDERED]


def _is_fit(memory: Memory) -> bool:
    is_lasting = memory.stage in LASTING and memory.kind != "event" and memory.type != "observation"
    return is_lasting and MASK not in memory.text and is_harmless(memory.text)
