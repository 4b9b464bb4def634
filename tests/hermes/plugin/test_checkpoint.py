"""The checkpoint that Hermes can require before it compresses a conversation."""

import pytest

CAT, DOG, HOME = "My cat is called Miso.", "My dog is called Rex.", "I live in Perth."
NOTED = {"role": "assistant", "content": "Noted."}


def user(text, **more):
    return {"role": "user", "content": text, **more}


def checkpoint(session, *messages):
    session.hooks.on_pre_compress(list(messages), require_checkpoint=True)


def copies(bank, text):
    return [found["chunk_text"] for found in bank.post("/sources/search", query=text)["results"]].count(text)


def test_every_message_is_stored_once_though_the_server_is_down(agent, bank, relay):
    relay.mode = "down"
    session = agent(url=relay.url, recall_seconds=0.2)
    assert session.hooks.pre_compress_checkpoint_api_version == 2
    session.say(CAT)
    session.hear(DOG)  # It is interrupted.
    session.hear(HOME)
    history = [user(CAT), NOTED, user(DOG), user(HOME)]
    checkpoint(session, *history)
    checkpoint(agent(), *history)
    assert len(session.spooled) == 3

    session.finish(HOME)
    relay.mode = "up"
    session.leave()
    bank.settle()
    assert [copies(bank, text) for text in (CAT, DOG, HOME)] == [1, 1, 1]
    assert set(bank.facts()) == {CAT, DOG, HOME}


def test_history_from_before_the_plugin_keeps_its_date_and_its_privacy(agent, bank):
    session = agent()
    session.say(HOME)
    old, private = user("I live in Dundee.", timestamp=1_700_000_000), user(f"Off the record: {CAT}")
    checkpoint(session, old, NOTED, private, {"role": "assistant", "content": "Miso it is."}, user(HOME), NOTED)
    session.leave()
    bank.settle()
    assert bank.fact("Dundee")["mentioned_at"].startswith("2023-11")
    assert HOME in bank.facts()
    assert "Miso" not in " ".join(bank.passages("one:checkpoint"))


def test_in_a_shared_chat_a_message_of_unknown_author_is_not_the_users(agent, bank, profile):
    session = agent()
    session.hooks.initialize("one", hermes_home=str(profile), user_id="ana", chat_type="group")
    checkpoint(session, user(CAT), NOTED, user(DOG))
    session.leave()
    bank.settle()
    assert bank.facts(owner="ana") == []
    assert [copies(bank, text) for text in (CAT, DOG)] == [1, 0]


def test_a_checkpoint_that_cannot_be_written_fails_and_can_be_retried(agent, bank, profile):
    session = agent()
    (obstacle := profile / "memsift/spool").touch()
    with pytest.raises(FileExistsError):
        checkpoint(session, user(CAT), NOTED)
    obstacle.unlink()
    checkpoint(session, user(CAT), NOTED)
    session.leave()
    assert copies(bank, CAT) == 1
