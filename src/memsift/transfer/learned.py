"""Choosing which of an import's memories to show at its end."""

from collections.abc import Iterable

from memsift.domain.json import Json
from memsift.domain.memory import LASTING
from memsift.domain.projects import project_of
from memsift.models.rules import generality
from memsift.recall.profile import GENERAL
from memsift.text.normalize import wording

MOST_SHOWN = 40


def most_worth_knowing(memories: Iterable[Json]) -> list[Json]:
    """Of rows of the memory list: the user's standing rules, then their lasting facts, then the rest."""
    worthy = (each for each in memories if each["type"] != "observation" and each["stage"] not in (None, "process"))
    distinct: dict[str, Json] = {}
    for memory in sorted(worthy, key=_worth, reverse=True):
        distinct.setdefault(wording(memory["text"]), memory)
    return [
        {name: memory[name] for name in ("id", "text", "kind", "document_id")}
        # The document is the first that said it, so the time is too.
        | {"said_at": memory["mentioned_at"] and memory["true_from"], "project": project_of(memory["tags"])}
        for memory in list(distinct.values())[:MOST_SHOWN]
    ]


def _worth(memory: Json) -> tuple[bool, bool, bool, int, float, str]:
    """What was said comes before what is in a file, which the agent has read already."""
    is_lasting = memory["origin"] == "user" and memory["stage"] in LASTING
    general = generality(memory["text"]).general if memory["kind"] == "preference" else 0
    was_said = any(tag.startswith("session:") for tag in memory["tags"])
    is_rule = is_lasting and general >= GENERAL
    return is_lasting, was_said, is_rule, memory["proof_count"], general, memory["mentioned_at"] or ""
