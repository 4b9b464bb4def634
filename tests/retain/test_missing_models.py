"""While a model is missing, notes are stored and conversations wait. Nothing weaker decides in its place."""

import pytest

from memsift.domain.errors import ModelError
from memsift.models.loading import OnDemand


def missing():
    def fail():
        raise ModelError("cannot download it")

    return OnDemand("a model", fail, retry_seconds=600)


@pytest.mark.parametrize("name", ["extractor", "large_tagger"])
def test_a_conversation_waits_as_source_and_is_read_when_the_model_is_there(bank, models, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr(models, name, missing())
        [warning] = bank.chat(("user", "I am allergic to walnuts."), ("assistant", "OK."))["warnings"]
        assert "will be read once its model is there" in warning
        assert bank.say("Box4 is the mail host. Debian 12.")["warnings"] == []
        assert bank.facts() == bank.recall("Debian") == ["Box4 is the mail host. Debian 12."]
        assert bank.post("/sources/search", query="walnuts")["results"]
        [operation] = bank.get("/operations")["operations"]
        assert "cannot download it" in operation["error_message"]
    bank.clock.advance(minutes=1)
    bank.settle()
    assert "I am allergic to walnuts." in bank.facts()


def test_with_the_entailment_model_off_the_small_tagger_reads_alone(bank, models, monkeypatch):
    monkeypatch.setattr(models, "expects_entailment", False)
    monkeypatch.setattr(models, "large_tagger", missing())
    assert bank.chat(("user", "I am allergic to walnuts."), ("assistant", "OK."))["warnings"] == []
    assert bank.facts() == ["I am allergic to walnuts."]


def test_a_note_sent_with_a_conversation_does_not_wait_for_it(bank, models, monkeypatch):
    monkeypatch.setattr(models, "extractor", missing())
    bank.post(
        "/memories", items=[{"content": "User: I keep bees.\nAssistant: Nice."}, {"content": "The hive tool is red."}]
    )
    assert bank.facts() == ["The hive tool is red."]


@pytest.mark.parametrize("name", ["entailment", "backbone"])
def test_nothing_is_replaced_without_the_judges_models(bank, models, monkeypatch, name):
    bank.say("The staging port is 5433.", days_ago=1)
    monkeypatch.setattr(models, name, missing())
    bank.say("The staging port is 6432.")
    assert bank.chat(("user", "The staging port is 7000 now."))["warnings"]
    assert len(bank.facts()) == 2
