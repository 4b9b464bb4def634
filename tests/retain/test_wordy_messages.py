"""Messages as people dictate them: long, with the lasting part somewhere in the middle."""

import pytest

RAMBLE = (
    "Okay so I was looking at what you sent me and I think it is mostly fine, I mean it is a bit long, but we can come "
    "back to that later, and I also wanted to ask about the other thing but I forget now what it was. "
)


def test_a_fact_is_found_far_into_a_long_message(bank):
    fact = "My sister Oona has been running the family orchard in Tralee since our father retired."
    bank.chat(("user", f"{RAMBLE * 3}{fact} {RAMBLE}"), ("assistant", "Understood."))
    assert bank.facts() == [fact]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("Could you set up a job that sends me the tide times every morning at six?", ["tide times", "every morning"]),
        ("每天晚上九点把当天的订单数汇总发给我", ["每天晚上九点", "订单数"]),
    ],
)
def test_a_standing_job_is_kept_with_its_schedule(bank, said, words):
    bank.chat(("user", said), ("assistant", "OK."))
    [fact] = bank.facts()
    assert all(each in fact for each in words)


@pytest.mark.parametrize("said", ["Send me last week's weekly report.", "Why does it email me every morning?"])
def test_talk_of_a_schedule_is_no_standing_job(bank, said):
    bank.chat(("user", said), ("assistant", "One moment."))
    assert bank.facts() == []


def test_each_numbered_answer_keeps_its_own_question(bank):
    questions = "1. How many people work at your bakery?\n2. What is its monthly rent?\n3. Which till does it use?"
    bank.chat(("user", "Help me budget for my bakery."), ("assistant", questions), ("user", "1.14\n3. Zettle\n2. 2600"))
    assert sorted(bank.facts()) == [
        "How many people work at your bakery? 14",
        "What is its monthly rent? 2600",
        "Which till does it use? Zettle",
    ]
