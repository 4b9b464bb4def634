"""How the memories that are worth keeping bear on each other. The costly model reads the likeliest pairs only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memsift.audit.appraisals import Answer, Appraisals, Inquiry
from memsift.audit.neighbours import near_pairs
from memsift.audit.progress import Step, Work
from memsift.audit.snapshot import Snapshot
from memsift.domain.memory import Memory
from memsift.domain.statement import Relation
from memsift.models.comparison import LONGEST
from memsift.models.judge import Claim, claims_of, compare, relations
from memsift.models.registry import Models
from memsift.models.screen import load_screen, probabilities
from memsift.text.normalize import wording

PLAUSIBLE = 0.05
LIKELY = 0.9
"""Of the screen's suspicion: from the first a pair is worth reading, and from the second it is shown even unread."""
LEAST_BUDGET, MEMORIES_TO_A_PAIR = 200, 30
EMBEDDED_AT_ONCE, SCREENED_AT_ONCE, READ_AT_ONCE = 256, 512, 16

_Claims = tuple[Claim, Claim]


@dataclass(frozen=True, slots=True)
class Pair:
    older: Memory
    newer: Memory
    relation: Relation
    is_read: bool = True
    """If not, the relation is the screen's guess, which is never enough to retire a memory."""


@dataclass(frozen=True, slots=True)
class Compared:
    pairs: list[Pair]
    unread: int


def budget_for(snapshot: Snapshot) -> int:
    """How many new pairs one run may read. A later run goes on from there."""
    return LEAST_BUDGET + len(snapshot.valid) // MEMORIES_TO_A_PAIR


def compare_all(
    memories: Sequence[Memory], snapshot: Snapshot, appraisals: Appraisals, models: Models, budget: int
) -> Work[Compared]:
    copies, scopes = _without_copies(memories, snapshot)
    claims = yield from _claims([memory for scope in scopes for memory in scope], models)
    yield Step("Finding neighbours")
    near = [(scope[a], scope[b]) for scope in scopes for a, b in near_pairs([claims[each.key] for each in scope])]
    inquiries = [Inquiry(older.key, repr((older.text, newer.text))) for older, newer in near]
    claimed = [(claims[older.key], claims[newer.key]) for older, newer in near]

    screened = yield from appraisals.answers(
        "Screening pairs", inquiries, lambda places: _screen([claimed[at] for at in places], models), SCREENED_AT_ONCE
    )
    guesses = {place: guess for place, guess in enumerate(screened) if guess and sum(guess) >= PLAUSIBLE}
    likeliest = sorted(guesses, key=lambda place: -sum(guesses[place]))
    read = yield from appraisals.answers(
        "Comparing pairs",
        [inquiries[place] for place in likeliest],
        lambda places: _read([claimed[likeliest[at]] for at in places], models),
        READ_AT_ONCE,
        budget,
    )
    pairs = [
        Pair(*near[place], _relation(answer or guesses[place]), is_read=answer is not None)
        for place, answer in zip(likeliest, read, strict=True)
        if answer or max(guesses[place]) >= LIKELY
    ]
    return Compared([*copies, *pairs], read.count(None))


def _without_copies(memories: Sequence[Memory], snapshot: Snapshot) -> tuple[list[Pair], list[list[Memory]]]:
    """Word-for-word copies, each paired with the latest; and the latest ones by scope, in the order last said."""
    bank, copies = snapshot.bank, []
    scopes: dict[object, dict[str, Memory]] = defaultdict(dict)
    for memory in sorted(memories, key=lambda memory: (memory.last_said, memory.key), reverse=True):
        scope = scopes[bank.scope_of(memory)]
        if (latest := scope.setdefault(wording(memory.text), memory)) is not memory:
            copies.append(Pair(memory, latest, Relation(same=1)))
    return copies, [
        [each for each in reversed(scope.values()) if len(each.text) <= LONGEST] for scope in scopes.values()
    ]


def _claims(memories: list[Memory], models: Models) -> Work[dict[int, Claim]]:
    claims: list[Claim] = []
    for start in range(0, len(memories), EMBEDDED_AT_ONCE):
        yield Step("Embedding", start, len(memories))
        claims += claims_of([memory.text for memory in memories[start : start + EMBEDDED_AT_ONCE]], models)
    return {memory.key: claim for memory, claim in zip(memories, claims, strict=True)}


def _screen(pairs: list[_Claims], models: Models) -> list[Answer]:
    logits = load_screen().logits(compare(pairs, models.backbone.require()))
    return [[same, replaces] for same, _, replaces in probabilities(logits).tolist()]


def _read(pairs: list[_Claims], models: Models) -> list[Answer]:
    return [[each.same, each.replaces] for each in relations(pairs, models)] if models.entailment.get() else []


def _relation(answer: Answer) -> Relation:
    same, replaces = answer
    return Relation(same, replaces)
