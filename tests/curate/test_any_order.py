"""Under any order of actions, nothing that was ruled out is recalled and nothing else is lost."""

import os
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.curate.support import change, correct, invalidate, reprocess
from tests.support import Bank

# For each document, its claims: a frame, the value that it states, and those that a person may give instead.
DOCUMENTS = {
    "office": [
        ("Our warehouse is in {}.", "Swindon", "Leeds", "Cardiff", "Dundee"),
        ("Our accountant is {}.", "Perpetua", "Henrike", "Callisto", "Tamarind"),
    ],
    "home": [
        ("My cat is called {}.", "Biscuit", "Marzipan", "Juniper", "Pistachio"),
        ("我妹妹住在{}。", "苏州", "成都", "青岛", "厦门"),
    ],
}
CLAIMS = [(name, *claim) for name, claims in DOCUMENTS.items() for claim in claims]
documents, claims = st.sampled_from(list(DOCUMENTS)), st.integers(0, len(CLAIMS) - 1)


@dataclass
class Claim:
    """What the bank should make of one claim."""

    document: str
    frame: str
    stated: str
    unused: list[str]
    value: str | None = None
    """Of the memory at the head of its history, if there is one."""
    valid: bool = True
    rests_on_document: bool = True
    barred: set[str] = field(default_factory=set)
    """The reasons why sending its document again must not bring it back."""

    @property
    def text(self):
        return self.frame.format(self.value)


class Corrections(RuleBasedStateMachine):
    def __init__(self, bank):
        super().__init__()
        self.bank = bank
        self.claims = [Claim(name, frame, stated, list(others)) for name, frame, stated, *others in CLAIMS]
        self.stored, self.erased, self.undoable, self.versions = set(), set(), [], count()

    @initialize()
    def begin(self):
        for name in DOCUMENTS:
            self.retain(name, changed=False)

    @rule(name=documents, changed=st.booleans())
    def retain(self, name, changed):
        ours = [claim for claim in self.claims if claim.document == name]
        text = " ".join(claim.frame.format(claim.stated) for claim in ours)
        self.bank.say(text + (f"\n\nThis is draft {next(self.versions)}." if changed else ""), document_id=name)
        self.stored.add(name)
        for claim in ours:
            if claim.value is None and not claim.barred:
                claim.value, claim.valid, claim.rests_on_document = claim.stated, True, True

    @rule(name=documents)
    def reprocess(self, name):
        if name in self.stored:
            reprocess(self.bank, name)

    @rule()
    def consolidate(self):
        self.bank.post("/consolidate")
        self.bank.settle()

    @rule(number=claims, in_place=st.booleans())
    def edit_or_correct(self, number, in_place):
        claim = self.claims[number]
        if claim.value and claim.valid and claim.unused:
            memory, value = self._remember(claim), claim.unused.pop()
            text = claim.frame.format(value)
            change(self.bank, memory, text=text) if in_place else correct(self.bank, memory, text)
            claim.value, claim.rests_on_document = value, claim.rests_on_document and in_place
            claim.barred.add("rewritten")

    @rule(number=claims)
    def invalidate_or_restore(self, number):
        claim = self.claims[number]
        if claim.value:
            memory = self._remember(claim)
            invalidate(self.bank, memory) if claim.valid else change(self.bank, memory, state="valid")
            claim.valid = not claim.valid
            claim.barred ^= {"invalidated"}

    @rule()
    def undo(self):
        if self.undoable:
            claim, claim.value, claim.valid, claim.rests_on_document, claim.barred = self.undoable.pop()
            self.bank.post("/undo")

    @rule(name=documents, for_good=st.booleans())
    def delete_or_erase_document(self, name, for_good):
        if name in self.stored:
            self.bank.post("/erase", document_id=name) if for_good else self.bank.delete(f"/documents/{name}")
            self.stored.remove(name)
            self.undoable.clear()
            for claim in (claim for claim in self.claims if claim.document == name):
                claim.value = None if claim.rests_on_document else claim.value
                if for_good:
                    self.erased.add(claim.stated)
                    claim.barred.add("erased")

    @rule(number=claims, by_text=st.booleans())
    def erase(self, number, by_text):
        claim = self.claims[number]
        if claim.value:
            target = {"text": claim.value} if by_text else {"memory_id": self.bank.fact(claim.value)["id"]}
            self.bank.post("/erase", **target)
            self.erased.add(claim.value)
            self.undoable.clear()
            claim.value = None
            claim.barred.add("erased")

    @rule(number=claims)
    def erase_the_old_words(self, number):
        claim = self.claims[number]
        if claim.value not in (None, claim.stated):
            self.bank.post("/erase", text=claim.stated)
            self.erased.update([claim.stated] if claim.document in self.stored else [])
            self.undoable.clear()

    @invariant()
    def exactly_the_right_facts_are_listed_and_recalled(self):
        right = {claim.text for claim in self.claims if claim.value and claim.valid}
        assert sorted(text for text in self.bank.facts() if "draft" not in text) == sorted(right)
        query = " ".join(claim.frame.format(claim.value or claim.stated) for claim in self.claims)
        recalled = self.bank.recall(query, types=["observation"])
        assert {text for text in recalled if "draft" not in text} == right

    def teardown(self):
        left = [value for value in self.erased if self.bank.post("/erase", text=value, preview=True)["matched"]]
        self.bank.delete("")
        assert left == []

    def _remember(self, claim):
        self.undoable.append((claim, claim.value, claim.valid, claim.rests_on_document, set(claim.barred)))
        return self.bank.fact(claim.value)


@pytest.mark.slow
def test_nothing_ruled_out_is_recalled_and_nothing_else_is_lost(http, clock):
    def machine():
        bank = Bank(http, clock).create()
        bank.configure(recall_min_relevance=0)
        return Corrections(bank)

    runs = int(os.environ.get("STATEFUL_RUNS", 6))
    options = settings(max_examples=runs, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=options)
