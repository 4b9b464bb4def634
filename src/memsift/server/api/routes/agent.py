"""Routes for agents: standing preferences, briefings and the check of their notes."""

from typing import Annotated

from pydantic import Field

from memsift.curate.notes import outdated_notes
from memsift.domain.bank import Bank
from memsift.domain.json import Json
from memsift.domain.memory import Memory
from memsift.domain.projects import seen_from
from memsift.recall.briefing import brief, version_of
from memsift.recall.profile import profile
from memsift.recall.query import Query
from memsift.recall.reflect import day_of
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Name, OwnerParameter, Project, ProjectParameter, Prose, Time

routes = router(tag="Agent")

MOST_KNOWN = MOST_NOTES = 2000


class BriefingRequest(Body):
    message: str
    previous: str = Field("", description="The user's message before this one, which a follow-up is read with.")
    document_id: Prose | None = Field(None, description="The conversation, to find `previous` in.")
    owner: Name | None = None
    project: Project = ""
    known: dict[Name, Name | None] = Field(
        {},
        max_length=MOST_KNOWN,
        description="The `version` of each memory given so far, by id. With null, it may be given again.",
    )


class NotesRequest(Body):
    notes: list[Annotated[str, Field(max_length=100_000)]] = Field(max_length=MOST_NOTES)
    owner: Name | None = None
    since: Time = Field(description="When the notes were read, or the `as_of` of the last check.")


@routes.get("/agent/preferences")
def standing_preferences(
    bank_id: str, services: App, owner: OwnerParameter = None, project: ProjectParameter = None
) -> Json:
    """Get the few lasting preferences and rules that belong in a system prompt."""
    bank, standing = profile(services, bank_id, owner, project or "")
    return {"memories": [_record(bank, memory) for memory in standing]}


@routes.post("/agent/briefing")
def briefing(bank_id: str, body: BriefingRequest, services: App) -> Json:
    """Get the memories and open conflicts relevant to a message, and the known memories that no longer hold."""
    query = Query(text=body.message, previous=body.previous, owner=body.owner, tags=seen_from(body.project))
    found = brief(services, bank_id, query, body.known, body.document_id)
    bank = found.bank
    return {
        "memories": [_record(bank, memory) for memory in found.memories],
        "conflicts": [{"newer": _record(bank, new), "older": _record(bank, old)} for new, old in found.conflicts],
        "lapsed": [
            {
                "id": lapse.id,
                "why": lapse.why,
                "text": lapse.was and lapse.was.text,
                "instead": lapse.instead and _record(bank, lapse.instead),
            }
            for lapse in found.lapses
        ],
    }


@routes.post("/agent/check-notes")
def check_notes(bank_id: str, body: NotesRequest, services: App) -> Json:
    """Find the agent's notes that the user has contradicted or ruled wrong since a time. They are not stored."""
    outcome = outdated_notes(services, bank_id, body.notes, body.owner, body.since)
    return {
        "lapsed": [
            {
                "index": each.index,
                "sentence": each.sentence,
                "instead": _record(outcome.bank, each.by) if each.by.state == "valid" else None,
            }
            for each in outcome.overtaken
        ],
        "as_of": shapes.iso(outcome.until),
    }


def _record(bank: Bank, memory: Memory) -> Json:
    named = {name: getattr(memory, name) for name in ("id", "text", "origin")}
    return named | {"date": day_of(bank, memory), "version": version_of(memory)}
