"""The routes that brief an agent."""

import threading

from memsift.models.loading import OnDemand
from memsift.models.registry import Models

FOODS = ["ramen", "mangoes", "dark chocolate", "oysters", "blue cheese", "dumplings", "espresso"]
PASTIMES = ["jazz", "hiking", "chess", "horror films", "poetry", "sailing", "pottery"]


def preferences(bank):
    return [memory["text"] for memory in bank.get("/agent/preferences")["memories"]]


def test_only_general_rules_are_standing_and_the_vital_ones_come_first(bank):
    vital = ["請一律用繁體中文回覆我。", "Always ask me before you delete anything."]
    ordinary = ["Always write code examples in Rust.", "No emoji in your replies, please."]
    scoped = ["In the Tern repo, always run the migrations with make.", "给客户的周报一律用蓝色模板。"]
    for age, rule in enumerate([*ordinary, *scoped, *vital]):
        bank.say(rule, days_ago=age)
    bank.say("\n\n".join(["The office is in Porto.", *(f"I love {thing}." for thing in FOODS + PASTIMES)]))
    standing = preferences(bank)
    assert (set(standing[:2]), set(standing[2:])) == (set(vital), set(ordinary))
    assert scoped[0] in bank.recall("add a column to Tern's users table and migrate")
    bank.patch(f"/memories/{bank.fact('oysters')['id']}", pinned=True)
    assert preferences(bank)[0] == "I love oysters."
    for memory in bank.memories():
        bank.patch(f"/memories/{memory['id']}", pinned=True)
    assert len(preferences(bank)) == 12


def test_of_two_preferences_in_open_conflict_only_the_newer_is_standing(bank):
    bank.say("Always write code examples in Go.", days_ago=2, tags=["red"])
    bank.say("Always write code examples in Rust.", tags=["blue"])
    assert len(bank.facts()) == 2
    assert preferences(bank) == ["Always write code examples in Rust."]
    assert bank.post("/reflect", query="language of code examples")["text"].count("disputed by") == 2


def test_each_way_in_which_a_known_memory_can_lapse(bank, clock):
    texts = ["The office is in Porto.", "My cat is called Miso.", "I play the cello.", "My bike is green."]
    for text in texts:
        bank.say(text, document_id=text)
    given = [bank.post("/agent/briefing", message=text)["memories"][0] for text in texts]
    known = {record["id"]: record["version"] for record in given}
    assert bank.post("/agent/briefing", message=texts[0], known=known) == {
        "memories": [],
        "conflicts": [],
        "lapsed": [],
    }

    office, cat, cello, _ = known
    bank.patch(f"/memories/{office}", text="The office is in Braga.")
    bank.patch(f"/memories/{cat}", stage="process")
    bank.patch(f"/memories/{cello}", state="invalidated")
    bank.delete(f"/documents/{texts[3]}")
    clock.advance(days=8)
    lapsed = bank.post("/agent/briefing", message="", known=known)["lapsed"]
    assert [lapse["why"] for lapse in lapsed] == ["edited", "expired", "invalidated", "deleted"]
    assert lapsed[0]["instead"]["text"] == "The office is in Braga."


def test_a_briefing_does_not_wait_out_a_download(bank, services, settings):
    bank.say("My cat is called Miso.")
    arrived, loaded = threading.Event(), services.models.encoder.get()
    services.models = Models(settings)
    services.models.encoder = OnDemand("the encoder", lambda: arrived.wait() and loaded, 60)
    try:
        [record] = bank.post("/agent/briefing", message="What is my cat called?")["memories"]
        assert bank.http.get("/health").status_code == 503
    finally:
        arrived.set()
    assert "Miso" in record["text"]


def test_notes_are_overtaken_only_by_what_their_owner_has_said_since(bank, clock):
    notes = ["Has a dog. The user lives in Porto.", "用户住在台北。", "The staging database runs on port 5432."]
    ana = {"metadata": {"user_id": "ana"}}
    bank.say("The staging database runs on port 6543.", **ana)
    since = clock.ago()
    bank.say("The staging database runs on port 7000.", metadata={"user_id": "bo"})
    bank.say("The user lives in Lisbon now.", **ana)
    reply = bank.post("/agent/check-notes", notes=notes[::2], owner="ana", since=since)
    [found] = reply["lapsed"]
    assert (found["index"], found["sentence"]) == (0, "The user lives in Porto.")
    assert found["instead"]["id"] == bank.fact("Lisbon")["id"]

    bank.say("用户现在住在高雄。", **ana)
    [found] = bank.post("/agent/check-notes", notes=notes[1:], owner="ana", since=reply["as_of"])["lapsed"]
    assert found["sentence"] == "用户住在台北。"


def test_bad_requests_name_the_field(bank):
    too_many = dict.fromkeys(map(str, range(2001)))
    assert bank.post("/agent/briefing", 422, message="hi", known=too_many)["detail"][0]["loc"] == ["body", "known"]
    assert bank.post("/agent/check-notes", 422, notes=[], since="soon")["detail"][0]["loc"] == ["body", "since"]
