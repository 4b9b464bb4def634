"""The recall tester, and saved checks."""

from datetime import timedelta
from typing import get_args

from starlette.responses import Response

from memsift.curate import checks
from memsift.domain.tags import tag_filter
from memsift.recall.explaining import explain
from memsift.recall.query import Budget, Query
from memsift.recall.recall import recall
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit


@page(f"{BANK}/recall")
def try_recall(visit: Visit) -> Response:
    saved = checks.list_checks(visit.services, visit.bank_id)
    if not visit.text("q"):
        return visit.show("recall", recalled=None, checks=saved)
    day = visit.time("as_of", visit.zone(visit.bank))
    query = Query(
        text=visit.text("q"),
        as_of=day and day + timedelta(days=1, microseconds=-1),
        budget=visit.choice("budget", get_args(Budget), "mid"),
        tags=tag_filter(_tags(visit), "any"),
        owner=visit.text("owner") or None,
    )
    recalled = recall(visit.services, visit.bank_id, query)
    verdicts = explain(visit.services, query, recalled, visit.text("memory"))
    return visit.show("recall", recalled=recalled, verdicts=verdicts, checks=saved)


@action(f"{BANK}/checks", "write")
def save_check(visit: Visit) -> Response:
    query, text, owner = visit.required("q"), visit.required("text"), visit.text("owner") or None
    must = visit.choice("expect", ("always", "never")) == "always"
    checks.save(visit.services, visit.bank_id, query, text, must=must, tags=_tags(visit), owner=owner)
    return visit.go(visit.back)


@action(f"{BANK}/checks/run", "write")
def run_checks(visit: Visit) -> Response:
    checks.run_all(visit.services, visit.bank_id)
    return visit.go(visit.back)


@action(f"{BANK}/checks/delete", "write")
def delete_check(visit: Visit) -> Response:
    checks.delete(visit.services, visit.bank_id, visit.required("check"))
    return visit.go(visit.back)


def _tags(visit: Visit) -> list[str]:
    return [tag.strip() for tag in visit.text("tags").replace("，", ",").split(",") if tag.strip()]
