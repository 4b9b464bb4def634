"""The queue of what only a person can settle: each item's choices, the one recommended, and what each does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memsift.audit.plan import united
from memsift.curate.acting import acting
from memsift.curate.actions import invalidate, restore
from memsift.domain.bank import Bank
from memsift.domain.config import HELD
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Action, Actor, Question, ReviewItem
from memsift.domain.memory import Memory
from memsift.retain.journal import Journal
from memsift.retain.reconcile import MOST_DECISIONS
from memsift.services import Services
from memsift.store.store import Transaction

Answer = Literal["approve", "reject", "newer", "older", "merge", "restore", "demote", "retire", "dismiss"]

DUPLICATE, NOISE = "a duplicate", "noise"
"""Why a memory was retired."""
LIKELY = 0.5


@dataclass(frozen=True, slots=True)
class Form:
    prompt: str
    choices: dict[Answer, str]


# In the order in which they are asked.
FORMS: dict[Question, Form] = {
    "approve": Form("Should this be remembered?", {"approve": "put it in recall", "reject": "rule it wrong"}),
    "conflict": Form(
        "Which of these holds?",
        {"newer": "the newer replaces the older", "older": "the newer is wrong", "dismiss": "leave both as they are"},
    ),
    "duplicate": Form("Do these say the same?", {"merge": "keep the fuller one", "dismiss": "keep both"}),
    "reinstate": Form(
        "What replaced this orphan was ruled wrong. Does it hold again?",
        {"restore": "put the older back in recall", "dismiss": "leave it retired"},
    ),
    "too_many_decisions": Form(
        f"There are over {MOST_DECISIONS} decisions. Is this still one?",
        {"demote": "keep it as knowledge", "retire": "take it out of recall", "dismiss": "keep it as a decision"},
    ),
    "noise": Form("Is this worth keeping?", {"retire": "take it out of recall", "dismiss": "keep it"}),
}


@dataclass(frozen=True, slots=True)
class Case:
    item: ReviewItem
    memory: Memory
    other: Memory | None

    @property
    def by_age(self) -> list[Memory]:
        return sorted(filter(None, (self.memory, self.other)), key=lambda memory: (memory.last_said, memory.key))

    @property
    def recommendation(self) -> tuple[Answer, str]:
        """The answer, and why."""
        is_likely = self.item.confidence is None or self.item.confidence >= LIKELY
        match self.item.question, self.by_age:
            case "approve", _ if self.memory.origin == "user":
                return "approve", "the user said it"
            case "approve", _:
                return "approve", "the assistant concluded it from its work; check it first"
            case "conflict", [older, newer] if (older.origin, newer.origin) == ("user", "assistant"):
                return "older", "the user's words outweigh the assistant's"
            case "conflict", _ if is_likely:
                return "newer", "they seem to give two values for one thing, and the later usually holds"
            case "duplicate", _ if is_likely:
                return "merge", "they probably say the same"
            case "reinstate", _ if self.memory.reason == DUPLICATE:
                return "dismiss", "it says the same as the one that was ruled wrong"
            case "reinstate", _:
                return "restore", "nothing else has replaced it"
            case "too_many_decisions", _:
                return "demote", "it stays in recall, and leaves room for the decisions that matter"
            case "noise", _:
                return "dismiss", "it may be a passing step, but is likelier to be of use"
        return "dismiss", "both probably hold"


def waiting(tx: Transaction, bank: Bank, now: datetime) -> list[Case]:
    """The open items that still need an answer, the most pressing first."""
    items = tx.reviews.open(bank.key).items
    memories = tx.memories.by_key(key for item in items for key in (item.memory, item.other))
    cases = [Case(item, memories[item.memory], memories.get(item.other or 0)) for item in items]
    # What a held memory would replace is part of its approval, not a question of its own.
    rivals = {case.memory.key: case.other for case in cases if _is_rivalry(case)}
    cases = [Case(c.item, c.memory, rivals.get(c.memory.key)) if c.item.question == "approve" else c for c in cases]
    is_crowded = tx.memories.count_in_stage(bank.key, "decision") > MOST_DECISIONS
    current = [case for case in cases if _is_current(case, now, is_crowded=is_crowded)]
    return sorted(current, key=lambda case: list(FORMS).index(case.item.question))


def answer(services: Services, bank_id: str, item_id: str, given: Answer, actor: Actor) -> Action:
    with acting(services, bank_id, "review", actor) as journal, keeping_track(journal):
        tx = journal.tx
        item = tx.queue.named(journal.bank.key, item_id)
        case = next((case for case in waiting(tx, journal.bank, journal.now) if case.item.key == item.key), None)
        if case is None:
            raise ConflictError("that item has been settled already")
        if given not in (choices := FORMS[item.question].choices):
            raise InvalidError(f"answer: expected one of {', '.join(choices)}")
        _act(journal, case, given)
        tx.queue.answer(item, given, journal.action.key, journal.now)
        tx.actions.update(journal.action.key, memory_id=case.memory.id, document_id=case.memory.document_id)
    return journal.action


@contextmanager
def keeping_track(journal: Journal) -> Iterator[None]:
    """Note which items an action closes in passing, so that undoing it opens them again."""
    queue, before = journal.tx.queue, journal.tx.reviews.open(journal.bank.key).items
    yield
    queue.credit((item.key for item in before), journal.action.key)


def _is_rivalry(case: Case) -> bool:
    return case.item.question == "conflict" and case.memory.reason == HELD


def _is_current(case: Case, now: datetime, *, is_crowded: bool) -> bool:
    match case.item.question:
        case "approve":
            return case.memory.reason == HELD
        case "conflict":
            return not _is_rivalry(case)
        case "reinstate":
            return case.memory.state == "superseded"
        case "too_many_decisions" if not is_crowded or case.memory.stage != "decision":
            return False
    return all(memory.state_at(now) == "valid" for memory in case.by_age)


def _act(journal: Journal, case: Case, given: Answer) -> None:
    memory, older, newer = case.memory, case.by_age[0], case.by_age[-1]
    match given:
        case "approve":
            _approve(journal, memory)
        case "reject":
            invalidate(journal, memory, "it was not approved")
        case "newer":
            newer = restore(journal, newer, "chosen in review")
            journal.supersede(older, newer, newer.last_said)
        case "older":
            restore(journal, older, "chosen in review")
            invalidate(journal, newer, "ruled wrong in review")
        case "merge":
            copy, keeper = sorted(case.by_age, key=lambda each: (each.pinned, each.origin == "user", len(each.text)))
            merged = united(keeper, [copy])
            journal.change(keeper, "it was said again", tags=merged.tags, said_at=merged.said_at)
            journal.supersede(copy, keeper, keeper.true_from, DUPLICATE)
        case "restore":
            restore(journal, memory, "restored in review")
        case "demote":
            journal.change(memory, "there were too many decisions", stage="knowledge")
        case "retire":
            journal.tx.reviews.close(memory.key, journal.now)
            journal.invalidate(memory, NOISE if case.item.question == "noise" else "retired in review")


def _approve(journal: Journal, memory: Memory) -> None:
    """Only now does it take its place among its rivals, by when each was said."""
    tx = journal.tx
    items = [item for item in tx.reviews.about(memory.key) if item.question == "conflict" and not item.closed_at]
    memory = restore(journal, memory, "approved")
    for rival in tx.memories.by_key(item.other for item in items if item.memory == memory.key).values():
        if rival.state == "valid" and memory.state == "valid":
            older, newer = sorted((rival, memory), key=lambda each: each.last_said)
            retired = journal.supersede(older, newer, newer.last_said)
            memory = retired if older is memory else memory
