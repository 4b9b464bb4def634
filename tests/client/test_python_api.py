"""The Python API, in this process and against a server."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx2
import pytest

from memsift import AccessError, ConflictError, InvalidError, Memsift, MemsiftError, NotFoundError

VAN, NEW_VAN = "The bakery's van is a Renault Kangoo.", "The bakery's van is a Ford Transit."
WHICH_VAN = "which van does the bakery have?"


@pytest.fixture(params=["in process", "at a URL"])
def bank(request, tmp_path):
    place = {"url": request.getfixturevalue("url")} if request.param == "at a URL" else {"home": tmp_path / "own"}
    with Memsift(**place) as memsift:
        yield memsift.bank("bakery")


def texts(records):
    return [record.text for record in records]


def test_of_a_conversation_only_what_lasts_is_recalled_and_the_rest_is_found(bank):
    assert bank.recall("anything?") == bank.search("anything") == []

    first = bank.retain(
        [
            {"role": "user", "content": "thanks! by the way, my daughter Elin is allergic to sesame"},
            {"role": "assistant", "content": "Noted. Tahini is made from it."},
        ],
        document_id="monday",
    )
    second = bank.retain([{"role": "user", "content": "what time is it in Lisbon?"}], document_id="monday")

    assert ("sesame" in first.memories[0].text, second.memories) == (True, [])
    assert texts(bank.recall("what can Elin not eat?")) == texts(first.memories)
    assert bank.recall("recommend a film") == []
    found = bank.search("Tahini")[0]
    assert (found.role, found.document_id) == ("assistant", "monday")
    assert texts(bank.ask("what is Elin allergic to?").memories) == texts(first.memories)


def test_a_memory_is_traced_corrected_verified_and_put_back(bank):
    [memory] = bank.retain(VAN).memories
    assert texts(bank.why(memory.id[:8]).sources) == [VAN]

    corrected = bank.correct(memory.id, NEW_VAN)
    assert bank.verify(corrected.action_id, queries=WHICH_VAN, present="Ford")
    assert not bank.verify(corrected.action_id, queries=WHICH_VAN, present="Kangoo")
    assert bank.why(memory.id).replaced_by.text == NEW_VAN

    bank.undo()
    assert texts(bank.recall(WHICH_VAN)) == [VAN]
    assert bank.invalidate(memory.id).status == "invalidated"
    assert bank.recall(WHICH_VAN) == []


def test_erasing_has_a_preview(bank):
    bank.retain(VAN)

    assert bank.erase("Kangoo", preview=True).sentences == [VAN]
    assert texts(bank.search("Kangoo")) == [VAN]
    assert bank.erase("Kangoo").matched
    assert VAN not in texts(bank.search("Kangoo"))
    assert bank.verify(gone="Kangoo")


def test_owners_tags_and_times(bank):
    bank.retain(VAN, owner="odile", tags="fleet", timestamp=datetime(2024, 1, 1, tzinfo=UTC))
    bank.retain(NEW_VAN, owner="odile", tags=["fleet"], timestamp=datetime(2025, 1, 1, tzinfo=UTC))

    assert texts(bank.recall(WHICH_VAN, owner="odile", tags="fleet")) == [NEW_VAN]
    assert texts(bank.recall(WHICH_VAN, as_of=datetime(2024, 6, 1, tzinfo=UTC))) == [VAN]
    assert bank.recall(WHICH_VAN, owner="bastien") == bank.recall(WHICH_VAN, tags="ovens") == []


def test_a_cleaning_is_planned_and_then_applied(tmp_path):
    step = "Odile tried restarting the printer, but nothing changed."
    with Memsift(home=tmp_path / "own") as memsift:
        memsift.client("bakery").send("PATCH", "~/config", {"updates": {"retain_extraction_mode": "chunks"}})
        bank = memsift.bank("bakery")
        bank.retain(step)
        bank.retain(VAN)

        plan = bank.clean()
        assert (texts(plan.changes["noise"].examples), bank.audit().shares["noise"]) == ([step], 1)
        assert bank.clean(plan, apply=True).applied
        assert (bank.audit().total, memsift.banks()) == (1, ["bakery"])


def test_errors_have_types(bank):
    [memory] = bank.retain(VAN).memories
    bank.correct(memory.id, NEW_VAN)

    with pytest.raises(ConflictError, match="superseded"):
        bank.correct(memory.id, "The van is a Citroën.")
    with pytest.raises(NotFoundError, match="not found"):
        bank.why("0" * 32)
    for content in (" ", [], ["hello"]):
        with pytest.raises(InvalidError, match="content"):
            bank.retain(content)


def test_threads_share_it_and_what_was_not_waited_for_is_done_when_it_is_next_opened(tmp_path):
    notes = [f"Locker {number} is painted {colour}." for number, colour in enumerate(("red", "blue", "green"))]
    with Memsift(home=tmp_path / "own") as memsift, ThreadPoolExecutor(3) as pool:
        sent = list(pool.map(lambda note: memsift.bank().retain(note, owner=note, wait=False), notes))
    with pytest.raises(MemsiftError, match="closed"):
        memsift.bank().recall("lockers")

    with Memsift(home=tmp_path / "own") as memsift:
        for each in sent:
            memsift.client().finish(each.operation_id)
        assert memsift.bank().audit().total == 3


def test_a_home_outranks_the_environments_url_and_its_key_goes_to_no_other_server(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSIFT_URL", "http://unused.invalid")
    monkeypatch.setenv("MEMSIFT_HOME", str(home := tmp_path / "own"))
    with Memsift(home=home) as memsift:
        assert (memsift.url, memsift.banks()) == (None, [])
    (home / "memsift.toml").write_text('api_key = "for-this-machine-only"')

    def refuse(request):
        return httpx2.Response(401, json={"detail": request.headers.get("authorization", "no key")})

    other = Memsift(url="http://unused.invalid", transport=httpx2.MockTransport(refuse))
    with other, pytest.raises(AccessError, match="no key"):
        other.banks()


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=120)


def test_importing_it_loads_no_model_and_no_web_framework():
    loaded = run("import sys; from memsift import *; print(*sys.modules)").stdout.split()

    assert "memsift.client.bank" in loaded
    assert not {"numpy", "onnxruntime", "fastapi", "starlette", "sqlalchemy"} & {*loaded}


def test_a_program_that_never_closes_it_still_ends_quietly(tmp_path):
    done = run(
        f"import memsift; bank = memsift.Memsift(home={str(tmp_path / 'own')!r}).bank(); print(bank.search('x'))"
    )

    assert (done.stdout, done.stderr) == ("[]\n", "")
