"""What a person asks not to have stored, or to have forgotten, and how far a known secret is masked."""

import json

import pytest

from memsift.text.privacy import is_off_the_record, to_forget

TOKEN = "ghp_" + "q8Zr2LmX0vT4bNw7Hs3Kd9Pc5Fy1Ej6Ua2Go"


def everything(bank, document="chat"):
    return json.dumps(
        [bank.get(f"/documents/{document}"), bank.passages(document), bank.memories(state="all")], ensure_ascii=False
    )


def test_a_private_section_is_not_stored_nor_the_reply_that_repeats_it(bank):
    bank.chat(
        ("user", "<private>I have had lupus since 2019.</private> I live in Dundee, find me a late pharmacy."),
        ("assistant", "Sorry to hear about the lupus. There is one on Dock Street."),
    )
    assert "lupus" not in everything(bank)
    assert "Dundee" in everything(bank)
    assert "Dock Street" in everything(bank)


@pytest.mark.parametrize(
    "note", ["The kiln is electric. <private>I have lupus.</private>", "The kiln is electric. <PRIVATE>I have lupus."]
)
def test_nor_in_a_note(bank, note):
    bank.say(note, document_id="chat")
    assert bank.facts() == ["The kiln is electric."]
    assert "lupus" not in everything(bank)


@pytest.mark.parametrize(
    "said",
    [
        "Don't save this, but I have lupus.",
        "I have lupus. please dont put that in your memory",
        "Off the record: I have lupus",
        "這件事別記下來，我有 lupus",
        "我有 lupus，不要存到记忆里",
    ],
)
@pytest.mark.parametrize("is_apart", [False, True], ids=["with its reply", "the reply sent apart"])
def test_an_exchange_that_is_off_the_record(bank, said, is_apart):
    bank.chat(("user", "I live in Dundee."), ("assistant", "Noted."))
    exchange = [("user", said), ("assistant", "I will not store that you have lupus.")]
    for turns in [exchange[:1], exchange[1:]] if is_apart else [exchange]:
        bank.chat(*turns)
    assert "lupus" not in everything(bank)
    assert bank.facts() == ["I live in Dundee."]


def test_asked_just_afterwards_it_takes_the_exchange_before(bank):
    bank.chat(("user", "I live in Dundee."), ("assistant", "Noted."))
    bank.chat(("user", "I have lupus."), ("assistant", "Lupus, I see."))
    bank.chat(("user", "oh, don't remember that"), ("assistant", "Gone."))
    assert "lupus" not in everything(bank).lower()
    assert bank.facts() == ["I live in Dundee."]


@pytest.mark.parametrize(
    "text",
    [
        "don't save this file yet",
        "Don't store that in localStorage.",
        "I don't remember that.",
        "don't keep it in memory for longer than a request",
        "He cut the drums off the record.",
        "这个文件不要保存",
        "别记错了，是周三",
        "forget about the tests for now",
        "Don't forget what I said about the tests.",
        "别忘了我说的端口",
        "我忘了我说的是哪个端口",
    ],
)
def test_other_senses(text):
    assert not is_off_the_record(text)
    assert not to_forget(text)


@pytest.mark.parametrize(
    ("fact", "request_"),
    [
        ("My sister Orla lives in Galway.", "Forget what I said about my sister."),
        ("I am a strict vegetarian.", "please forget everything I told you about my diet"),
        ("我对花生过敏。", "把我之前说的花生过敏的事忘掉吧"),
    ],
)
def test_a_request_to_forget_retires_that_and_is_no_memory(bank, fact, request_):
    bank.say(fact, 2)
    bank.say("The kiln is electric.", 2)
    bank.chat(("user", request_), ("assistant", "Done."))
    assert bank.facts() == ["The kiln is electric."]
    assert bank.facts(state="invalidated") == [fact]


def test_a_request_that_fits_nothing_forgets_nothing(bank):
    bank.say("The kiln is electric.", 2)
    bank.say("My sister Orla lives in Galway.", 2, metadata={"user_id": "ines"})
    bank.chat(("user", "Forget what I said about my sister."), ("assistant", "Done."))
    assert len(bank.facts()) == 2


@pytest.mark.parametrize(
    "said", ["I moved to Perth last month, I live in Perth now.", "Forget what I said about Dundee."]
)
def test_a_rewound_turn_leaves_nothing_and_what_it_ended_holds_again(bank, clock, said):
    bank.chat(("user", "I live in Dundee."), ("assistant", "Noted."), days_ago=90)
    since = clock().isoformat()
    bank.chat(("user", said), ("assistant", "All right."))
    assert "I live in Dundee." not in bank.facts()
    times = {"since": since, "until": clock().isoformat()}
    assert bank.post("/documents/chat/rewind", **times)["chunks_deleted"] == 2
    assert bank.facts() == ["I live in Dundee."]
    assert said not in everything(bank)
    assert bank.post("/documents/chat/rewind", **times)["chunks_deleted"] == 0


def test_a_secret_is_masked_again_only_in_its_own_scope(chunks):
    chunks.say("The wifi password is Room-2204b.", metadata={"user_id": "ines"})
    for owner in ("ines", "ravi"):
        chunks.say("We meet in Room-2204b.", metadata={"user_id": owner})
    assert chunks.facts()[1:] == ["We meet in [secret].", "We meet in Room-2204b."]


def test_an_ordinary_word_or_amount_outlives_its_use_as_a_secret(bank):
    bank.chat(
        ("user", "The door code is 250000. I run it with REDIS_PASSWORD=redis."),
        ("assistant", "All right."),
        ("user", "The roof will cost 250000, and we cache in redis."),
    )
    assert bank.passages("chat")[::2] == [
        "The door code is [secret]. I run it with REDIS_PASSWORD=[secret].",
        "The roof will cost 250000, and we cache in redis.",
    ]


@pytest.mark.parametrize(
    "turns",
    [
        ["I'll send the admin password in a moment", "Take your time.", "back now", "Welcome back.", "Qd7!harrow52"],
        ["the password is Fir5t-go!", "That was refused.", "oops try Qd7!harrow52"],
        ["服务器密码等下给你", "好的。", "Qd7!harrow52"],
    ],
)
def test_a_value_that_comes_later_or_as_a_second_try(bank, turns):
    for at, text in enumerate(turns):
        bank.chat(("assistant" if at % 2 else "user", text))
    assert "harrow" not in everything(bank)


def test_a_token_in_an_id_or_a_tag_is_masked_and_both_still_work(bank):
    name, tag = f"sync-{TOKEN}".replace("-", " ", 1), f"key:{TOKEN}"
    for text in ("The kiln is electric.", "The wheel is in the shed."):
        bank.say(text, document_id=name, tags=[tag], update_mode="append")
    assert TOKEN not in everything(bank, name)
    assert len(bank.passages(name)) == 2
    assert bank.recall("kiln", tags=[tag], tags_match="all_strict") == ["The kiln is electric."]
