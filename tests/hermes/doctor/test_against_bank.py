"""The doctor checks the files against the bank."""

import pytest

OLD, NEW = "The gateway timeout is 30s.", "The gateway timeout is 45s."


@pytest.fixture
def examined(doctor, profile):
    def run(text, code=1):
        profile.write([text])
        [entry] = doctor("--json", code=code).json["files"]["MEMORY.md"]["entries"]
        return entry

    return run


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        ("timeout is 30s", "The request timeout is 45s."),
        ("网关的超时时间是 30 秒。", "网关的超时时间是 45 秒。"),
    ],
)
def test_a_memory_that_contradicts_an_entry_is_shown(examined, doctor, bank, old, new):
    bank.say(new)
    entry = examined(old)
    assert (entry["verdict"], entry["action"], entry["pair"]) == ("conflict", "choose", None)
    assert entry["memory"]["id"] == bank.fact("45")["id"]
    assert new in doctor().out
    assert examined(new, code=0)["memory"] is None


@pytest.mark.parametrize(("day", "action"), [("2020-01-05", "remove"), ("2026-02-05", "keep")])
def test_the_users_latest_word_settles_it(examined, profile, bank, day, action):
    bank.say(NEW, timestamp="2025-01-01T00:00:00Z")
    profile.session(day, OLD, OLD)
    assert examined(OLD)["action"] == action


def test_one_sentence_that_the_bank_has_replaced_is_taken_out(examined, doctor, profile, bank):
    bank.say(OLD, days_ago=9)
    bank.say(NEW)
    entry = examined(f"Ines owns the DNS zone. {OLD}")
    assert (entry["verdict"], entry["action"], entry["sentence"], entry["memory"]["text"]) == (
        "stale",
        "edit",
        OLD,
        NEW,
    )
    doctor("--fix", answers="y", code=0)
    assert profile.read()[0] == ["Ines owns the DNS zone."]


def test_what_was_ruled_wrong_is_stale_until_the_user_says_it_afresh(examined, bank, clock):
    bank.say(OLD, days_ago=9)
    memory = bank.fact("30s")["id"]
    bank.patch(f"/memories/{memory}", state="invalidated")
    entry = examined("Gateway timeout is 30s")
    assert (entry["verdict"], entry["action"], entry["memory"]["id"]) == ("stale", "remove", memory)
    bank.chat(("user", OLD), days_ago=-1)
    assert examined(OLD, code=0)["verdict"] == "keep"


def test_a_corrected_memory_speaks_only_against_its_old_words(examined, bank):
    bank.say(OLD, days_ago=9)
    bank.patch(f"/memories/{bank.fact('30s')['id']}", text=NEW)
    assert examined(OLD)["memory"]["text"] == NEW
    assert examined(NEW, code=0)["verdict"] == "keep"


@pytest.mark.parametrize("scope", [{"tags": ["user:ana"]}, {"metadata": {"user_id": "ana"}}])
def test_one_persons_memories_and_rulings_are_not_used(examined, bank, scope):
    bank.say(OLD, days_ago=9, **scope)
    bank.patch(f"/memories/{bank.fact('30s')['id']}", text=NEW)
    assert examined(OLD, code=0)["memory"] is None
