"""One verdict for each entry of any agent's files. The order of precedence is stale, conflict, redundant."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from memsift.agents.hermes.doctor.conflicts import against_bank, against_entry
from memsift.agents.hermes.doctor.dry_run import Pairs, compare_entries, objections
from memsift.agents.hermes.doctor.records import Diagnosis, Entry, Past
from memsift.agents.hermes.doctor.sentences import narrowed, says_more, sentences
from memsift.domain.bank import Bank
from memsift.models.manifest import MANIFEST
from memsift.retain.extract.stored import Assessment, assess
from memsift.services import Services
from memsift.text.dates import last_moment
from memsift.text.details import has_details_beyond

LATEST_ZONE = timedelta(hours=12)  # A date counts as past only when it is past in every time zone.
BEFORE_SIGHTING = timedelta(days=240)  # An entry may be this much older than when it was first seen.
_REPEATS = Diagnosis("redundant", "It adds nothing to its pair.", "remove")
_NEARLY_REPEATS = Diagnosis("redundant", "Its pair says the same, but for a detail.", "edit")


def judge(services: Services, bank: Bank, entries: Sequence[Entry]) -> tuple[dict[Entry, Diagnosis], list[Entry]]:
    """The findings, and the entries that are about the user. Of two that say the same, the earlier stays."""
    models = services.models
    read = dict(zip(entries, assess([entry.text for entry in entries], bank.config, models), strict=True))
    found = {entry: stale for entry in entries if (stale := _stale(services, bank, entry, read[entry]))}
    staying = [entry for entry in entries if entry not in found or found[entry].action == "edit"]
    repeats, rivals = compare_entries(services, bank, staying)
    disputes = [(each.sentence, against_bank(each, models)) for each in objections(services, bank, staying)]
    disputes += [(one, against_entry(one, other, models)) for pair in rivals for one, other in (pair, pair[::-1])]
    # Of several findings for one entry, the one with the strongest action wins.
    for sentence, finding in sorted(disputes, key=lambda each: (each[1].action == "keep", each[1].action == "choose")):
        found.setdefault(sentence.entry, finding)
    _add_repeats(found, staying, repeats)
    return found, [entry for entry in entries if read[entry].chances["user"] >= MANIFEST.stored["user"]]


def _stale(services: Services, bank: Bank, entry: Entry, whole: Assessment) -> Diagnosis | None:
    said, now = sentences(entry), services.clock()
    end = _last_moment(entry.text, entry.past, now)
    is_over = end is None or end + LATEST_ZONE <= now
    parts = assess([each.text for each in said], bank.config, services.models) if end and is_over else []
    for sentence, part in zip(said, parts, strict=False):
        last = _last_moment(sentence.text, entry.past, now)
        if last and part.chances["timed"] >= MANIFEST.stored["noise"]:
            finding = Diagnosis("stale", f"Its date, {last - timedelta(days=1):%Y-%m-%d}, has passed.", "remove")
            lasts = any(each.lasting >= MANIFEST.stored["lasting"] for each in parts)
            return narrowed(finding, sentence) if lasts or has_details_beyond(entry.text, sentence.text) else finding
    if whole.chances["progress"] + is_over * whole.chances["timed"] >= MANIFEST.stored["noise"]:
        return Diagnosis("stale", "It is a note on work in hand, which a later session cannot rely on.", "archive")
    return None


def _last_moment(text: str, past: Past, now: datetime) -> datetime | None:
    if past.written_at:
        return last_moment(text, past.written_at)
    return last_moment(text, past.seen_at or now, BEFORE_SIGHTING)


def _add_repeats(found: dict[Entry, Diagnosis], entries: Sequence[Entry], repeats: Pairs) -> None:
    """Add findings for redundant entries: those whose every sentence is in one other entry that stays unchanged."""
    holders = defaultdict(set)
    for copy, keeper in repeats:
        holders[copy].add(keeper.entry)
    held = [
        (entry, kept)
        for entry in reversed(entries)
        for kept in sorted(set.intersection(*(holders[each] for each in sentences(entry))), key=entries.index)
    ]
    for entry, kept in sorted(held, key=lambda pair: says_more(pair[0].text, pair[1].text)):
        if entry not in found and (kept not in found or found[kept].action == "keep"):
            finding = _NEARLY_REPEATS if says_more(entry.text, kept.text) else _REPEATS
            found[entry] = replace(finding, pair=kept)
            found.setdefault(kept, Diagnosis("keep", "It says what its pair says.", "keep", entry))
