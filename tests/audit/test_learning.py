"""A bank learns from what its owner throws out and asks for."""

import pytest

NOVEL = [
    "Captain Orrel has a scar across his left cheek.",
    "Captain Orrel's sister is called Ysolde.",
    "Ysolde was born in the mountain fortress of Karth.",
    "The wizard Bram is afraid of deep water.",
    "Bram owes a life debt to the queen of Karth.",
    "The queen's spymaster is secretly her brother.",
    "Ysolde carries her dead father's sword.",
    "The smuggler Finn is in love with Ysolde.",
    "The queen of Karth is blind in one eye.",
    "Finn lost two fingers in the siege of Karth.",
]
MORE, GOOD = "The wizard Bram has a twin brother who serves the queen.", "I'm allergic to penicillin."


def throw_out(bank, texts):
    for text in texts:
        bank.say(text)
    for text in texts:
        bank.patch(f"/memories/{bank.fact(text)['id']}", state="invalidated")


@pytest.fixture
def taught(bank):
    throw_out(bank, NOVEL)
    return bank


def test_more_of_the_kind_stays_out_and_other_things_are_kept(memsift, taught):
    taught.say(MORE)
    taught.chat(("user", GOOD))

    assert taught.facts() == [GOOD]
    shown = " ".join(memsift("learned").out.split())
    assert all(text in shown for text in (*NOVEL, MORE))


def test_a_few_invalidations_teach_nothing(bank):
    throw_out(bank, NOVEL[:3])
    bank.say(MORE)

    assert bank.facts() == [MORE]


def test_one_owners_invalidations_teach_nothing_about_another(taught):
    taught.say(MORE, metadata={"user_id": "ines"})

    assert taught.facts() == [MORE]


def test_it_can_be_turned_off(taught):
    taught.configure(learn_from_feedback=False)
    taught.say(MORE)

    assert taught.facts() == [MORE]


def test_examples_are_dropped_without_restoring_them_and_undo_brings_one_back(memsift, taught):
    for text in NOVEL[:6]:
        memsift("learned", "--drop", taught.fact(text)["id"][:8])
    taught.say(MORE)
    assert taught.facts() == [MORE]

    memsift("undo")
    assert len(taught.get("/learned")["examples"]) == 5


def test_a_promotion_lets_its_like_in_again(memsift, taught):
    taught.say(MORE)
    [left_out] = taught.get("/learned")["left_out"]["items"]
    memsift("promote", left_out["chunk_id"])
    taught.say(similar := "The wizard Bram also has a twin sister who serves the queen as a cook.")

    assert similar in taught.facts()


def test_what_is_promoted_again_and_again_is_kept_unasked(memsift, bank):
    for number, how in enumerate(("fine", "heavy", "great", "tired", "fresh", "stiff", "strong")):
        bank.chat(("user", f"just ran {number + 3}k and my legs feel {how}"), document_id=f"run-{number}")
        if number < 6:
            [chunk] = bank.get(f"/documents/run-{number}/chunks")["items"]
            assert chunk["left_out"]
            memsift("promote", chunk["chunk_id"])

    assert any("strong" in text for text in bank.facts())


def test_clean_proposes_what_is_there_already_of_that_kind(bank):
    bank.say(MORE)
    bank.say(GOOD)
    throw_out(bank, NOVEL)

    assert [each["text"] for each in bank.post("/clean")["changes"]["noise"]["examples"]] == [MORE]
