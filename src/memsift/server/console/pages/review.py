"""The review queue, one question at a time, and the cleaning's plan."""

from typing import get_args

from starlette.responses import Response

from memsift.curate import feedback
from memsift.curate.audit import clean, review
from memsift.domain.selection import Paging
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

ROWS = 2000
"""The most rows shown for each kind of change."""


@page(f"{BANK}/review")
def show_question(visit: Visit) -> Response:
    """Show the next question. `answered` and `skip` count those answered and skipped so far."""
    answered, skip = visit.number("answered"), visit.number("skip")
    room = max(review.MOST_QUESTIONS - answered, 0)
    cases = review.list_cases(visit.services, visit.bank_id, room + 1)
    skip = skip if skip < len(cases[:room]) else 0
    sitting = {"cases": cases[skip:room], "answered": answered, "skip": skip, "has_more": len(cases) > room}
    learned = feedback.learned(visit.services, visit.bank_id, Paging(0))
    return visit.show("review", forms=review.QUESTION_TYPES, learned=learned, **sitting)


@action(f"{BANK}/learned", "write")
def drop_example(visit: Visit) -> Response:
    return visit.go(visit.back, feedback.unlearn(visit.services, visit.bank_id, visit.required("memory"), visit.actor))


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
    options = clean.Options(reconsider="reconsider" in visit.fields, examples=ROWS)
    cleaning = visit.run(clean.preview(visit.services, visit.bank_id, options))
    return visit.show("clean", cleaning=cleaning, reconsider=options.reconsider)


@action(f"{BANK}/clean", "write")
def apply_plan(visit: Visit) -> Response:
    spared = {*visit.fields.getlist("shown")} - {*visit.fields.getlist("ticked")}
    options = clean.Options(reconsider="reconsider" in visit.fields, examples=0)
    work = clean.apply(visit.services, visit.bank_id, visit.required("confirm"), visit.actor, options, spared)
    cleaning = visit.run(work)
    said = "masked_but_for_backups" if cleaning.backups_with_secrets else None if cleaning.action_id else "applied"
    return visit.go(visit.url(done=cleaning.action_id, said=said))
