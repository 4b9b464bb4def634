"""Keeping memories consistent with their evidence."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from memsift.domain.config import BankConfig
from memsift.domain.memory import Evidence, Memory
from memsift.domain.projects import project_of, with_project
from memsift.domain.source import Part, Passage
from memsift.retain.journal import Journal
from memsift.text.dates import find_dates
from memsift.text.entities import find_entities


def from_source(passage: Passage, part: Part) -> dict[str, Any]:
    """The fields that a memory takes from its first source."""
    return {
        "passage": passage.key,
        "document_id": passage.document_id,
        "position": passage.position,
        "speaker": passage.speaker,
        "context": part.context,
        "metadata": part.metadata,
        "owner": part.owner,
    }


def from_text(
    text: str, said_at: datetime | None, utc_offset: int, named: Iterable[str], config: BankConfig
) -> dict[str, Any]:
    """The fields that are read out of a memory's own words."""
    entities = [*named, *(find_entities(text) if config.entities_allow_free_form else [])]
    dates = find_dates(text, said_at.astimezone(timezone(timedelta(minutes=utc_offset)))) if said_at else []
    start, end = (dates[0].start, dates[0].end - timedelta(seconds=1)) if dates else (None, None)
    if dates and said_at and dates[0].yearless and (said_at - dates[0].end).days > 182:
        # "On 5 March", said in February, is more likely ahead than eleven months ago.
        start, end = dates[0].in_year(dates[0].start.year + 1) or (start, end)
    return {"text": text, "entities": list(dict.fromkeys(entities)), "occurred_start": start, "occurred_end": end}


def drop_passages(journal: Journal, passages: Sequence[Passage]) -> None:
    """Delete passages, and the memories that only they support."""
    tx = journal.tx
    keys = [passage.key for passage in passages]
    withdraw(journal, list(dict.fromkeys([*tx.evidence.in_passages(keys), *tx.evidence.citing(keys)])))
    episodes = tx.episodes.by_key({passage.episode for passage in passages})
    for passage in passages:
        if (episode := episodes.get(passage.episode or 0)) and episode.problem in passage.text:
            journal.drop_episode(episode.key)
    tx.passages.delete(passage.key for passage in passages)


def withdraw(journal: Journal, links: Sequence[Evidence]) -> None:
    """Delete evidence, and any memory that is left with none."""
    journal.episodes.update(link.episode for link in links if link.episode)
    journal.tx.evidence.delete(link.key for link in links)
    follow_evidence(journal, {link.memory for link in links}, lost=links)


def follow_evidence(journal: Journal, memory_keys: Iterable[int], lost: Sequence[Evidence] = ()) -> None:
    """Bring memories up to date with sources that were changed or `lost`."""
    tx, keys = journal.tx, sorted(memory_keys)
    remaining, lost_texts = defaultdict(list), defaultdict(set)
    for link in tx.evidence.of_memories(keys):
        remaining[link.memory].append(link)
    for link in lost:
        lost_texts[link.memory].add(link.text)
    passages = tx.passages.by_key(link.passage for links in remaining.values() for link in links)
    parts = tx.parts.by_key(passage.part for passage in passages.values())
    for key in keys:
        sources = [(link, passages[link.passage]) for link in remaining[key]]
        current = [(link, passage, parts[passage.part]) for link, passage in sources if passage.part]
        if not sources:
            journal.remove(key)
        elif current and (memory := tx.memories.get(key)):
            _follow(journal, memory, current, lost_texts[key])


def _follow(journal: Journal, memory: Memory, sources: list[tuple[Evidence, Passage, Part]], lost: set[str]) -> None:
    first, passage, part = sources[0]
    values = from_source(passage, part)
    values["tags"] = list(dict.fromkeys(tag for _, _, each in sources for tag in each.tags))
    if project_of(values["tags"]) or project_of(memory.tags):  # It may be personal, or have been moved.
        values["tags"] = with_project(values["tags"], project_of(memory.tags))
    if memory.passage == passage.key:  # A label that the LLM gave it is both an entity and a tag.
        values["tags"] += [
            tag
            for tag in memory.tags
            if tag in memory.entities and ":" in tag and tag not in (*values["tags"], *part.entities)
        ]
    if memory.passage == passage.key and memory.edited_at:
        del values["context"]
    is_rewritten = memory.edited_at and memory.text not in lost
    if lost and not is_rewritten and memory.text not in {link.text for link, _, _ in sources}:
        values |= from_text(first.text, first.said_at, passage.utc_offset, part.entities, journal.bank.config)
    if lost and not memory.edited_at:
        said_at = max(filter(None, (link.said_at for link, _, _ in sources)), default=None)
        if said_at and said_at != memory.said_at:
            values |= {"said_at": said_at, "expires_at": journal.expiry(memory, said_at)}
    journal.follow_source(memory, "its source changed", **values)
