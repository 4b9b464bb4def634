"""One verdict for each entry of any agent's files. The order of precedence is stale, conflict, redundant."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from memsift.agents.doctor.dry_run import Objection, Pairs, compare_entries, compare_pairs, objections
from memsift.agents.doctor.pairing import is_statement, likely_pairs, may_conflict, may_conflict_with_memory, may_repeat
from memsift.agents.doctor.records import Action, Diagnosis, Entry, EntryHistory, MemoryFile
from memsift.agents.doctor.sentences import Sentence, narrowed, says_more, sentences
from memsift.domain.bank import Bank
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract.labels import WORTH_KEEPING
from memsift.retain.extract.stored import Assessment, assess
from memsift.services import Services
from memsift.text.dates import last_moment
from memsift.text.details import has_details_beyond
from memsift.text.markdown import plain
from memsift.text.sentences import sentence_spans
from memsift.text.words import search_terms

LATEST_ZONE = timedelta(hours=12)  # A date counts as past only when it is past in every time zone.
BEFORE_SIGHTING = timedelta(days=240)  # An entry may be this much older than when it was first seen.
LONGEST_HEARD_SENTENCE = 300
# Instructions read like steps of work to the model, so a Markdown entry must also say that it is temporary.
_DEADLINE = re.compile(
    r"\b(until|till|through|deadline|due|expires?|freeze|frozen|before|by|tomorrow|tonight|(this|next) week"
    r"|scheduled|is on|will)\b|[定将將][于於]|截止|之前|[日号號底]前|[到至]\s*\d|冻结|凍結|明天|今晚|[本下这這][周週]",
    re.IGNORECASE,
)
_IN_PROGRESS = re.compile(
    r"\b(currently \w+ing|right now|so far|working on(?! th(is|e) (project|repo|code))|wip|next step|halfway"
    r"|left off|in progress)\b|正在|下一步|[进進]行中|[还還][在没沒差]",
    re.IGNORECASE,
)
_REPEATS = Diagnosis("redundant", "It adds nothing to its pair.", "remove")
_NEARLY_REPEATS = Diagnosis("redundant", "Its pair says the same, but for a detail.", "edit")


def judge_notes(services: Services, bank: Bank, entries: Sequence[Entry]) -> tuple[dict[Entry, Diagnosis], list[Entry]]:
    """The findings for entries that each stand alone, and those about the user. Of two alike, the earlier stays."""
    models = services.models
    read = dict(zip(entries, assess([entry.text for entry in entries], bank.config, models), strict=True))
    found = {entry: stale for entry in entries if (stale := _stale(services, bank, entry, read[entry]))}
    staying = [entry for entry in entries if entry not in found or found[entry].action == "edit"]
    repeats, rivals = compare_entries(services, bank, staying)
    _add_conflicts(
        found, rivals, objections(services, bank, [s for entry in staying for s in sentences(entry)]), models
    )
    _add_repeats(found, staying, repeats)
    return found, [entry for entry in entries if read[entry].chances["user"] >= MANIFEST.stored["user"]]


def judge_markdown(
    services: Services, bank: Bank, entries: Sequence[Entry], files: Mapping[str, MemoryFile]
) -> dict[Entry, Diagnosis]:
    """The findings for the entries of Markdown files. Those of other files are given only to be compared with."""
    cued = [each for each in entries if each.lines and (_DEADLINE.search(each.text) or _IN_PROGRESS.search(each.text))]
    found = {}
    for entry, whole in zip(
        cued, assess([plain(each.text) for each in cued], bank.config, services.models), strict=True
    ):
        stale = _stale(services, bank, entry, whole)
        if stale and stale.action != "archive":
            found[entry] = stale
        elif stale and _IN_PROGRESS.search(entry.text):
            found[entry] = replace(stale, action="remove")  # Nothing of these files goes into the bank.
    staying = [entry for entry in entries if entry not in found or found[entry].action == "edit"]
    said = [sentence for entry in staying for sentence in sentences(entry) if is_statement(sentence)]
    repeats, rivals = compare_pairs(services, bank, likely_pairs(said, files, services.models))
    against = [
        objection
        for project in dict.fromkeys(file.project for file in files.values())
        for ours in [[each for each in said if each.entry.lines and files[each.entry.file].project == project]]
        for objection in objections(services, bank, ours, project, may_conflict_with_memory)
    ]
    _add_conflicts(found, [pair for pair in rivals if may_conflict(*pair)], against, services.models)
    _add_repeats(found, staying, [pair for pair in repeats if may_repeat(*pair, files)])
    # Removing an item would leave those under it with another parent.
    parents = [entry for entry, finding in found.items() if entry.has_children and finding.action != "keep"]
    return found | {entry: replace(found[entry], action="edit") for entry in parents}


def _add_conflicts(found: dict[Entry, Diagnosis], rivals: Pairs, against: Iterable[Objection], models: Models) -> None:
    disputes = [(each.sentence, _against_bank(each, models)) for each in against]
    disputes += [(one, _against_entry(one, other, models)) for pair in rivals for one, other in (pair, pair[::-1])]
    # Of several findings for one entry, the one with the strongest action wins.
    for sentence, finding in sorted(disputes, key=lambda each: (each[1].action == "keep", each[1].action == "choose")):
        found.setdefault(sentence.entry, finding)


def _stale(services: Services, bank: Bank, entry: Entry, whole: Assessment) -> Diagnosis | None:
    said, now = sentences(entry), services.clock()
    end = _last_moment(entry.text, entry.history, now)
    is_over = end is None or end + LATEST_ZONE <= now
    parts = assess([each.text for each in said], bank.config, services.models) if end and is_over else []
    for sentence, part in zip(said, parts, strict=False):
        last = _last_moment(sentence.text, entry.history, now)
        if last and part.chances["timed"] >= MANIFEST.stored["noise"]:
            finding = Diagnosis("stale", f"Its date, {last - timedelta(days=1):%Y-%m-%d}, has passed.", "remove")
            lasts = any(each.lasting >= MANIFEST.stored["lasting"] for each in parts)
            return narrowed(finding, sentence) if lasts or has_details_beyond(entry.text, sentence.text) else finding
    if whole.chances["progress"] + is_over * whole.chances["timed"] >= MANIFEST.stored["noise"]:
        return Diagnosis("stale", "It is a note on work in hand, which a later session cannot rely on.", "archive")
    return None


def _last_moment(text: str, history: EntryHistory, now: datetime) -> datetime | None:
    if history.written_at:
        return last_moment(text, history.written_at)
    return last_moment(text, history.seen_at or now, BEFORE_SIGHTING)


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


def _against_entry(ours: Sentence, theirs: Sentence, models: Models) -> Diagnosis:
    we_said, they_said = _last_said(ours, theirs.text, models), _last_said(theirs, ours.text, models)
    action, why = _settled(we_said, they_said, "The pair")
    if not (we_said or they_said) and ours.entry.history.writings and theirs.entry.history.writings:
        action, why = "remove", "The agent wrote both without the user having said either."
    finding = Diagnosis("conflict", f"It cannot be true together with its pair. {why}", action, theirs.entry)
    return narrowed(finding, ours, theirs.text)


def _against_bank(objection: Objection, models: Models) -> Diagnosis:
    ours, memory = objection.sentence, objection.memory
    if objection.ruling or memory is None:
        finding = Diagnosis("stale", "A person has ruled it wrong.", "remove", memory=memory)
        return narrowed(finding, ours, objection.ruling.text if objection.ruling else None)
    we_said, since = _last_said(ours, memory.text, models), ours.entry.history.written_at or ours.entry.history.seen_at
    if objection.is_replaced and not (we_said and we_said > memory.last_said):
        finding = Diagnosis("stale", "The bank has since replaced it.", "remove", memory=memory)
    else:
        # The user may have written an entry by hand, so one of unknown age is not overruled.
        counts = memory.origin == "user" and since and (ours.entry.history.writings or since < memory.last_said)
        action, why = _settled(we_said, memory.last_said if counts else None, "The memory")
        finding = Diagnosis("conflict", f"A memory of the bank contradicts it. {why}", action, memory=memory)
    return narrowed(finding, ours, memory.text)


def _settled(we_said: datetime | None, they_said: datetime | None, rival: str) -> tuple[Action, str]:
    """The user's latest explicit statement wins, and never a guess of the agent's."""
    if we_said and (they_said is None or we_said > they_said):
        return "keep", f"This is the user's latest word, from {we_said:%Y-%m-%d}."
    if they_said and (we_said is None or they_said > we_said):
        return "remove", f"{rival} is the user's latest word, from {they_said:%Y-%m-%d}."
    return "choose", "No record shows which the user said last."


def _last_said(ours: Sentence, rival: str, models: Models) -> datetime | None:
    """When the agent last wrote the sentence just after the user asserted it. Requests and questions do not count."""
    if not ours.entry.history.writings:
        return None
    own_terms = set(search_terms(ours.text)) - set(search_terms(rival))
    encoder, tagger, needed = models.backbone.require(), models.extractor.require(), MANIFEST.stored
    [meaning] = encoder.encode([ours.text])
    for writing in sorted(ours.entry.history.writings, key=lambda writing: writing.at, reverse=True):
        heard = [
            text[start:end] for text in writing.heard for start, end in sentence_spans(text, LONGEST_HEARD_SENTENCE)
        ]
        near = [
            text
            for text, vector in zip(heard, encoder.encode(heard), strict=True)
            if vector @ meaning >= needed["echo" if own_terms.isdisjoint(search_terms(text)) else "echo_with_words"]
        ]
        if any(each.share(WORTH_KEEPING) >= MANIFEST.keep["user"] for each in tagger.classify(near, "user")):
            return writing.at
    return None
