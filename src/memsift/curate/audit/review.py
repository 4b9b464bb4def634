"""The review queue: each item's choices, the recommended answer, and the effect of each answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from memsift.curate.actions import invalidate, restore
from memsift.curate.audit.plan import Plan
from memsift.domain.bank import Bank
from memsift.domain.config import HELD
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.history import Action, Actor, Question, ReviewItem
from memsift.domain.memory import DUPLICATE, NOISE, WRONG_IN_REVIEW, Memory
from memsift.retain.decide import MOST_DECISIONS
from memsift.retain.journal import Journal
from memsift.retain.simulation import Doubt
from memsift.retain.succession import merge
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.webhooks import events

Answer = Literal["approve", "reject", "newer", "older", "merge", "restore", "demote", "retire", "dismiss"]

MOST_QUESTIONS = 10
"""The most open review items that a plan fills the queue to."""
LIKELY = 0.5
_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class QuestionType:
    prompt: str
    choices: dict[Answer, str]
    harm: float
    """The cost of leaving the question unanswered, relative to a certain conflict."""


QUESTION_TYPES: dict[Question, QuestionType] = {
    "approve": QuestionType(
        "Should this be remembered?", {"approve": "put it in recall", "reject": "rule it wrong"}, 10
    ),
    "conflict": QuestionType(
        "Which of these holds?",
        {"newer": "the newer replaces the older", "older": "the newer is wrong", "dismiss": "leave both as they are"},
        1,
    ),
    "reinstate": QuestionType(
        "What replaced this memory was ruled wrong. Does it hold again?",
        {"restore": "put the replaced one back in recall", "dismiss": "leave it retired"},
        0.6,
    ),
    "noise": QuestionType("Is this worth keeping?", {"retire": "take it out of recall", "dismiss": "keep it"}, 0.3),
    "duplicate": QuestionType("Do these say the same?", {"merge": "keep the fuller one", "dismiss": "keep both"}, 0.2),
    "too_many_decisions": QuestionType(
        f"There are over {MOST_DECISIONS} decisions. Is this still one?",
        {"demote": "keep it as knowledge", "retire": "take it out of recall", "dismiss": "keep it as a decision"},
        0.05,
    ),
}


@dataclass(frozen=True, slots=True)
class ReviewCase:
    item: ReviewItem
    memory: Memory
    others: Sequence[Memory]
    """The other memory of a pair or, for a held memory, all those that approving it would retire."""

    @property
    def by_age(self) -> list[Memory]:
        return sorted((self.memory, *self.others), key=lambda memory: (memory.last_said, memory.key))

    @property
    def sides(self) -> list[tuple[str, Memory]]:
        """Each memory under a heading that says which one the choices mean."""
        match self.item.question, self.by_age:
            case "approve", _:
                return [("Held for approval", self.memory), *(("Approving retires", each) for each in self.others)]
            case "reinstate", _:
                return [("Was replaced", self.memory), *(("Ruled wrong", each) for each in self.others)]
            case _, [older, newer]:
                return [("Older", older), ("Newer", newer)]
        return [("", self.memory)]

    @property
    def recommendation(self) -> tuple[Answer, str]:
        """The recommended answer, and the reason for it."""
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
            case "noise", _ if is_likely:
                return "retire", "it does not look like something that lasts"
            case "noise", _:
                return "dismiss", "it may be a passing step, but is likelier to be of use"
        return "dismiss", "both probably hold"


def list_cases(services: Services, bank_id: str, most: int | None = None) -> list[ReviewCase]:
    with services.store.read() as tx:
        return waiting(tx, tx.banks.named(bank_id), services.clock(), most)


def waiting(tx: Transaction, bank: Bank, now: datetime, most: int | None = None) -> list[ReviewCase]:
    """The open items that still need an answer, the most harmful first."""
    items = tx.reviews.open(bank.key).items
    recalls = tx.inspected.recalls(bank.key, {key for item in items for key in (item.memory, item.other) if key})
    items.sort(key=lambda item: -_harm(item, recalls))
    batches = (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))
    return list(islice((case for batch in batches for case in _cases(tx, bank, batch, now)), most))


def most_harmful(plan: Plan) -> list[Doubt]:
    """The plan's most harmful doubts, as many as the queue has room for. A memory is in one question at most."""
    waiting = [item for item in plan.snapshot.waiting if {item.memory, item.other or item.memory} <= plan.kept.keys()]
    taken, chosen = {key for item in waiting for key in (item.memory, item.other) if key}, list[Doubt]()
    for doubt in sorted(plan.doubts, key=lambda doubt: -_harm(doubt, plan.snapshot.recalls)):
        if len(waiting) + len(chosen) < MOST_QUESTIONS and taken.isdisjoint((doubt.memory, doubt.other)):
            taken.update(filter(None, (doubt.memory, doubt.other)))
            chosen.append(doubt)
    return chosen


def ask(journal: Journal, doubts: Sequence[Doubt], keys: Mapping[int, int]) -> None:
    """Queue a plan's doubts as review items. `keys` maps the plan's memory keys to the stored ones."""
    for doubt in doubts:
        sides = [keys.get(key) for key in (doubt.memory, doubt.other) if key]
        if len(journal.tx.memories.by_key(sides)) == len(sides):
            item = ReviewItem(
                bank=journal.bank.key,
                question=doubt.question,
                memory=keys[doubt.memory],
                other=doubt.other and keys[doubt.other],
                confidence=doubt.confidence,
                created_at=journal.now,
            )
            journal.tx.reviews.ask(item, journal.action.key)
            events.review_created(journal.tx, item, journal.action)


def _harm(item: ReviewItem | Doubt, recalls: Mapping[int, int]) -> float:
    """The cost of leaving an item unanswered, which is higher for memories that are often recalled."""
    given = recalls.get(item.memory, 0) + recalls.get(item.other or 0, 0)
    return QUESTION_TYPES[item.question].harm * (item.confidence or 1) * (1 + math.log1p(given) / 2)


def answer(services: Services, bank_id: str, item_id: str, given: Answer, actor: Actor) -> Action:
    with journaled(services, bank_id, "review", actor) as journal, noting_closed_items(journal):
        tx = journal.tx
        item = tx.reviews.named(journal.bank.key, item_id)
        cases = [] if item.closed_at else _cases(tx, journal.bank, [item], journal.now)
        if not cases:
            raise ConflictError("that item has been settled already")
        [case] = cases
        if given not in (choices := QUESTION_TYPES[item.question].choices):
            raise InvalidError(f"answer: expected one of {', '.join(choices)}")
        _act(journal, case, given)
        tx.reviews.answer(item, given, journal.action.key, journal.now)
        tx.actions.update(journal.action.key, memory_id=case.memory.id, document_id=case.memory.document_id)
    return journal.action


@contextmanager
def noting_closed_items(journal: Journal) -> Iterator[None]:
    """Record which items an action closes as a side effect, so that undoing it reopens them."""
    before = journal.tx.reviews.open(journal.bank.key).items
    yield
    journal.tx.reviews.credit((item.key for item in before), journal.action.key)


def _cases(tx: Transaction, bank: Bank, items: list[ReviewItem], now: datetime) -> list[ReviewCase]:
    # What a held memory would replace is part of its approval, not a question of its own.
    others = [
        [each.other for each in _rivalries(tx, item.memory)] if item.question == "approve" else [item.other]
        for item in items
    ]
    memories = tx.memories.by_key([*(item.memory for item in items), *(key for keys in others for key in keys)])
    cases = [
        ReviewCase(item, memories[item.memory], [memories[key] for key in keys if key in memories])
        for item, keys in zip(items, others, strict=True)
    ]
    is_crowded = any(item.question == "too_many_decisions" for item in items) and (
        tx.memories.count_in_stage(bank.key, "decision") > MOST_DECISIONS
    )
    return [case for case in cases if _is_current(case, now, is_crowded=is_crowded)]


def _rivalries(tx: Transaction, memory: int) -> list[ReviewItem]:
    conflicts = (item for item in tx.reviews.about(memory) if item.question == "conflict")
    return [item for item in conflicts if item.memory == memory and not item.closed_at]


def _is_rivalry(case: ReviewCase) -> bool:
    return case.item.question == "conflict" and case.memory.reason == HELD


def _is_current(case: ReviewCase, now: datetime, *, is_crowded: bool) -> bool:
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


def _act(journal: Journal, case: ReviewCase, given: Answer) -> None:
    memory, older, newer = case.memory, case.by_age[0], case.by_age[-1]
    match given:
        case "approve":
            memory = restore(journal, memory, "approved")
            for rival in (each for each in case.others if each.state == "valid"):
                journal.supersede(rival, memory, max(memory.last_said, rival.last_said))
        case "reject":
            invalidate(journal, memory, "it was not approved")
        case "newer":
            newer = restore(journal, newer, "chosen in review")
            journal.supersede(older, newer, newer.last_said)
        case "older":
            restore(journal, older, "chosen in review")
            invalidate(journal, newer, WRONG_IN_REVIEW)
        case "merge":
            merge(journal, case.by_age)
        case "restore":
            restore(journal, memory, "restored in review")
        case "demote":
            journal.change(memory, "there were too many decisions", stage="knowledge")
        case "retire":
            journal.tx.reviews.close(memory.key, journal.now)
            journal.invalidate(memory, NOISE if case.item.question == "noise" else "retired in review")
