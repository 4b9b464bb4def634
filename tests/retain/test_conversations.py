"""What is said over several turns comes out as one statement that stands alone."""

import json

import pytest

OFFER = """Three would suit a shop of your size:

1. **Square**: no monthly fee
2. **SumUp**: the cheapest reader
3. **Zettle**: good stock tools

Things to consider:
- Always test a reader before a busy day.
- Never share the admin login.

I would take Zettle. Which do you want?"""
ASKED = [("user", "need a card reader for the flower stall, what is there"), ("assistant", OFFER)]


def said(bank, *turns, **options):
    for at in range(0, len(turns), 2):
        bank.chat(*turns[at : at + 2], **options)
    return bank.facts()


@pytest.mark.parametrize(("reply", "chosen"), [("the second", "SumUp"), ("1", "Square"), ("last one", "Zettle")])
def test_a_choice_names_what_was_chosen_and_for_what(bank, reply, chosen):
    [fact] = said(bank, *ASKED, ("user", reply), ("assistant", "Ordered."))
    assert "card reader" in fact
    assert [name for name in ("Square", "SumUp", "Zettle") if name in fact] == [chosen]


def test_an_accepted_proposal_is_kept(bank):
    proposal = "I suggest moving the nightly backups to Backblaze B2. Shall I go ahead?"
    [fact] = said(
        bank, ("user", "the backup disk is nearly full, ideas?"), ("assistant", proposal), ("user", "sure, do that")
    )
    assert "Backblaze" in fact


def test_the_latter_is_one_side_of_a_question(bank):
    asked = "Should I add a GitLab pipeline or use your Drone server?"
    [fact] = said(bank, ("user", "set up CI for the shop's site"), ("assistant", asked), ("user", "the latter"))
    assert fact.endswith(": use your Drone server")


def test_what_the_user_lists_about_themselves_is_kept(bank):
    facts = said(bank, ("user", "a few things about me:\nI live in Oslo.\nI have two kids."))
    assert sorted(facts) == ["I have two kids.", "I live in Oslo."]


def test_a_choice_in_chinese(bank):
    offer = "有三种：\n\n**A. 顺丰**：最快\n\n**B. 圆通**：最便宜\n\n**C. 邮政**：哪里都到\n\n你选哪个？"
    [fact] = said(bank, ("user", "店里发货用哪家快递好"), ("assistant", offer), ("user", "C"), ("assistant", "好的。"))
    assert ("快递" in fact, "邮政" in fact, "顺丰" in fact) == (True, True, False)


def test_options_and_advice_that_nobody_took_leave_nothing(bank):
    assert said(bank, *ASKED, ("user", "hmm let me think about it"), ("assistant", "Sure.")) == []


def test_an_answer_keeps_its_question(bank):
    [fact] = said(
        bank,
        ("user", "set up the deploy"),
        ("assistant", "Which region does production run in?"),
        ("user", "Frankfurt"),
    )
    assert "region" in fact
    assert fact.endswith("Frankfurt")


def test_a_new_value_keeps_its_subject(bank):
    turns = [
        ("user", "how long do we keep audit logs"),
        ("assistant", "Audit logs are kept for 14 days."),
        ("user", "make it 90 days"),
    ]
    [fact] = said(bank, *turns)
    assert ("udit logs" in fact, "90" in fact, "14" in fact) == (True, True, False)


def test_a_pronoun_is_given_its_name(bank):
    turns = [
        ("user", "who wrote to me today"),
        ("assistant", "One mail, from Hedda Brandvold."),
        ("user", "ah she is my landlord"),
    ]
    [fact] = said(bank, *turns)
    assert ("Hedda" in fact, "landlord" in fact) == (True, True)


def test_an_aside_is_cut_out_of_its_request(bank):
    [fact] = said(bank, ("user", "find me a lunch place near the station, i am coeliac, and book it for 1pm"))
    assert ("coeliac" in fact, "book" in fact) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "the dialog must close when you click outside it",
        "按钮不要用红色，往左挪一点",
        "[Ola Berg] can you list my open tickets",
    ],
)
def test_an_order_for_the_moment_leaves_nothing(bank, text):
    assert said(bank, ("user", text), ("assistant", "Done. As a rule, always keep dialogs small.")) == []


def test_a_gateways_stamp_is_no_part_of_a_statement(bank):
    assert said(bank, ("user", "[Mon 2026-06-15 09:12] Ola Berg: I am allergic to walnuts.")) == [
        "I am allergic to walnuts."
    ]


def test_what_is_taken_back_goes_and_what_it_replaced_returns(bank):
    bank.say("I prefer window seats on flights.", days_ago=9)
    assert "aisle" in "".join(said(bank, ("user", "I prefer aisle seats on flights now"), ("assistant", "OK.")))
    assert said(bank, ("user", "actually scratch that"), ("assistant", "OK.")) == ["I prefer window seats on flights."]


def test_a_correction_takes_back_only_what_it_is_about(bank):
    turns = [
        ("user", "My bank is Triodos."),
        ("assistant", "OK."),
        ("user", "My gym is Northside."),
        ("assistant", "OK."),
    ]
    facts = said(bank, *turns, ("user", "oops, I got the first one wrong, my bank is Monzo"))
    assert ("My gym is Northside." in facts, "My bank is Triodos." in facts) == (True, False)


def test_a_role_play_is_not_biography(bank):
    turns = [
        ("user", "lets practise a job interview, i'll pretend to be a pilot"),
        ("assistant", "Tell me about yourself."),
    ]
    assert said(bank, *turns, ("user", "I have flown cargo planes for ten years and I live in Anchorage.")) == []


def test_a_block_of_code_that_runs_over_several_passages_is_still_code(bank):
    code = "\n".join(["// I live in Tromso and I am a vet."] * 300)
    assert said(bank, ("user", f"```\n{code}\n```\nI am allergic to walnuts.")) == ["I am allergic to walnuts."]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"metadata": {"user_id": "ada"}}, {"metadata": {"user_id": "bo"}}),
        ({"tags": ["private"]}, {"tags": ["shared"]}),
    ],
)
def test_no_memory_takes_words_from_turns_that_its_readers_may_not_see(bank, theirs, ours):
    bank.chat(*ASKED, **theirs)
    bank.chat(("user", "the second"), **ours)
    assert bank.facts() == []


def test_a_strategy_reaches_the_extractor(bank):
    bank.configure(retain_strategies={"quiet": {"ignore_examples": ["My favourite colour is blue"]}})
    content = json.dumps([{"role": "user", "content": "My favourite colour is green."}])
    bank.say(content, strategy="quiet")
    assert bank.facts() == []
    bank.say(content)
    assert len(bank.facts()) == 1
