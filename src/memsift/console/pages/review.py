"""The review queue, one question at a time, and the cleaning's plan."""

from typing import get_args

from starlette.responses import Response

from memsift.audit import clean, review
from memsift.console.progress import watched
from memsift.console.routing import BANK, action, page
from memsift.console.visit import Visit

AHEAD = 10
ROWS = 2000
"""Of each sort of change."""


@page(f"{BANK}/review")
def show_question(visit: Visit) -> Response:
    """`skip` is how many questions the person has passed over."""
    with visit.reading() as (tx, bank):
        cases = review.upcoming(tx, bank, visit.now, visit.number("skip") + AHEAD + 1)
    skip = visit.number("skip") if visit.number("skip") < len(cases) else 0
    return visit.show(
        "review", cases=cases[skip:][:AHEAD], skip=skip, has_more=len(cases) > skip + AHEAD, forms=review.FORMS
    )


@action(f"{BANK}/review", "write")
def answer_question(visit: Visit) -> Response:
    answer = visit.choice("answer", get_args(review.Answer))
    done = review.answer(visit.services, visit.bank_id, visit.required("item"), answer, visit.actor)
    return visit.go(visit.back, done)


@page(f"{BANK}/clean")
def offer_cleaning(visit: Visit) -> Response:
    return visit.show("clean", cleaning=None)


@action(f"{BANK}/clean/plan", "write")
def make_plan(visit: Visit) -> Response:
    cleaning = watched(visit, clean.preview(visit.services, visit.bank_id, fold_tags=True, shown=ROWS))
    return visit.show("clean", cleaning=cleaning)


@action(f"{BANK}/clean", "write")
def apply_plan(visit: Visit) -> Response:
    spared = {*visit.fields.getlist("shown")} - {*visit.fields.getlist("ticked")}
    token = visit.required("confirm")
    work = clean.apply(visit.services, visit.bank_id, token, visit.actor, fold_tags=True, shown=0, spared=spared)
    cleaning = watched(visit, work)
    said = "masked_but_for_backups" if cleaning.backups_with_secrets else None if cleaning.action_id else "applied"
    return visit.go(visit.url(done=cleaning.action_id, said=said))
