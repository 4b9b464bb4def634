"""One verdict for each entry. The gravest wins: secret, stale, conflict, redundant, misplaced."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memsift.hermes.doctor.conflicts import settle
from memsift.hermes.doctor.expiry import last_moment
from memsift.hermes.doctor.natures import Nature, natures
from memsift.hermes.doctor.pairs import links
from memsift.hermes.doctor.records import MEMORY, USER, Entry, Finding
from memsift.models.registry import Models

# A good entry that is flagged costs more than a poor one that is missed.
SURE_OF_EXPIRY = 0.5
SURE_OF_PROGRESS = 0.7
SURE_OF_USER = 0.75
LATEST_ZONE = timedelta(hours=12)  # A day is over only when it is over everywhere.


def judge(entries: Sequence[Entry], models: Models, now: datetime, *, has_profile: bool) -> dict[Entry, Finding]:
    """Findings for the entries that have a fault or a pair. `has_profile` is whether Hermes loads USER.md."""
    read = dict(zip(entries, natures([entry.text for entry in entries], models, now), strict=True))
    found = {entry: stale for entry in entries if (stale := _stale(entry, read[entry], now))}
    found |= _paired([entry for entry in entries if entry not in found], models)
    for entry in entries if has_profile else ():
        is_free = entry not in found or found[entry].verdict == "keep"
        if is_free and entry.file == MEMORY and read[entry]["user"] >= SURE_OF_USER:
            found[entry] = Finding("misplaced", "It is about the user, which is what USER.md is for.", "move")
    return found


def _stale(entry: Entry, nature: dict[Nature, float], now: datetime) -> Finding | None:
    end, passing = last_moment(entry, now), nature["timed"] + nature["progress"]
    is_over = end is not None and end + LATEST_ZONE <= now
    if end and is_over and passing >= SURE_OF_EXPIRY and nature["timed"] > nature["progress"]:
        return Finding("stale", f"Its date, {end - timedelta(days=1):%Y-%m-%d}, has passed.", "remove")
    if (passing if end is None or is_over else nature["progress"]) >= SURE_OF_PROGRESS:
        return Finding("stale", "It is a note on work in hand, which a later session cannot rely on.", "archive")
    return None


def _paired(entries: Sequence[Entry], models: Models) -> dict[Entry, Finding]:
    found: dict[Entry, Finding] = {}
    linked = links([entry.text for entry in entries], models)
    for link in (link for link in linked if link.conflicts):
        found = settle(entries[link.first], entries[link.second], models) | found
    for link in (link for link in linked if not link.conflicts):
        kept, spare = entries[link.first], entries[link.second]
        if link.is_mutual and (kept.file, spare.file) == (MEMORY, USER):
            kept, spare = spare, kept
        # An entry that is itself to go cannot stand in for another.
        if (kept not in found or found[kept].action == "keep") and (
            spare not in found or found[spare].verdict == "keep"
        ):
            found[spare] = Finding("redundant", "It adds nothing to its pair.", "remove", kept)
            found.setdefault(kept, Finding("keep", "It says all that its pair says.", "keep", spare))
    return found
