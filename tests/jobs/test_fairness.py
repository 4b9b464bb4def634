"""Who waits for whom. Slow work is held at a gate, so that only the order in which things end is tested."""

import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from fastapi.testclient import TestClient

from memsift.curate import upkeep
from memsift.domain.history import SYSTEM
from memsift.recall.catch_up import catch_up
from memsift.retain import intake
from memsift.retain.item import Item
from memsift.server.api.app import create_app
from tests.curate.support import idle_worker
from tests.support import Bank

OBOE, DENTIST = "I play the oboe.", "My dentist is Dr Okonkwo."


@contextmanager
def gate():
    """Gives a function that blocks until the block ends, and an event that is set when it is first called."""
    reached, opened = threading.Event(), threading.Event()
    try:
        yield lambda: (reached.set(), opened.wait()), reached
    finally:
        opened.set()


@contextmanager
def held_in_the_judge(services, start):
    """The first step that `start` causes stays in the judge for the length of the block."""
    judge = services.judge
    with gate() as (block, reached):

        def slow(pairs, *, budget=None):
            if not reached.is_set():
                block()
            return judge(pairs, budget=budget)

        services.judge = slow
        start()
        assert reached.wait(60)
        yield


def importing(services, bank, *texts, **item):
    said_at = bank.clock() - timedelta(days=1)
    items = [Item(content=text, said_at=said_at, **item) for text in texts]
    return lambda: intake.retain(services, bank.name, items, SYSTEM, wait=False, is_import=True)


def send(bank, text, **item):
    return bank.post("/memories", items=[{"content": text, **item}], **{"async": True})["operation_id"]


def test_a_long_note_holds_up_no_sentence_in_any_bank(services, bank):
    other, note = Bank(bank.http, bank.clock, "other"), f"{DENTIST}\n" * 100
    with held_in_the_judge(services, lambda: send(bank, note)):
        other.say(OBOE)
        bank.say(OBOE)
        assert other.facts() == bank.facts() == [OBOE]
    bank.settle()
    assert sorted(bank.facts()) == [OBOE, DENTIST]


def test_an_import_is_compared_with_the_turn_that_overtook_it(services, bank):
    with held_in_the_judge(services, importing(services, bank, OBOE, "I live in Leeds.")):
        bank.say(OBOE)
        bank.say("I now live in Porto.")
    bank.settle()
    assert sorted(bank.facts()) == ["I now live in Porto.", OBOE]


def test_catching_up_does_not_wait_for_an_import(services, bank):
    with held_in_the_judge(services, importing(services, bank, DENTIST)):
        send(bank, OBOE)
        catch_up(services, bank.name, 3600)
        assert bank.facts() == [OBOE]


def test_a_turn_follows_the_imported_part_of_its_own_document_and_no_other(services, bank):
    elsewhere = importing(services, bank, "Our accountant is Perpetua.")
    with held_in_the_judge(services, elsewhere):
        importing(services, bank, DENTIST, document_id="chat", append=True)()
        bank.say(OBOE, document_id="chat", update_mode="append")
        assert bank.fact("dentist")["updated_at"] < bank.fact("oboe")["updated_at"]
        assert len(bank.facts()) == 2
    bank.settle()
    assert len(bank.facts()) == 3


def test_a_request_to_forget_reaches_the_import_that_it_overtook(services, bank):
    with held_in_the_judge(services, importing(services, bank, DENTIST, OBOE)):
        bank.chat(("user", "Forget what I said about my dentist."))
        bank.chat(("user", "Thanks."))
    bank.settle()
    assert bank.facts() == [OBOE]


def test_banks_take_turns_however_many_jobs_one_has(services, chunks):
    other = Bank(chunks.http, chunks.clock, "other")
    other.configure(retain_extraction_mode="chunks")
    with idle_worker(services):
        for bank, count in ((chunks, 5), (other, 1)):
            for number in range(count):
                importing(services, bank, f"Shelf {number} is full.")()
    chunks.settle()
    other.settle()
    assert other.fact("Shelf 0")["updated_at"] < chunks.fact("Shelf 2")["updated_at"]


@pytest.mark.parametrize("chore", ["back_up_daily", "rerun_checks"])
def test_upkeep_holds_up_neither_a_turn_nor_an_import(services, chore):
    with patch.object(upkeep, chore) as work, ExitStack() as app, gate() as (block, reached):
        work.side_effect = lambda _: block() and None
        bank = Bank(app.enter_context(TestClient(create_app(services))), services.clock)
        assert reached.wait(60)
        importing(services, bank, DENTIST)()
        bank.say(OBOE)
        bank.settle()
        assert sorted(bank.facts()) == [OBOE, DENTIST]
