"""Which memories a message brings, and the reasons given for the rest."""

import pytest

ALLERGY, BRANCH = "I'm allergic to sesame.", "We release from the stable branch only."
LIVE, TRIAL = "The production database listens on port 6432.", "The staging database listens on port 7432."
KNEE, DOG = "我膝盖不好，不能爬山。", "Our dog Pilot is terrified of fireworks."


@pytest.fixture
def bank(bank):
    for text in (ALLERGY, BRANCH, LIVE, TRIAL, KNEE, DOG):
        bank.say(text, tags=["home"], metadata={"user_id": "ana"})
    return bank


def reasons(bank, query, **options):
    return {
        each["text"]: each["why"] for each in bank.post("/memories/recall/explain", query=query, **options)["memories"]
    }


@pytest.mark.parametrize(
    ("message", "needed"),
    [
        ("pick a takeaway for me tonight", ALLERGY),
        ("帮我点个外卖当晚饭", ALLERGY),
        ("plan a hike for the weekend", KNEE),
        ("which branch do we release from", BRANCH),
    ],
)
def test_a_message_brings_what_it_needs_and_nothing_else(bank, message, needed):
    assert bank.recall(message) == [needed]


def test_of_two_that_differ_in_one_word_the_one_asked_for_comes_first(bank):
    assert bank.recall("what port is the staging database on") in ([TRIAL], [TRIAL, LIVE])


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Carol plays the cello in an orchestra.", "which of them is a musician?"),
        ("Sam broke his wrist skiing.", "who got injured"),
        ("小李养了两只鹦鹉。", "谁家有鸟"),
    ],
)
def test_a_question_need_share_no_word_with_its_answer(bank, fact, question):
    bank.say(fact)
    assert bank.recall(question)[0] == fact


@pytest.mark.parametrize(
    "message",
    [
        "explain how tides work",
        "今天下午写一首关于秋天的诗",
        "今天下午",
        "what's on today?",
        "good morning!",
        "what does this mean\n10:00:01 INFO production database port open\n10:00:02 INFO staging database port open",
        "<goal>\nwrite a limerick\n</goal>\nRules: report each production database, its port, and the release branch.",
    ],
)
def test_what_is_around_a_request_recalls_nothing(bank, message):
    assert bank.recall(message) == []


def test_a_question_about_a_day_alone_is_answered_by_the_date(bank):
    bank.say("The boiler is a Vaillant.", days_ago=1)
    assert bank.recall("what did I tell you yesterday?") == ["The boiler is a Vaillant."]
    assert bank.recall("我昨天说了什么") == ["The boiler is a Vaillant."]


def test_a_follow_up_is_read_with_the_turn_before(bank):
    def briefed(message):
        reply = bank.post("/agent/briefing", message=message, previous="I need to connect to the staging database")
        return [memory["text"] for memory in reply["memories"]]

    assert TRIAL not in bank.recall("remind me of the number?")
    assert briefed("remind me of the number?")[0] == TRIAL
    assert briefed("and for production?")[0] == LIVE
    assert briefed("thanks!") == []


def test_a_broad_question_brings_several_answers(bank):
    about = ["Mirela is my sister.", "Mirela lives in Cluj.", "Mirela works as a dentist.", "Mirela has twins."]
    for text in about:
        bank.say(text)
    found = set(bank.recall("what do you know about Mirela?"))
    assert found <= set(about)
    assert len(found) >= 3


def test_an_unlabelled_memory_earns_its_place_outside_a_bank_of_chunks(bank):
    bank.configure(retain_extraction_mode="chunks")
    bank.say("The ferry leaves the port at noon.")
    bank.configure(retain_extraction_mode="concise")
    assert bank.recall("what port is the staging database on") == [TRIAL]


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({}, "returned"),
        ({"tags": ["work"], "tags_match": "any_strict"}, "other_tags"),
        ({"owner": "bo"}, "other_owner"),
        ({"types": ["experience"]}, "other_type"),
        ({"as_of": "2020-01-01T00:00:00Z"}, "later"),
        ({"max_tokens": 0}, "budget"),
        ({"min_scores": {"final": 99}}, "under_min_scores"),
    ],
)
def test_a_named_memory_gets_its_true_reason(bank, options, why):
    assert reasons(bank, "am I allergic to anything?", memory=bank.fact("sesame")["id"], **options) == {ALLERGY: why}


def test_a_memory_is_named_by_its_words_however_far_it_is(bank):
    assert reasons(bank, "am I allergic to anything?", memory="stable branch") == {BRANCH: "irrelevant"}
    assert reasons(bank, "hello!", memory="sesame") == {ALLERGY: "nothing_asked"}
    assert reasons(bank, "hello!", memory="no such words") == {}


def test_what_a_filter_hides_is_among_the_near_misses(bank):
    assert reasons(bank, "am I allergic to anything?", owner="bo")[ALLERGY] == "other_owner"
    assert ALLERGY not in str(bank.post("/memories/recall", query="am I allergic to anything?", owner="bo", trace=True))


@pytest.mark.parametrize("message", ["晚饭吃什么", "帮我点个外卖当晚饭"])
def test_a_short_chinese_fact_is_found_by_an_everyday_request(bank, message):
    bank.say(allergy := "我对花生过敏。")
    assert allergy in bank.recall(message)
