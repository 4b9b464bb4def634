"""Sessions in which Hermes names the author of each turn."""

import pytest

ANA = {"id": "ana", "name": "Ana", "is_bot": False}
BO = {"id": "bo", "name": "Bo", "is_bot": False}
CAT, DOG = "My cat is called Miso.", "My dog is called Rex."


@pytest.mark.parametrize("named", [{"id": "bot:scout"}, {"id": "ana"}, {"name": "Scout"}])
def test_a_bots_words_are_searchable_but_never_the_users_memories(agent, bank, named):
    session, bot = agent(user_id="ana"), named | {"is_bot": True}
    session.say(CAT, author=ANA)
    assert "Miso" not in session.hear("What is my cat called?", bot)
    session.use("remember", text="The kiln is electric.")
    session.write("Lives in Oslo.", reported="Lives in Oslo.")
    session.finish(DOG, author=bot)
    session.leave()
    bank.settle()
    assert bank.facts(owner="ana") == [CAT]
    assert DOG not in bank.facts()
    assert DOG in bank.passages("one")


def test_a_turn_that_is_stored_after_the_next_has_begun_is_still_its_authors(agent, bank):
    session = agent(user_id="ana")
    session.hear(DOG, BO)
    session.hear(CAT, ANA)
    session.finish(DOG, author=BO)
    session.finish(CAT, author=ANA)
    session.leave()
    bank.settle()
    assert [bank.facts(owner=owner) for owner in ("ana", "bo")] == [[CAT], [DOG]]


def test_each_author_recalls_and_changes_only_their_own(agent, bank):
    earlier = agent("earlier", "ana")
    earlier.say(CAT)
    earlier.leave()
    bank.settle()
    session, memory = agent(user_id="ana"), bank.fact("Miso")["id"]
    assert "Miso" in session.hear("What is my cat called?", ANA)
    assert session.hear("What is my cat called?", BO) == ""
    assert "error" in session.use("invalidate", id=memory)
    assert session.hear("What is my cat called?", {"name": "ana"}) == ""

    bank.patch(f"/memories/{memory}", state="invalidated")
    assert f"No longer holds: memory {memory}" in agent(user_id="ana").hear("Hello again", ANA)
