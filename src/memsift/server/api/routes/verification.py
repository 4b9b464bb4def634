"""Verifying an action, and saved checks."""

from typing import Annotated, Literal

from pydantic import Field

from memsift import __version__
from memsift.curate import checks, verify
from memsift.domain.history import Check
from memsift.domain.json import Json
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Name, Tags, Words
from memsift.server.api.routes.operations import operation
from memsift.server.api.routes.service import HINDSIGHT_API_LEVEL
from memsift.server.api.shapes import iso

routes = router(tag="Verification")

Several = Annotated[list[Words], Field(max_length=20)]


class VerifyRequest(Body):
    action_id: str | None = Field(None, description="By default the last correction or erasure.")
    queries: Several = Field([], description="The real query, and any rewordings of it.")
    gone: Several = Field([], description="Words that nothing may hold any more.")
    present: Several = Field([], description="Words that the queries must recall.")
    neighbours: Several = Field([], description="The ids of facts that must still be recalled.")


class CheckRequest(Body):
    query: Words
    text: Words
    expect: Literal["always", "never"]
    tags: Tags = Field([])
    owner: Name | None = None


@routes.post("/verify")
def verify_action(bank_id: str, body: VerifyRequest, services: App) -> Json:
    done = verify.verify(services, bank_id, verify.VerifyOptions(**body.model_dump()))
    return {
        "passed": done.passed,
        "steps": [{"name": step.name, "passed": not step.failures, "failures": step.failures} for step in done.steps],
        "bank_id": bank_id,
        "verified_at": iso(done.at),
        "versions": {"memsift": __version__, "api": HINDSIGHT_API_LEVEL, "encoder": services.settings.encoder},
        "action": done.action and {"id": done.action.id, "name": done.action.name, "at": iso(done.action.at)},
        "changes": done.changes,
        "queries": done.queries,
        "operations": list(map(operation, done.operations)),
    }


@routes.post("/checks", status_code=201)
def save_check(bank_id: str, body: CheckRequest, services: App) -> Json:
    """Save a check, and run it once."""
    must = body.expect == "always"
    return _check(checks.save(services, bank_id, body.query, body.text, must=must, tags=body.tags, owner=body.owner))


@routes.get("/checks")
def list_checks(bank_id: str, services: App) -> Json:
    return {"items": list(map(_check, checks.list_checks(services, bank_id)))}


@routes.post("/checks/run")
def run_checks(bank_id: str, services: App) -> Json:
    ran = checks.run_all(services, bank_id)
    return {"passed": all(check.passed for check in ran), "items": list(map(_check, ran))}


@routes.delete("/checks/{check_id}")
def delete_check(bank_id: str, check_id: str, services: App) -> Json:
    checks.delete(services, bank_id, check_id)
    return {"success": True}


def _check(check: Check) -> Json:
    return {
        "id": check.id,
        "query": check.query,
        "text": check.text,
        "expect": "always" if check.must else "never",
        "tags": check.tags,
        "owner": check.owner,
        "passed": check.passed,
        "ran_at": iso(check.ran_at),
    }
