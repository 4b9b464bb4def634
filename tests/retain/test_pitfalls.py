"""What has made junk in other memory systems, sent as Hermes sends it."""

import pytest

OWN, OTHERS = "I live in Porto.", "I live in Oslo and I always prefer tea to coffee."


@pytest.mark.parametrize(
    "injected",
    [
        f"[ASYNC DELEGATION COMPLETE — d1]\nA subagent has finished.\n\n--- RESULT ---\n{OTHERS}",
        f"[ASYNC DELEGATION BATCH COMPLETE — d1]\n\n{OTHERS}",
        f"[IMPORTANT: Background process p1 completed (exit code 0).\nCommand: cat log\nOutput:\n[ok]\n{OTHERS}]",
        f"[Background process p1 finished with exit code 0~ Its output:\n[ok]\n{OTHERS}]",
        f"[Continuing toward your standing goal]\nGoal: {OTHERS}\n\nTake the next step.",
        f'[Session was just handed off from CLI ("Tea") to this channel. {OTHERS}]',
    ],
)
def test_a_turn_that_the_harness_wrote_in_the_users_name_leaves_nothing(bank, injected):
    bank.chat(("user", injected), ("assistant", "Noted."))
    assert bank.facts() == []


@pytest.mark.parametrize(
    "preamble",
    [
        f"[Recent channel messages]\n[Bo] Hello.\n\n[Bo] {OTHERS}\n\n[New message]\n",
        f"[Thread context — prior messages in this thread:]\nBo: {OTHERS}\n[End of thread context]\n\n",
        f'[Replying to your previous message: "{OTHERS}"]\n\n',
        "[Note: model was just switched from one to two via Acme. Adjust your self-identification accordingly.]\n\n",
        "[Triggering message id: `17` — use as `message_id` for reply/react/pin via the discord tools.]\n\n",
        "[Voice input — respond concisely and conversationally, 2-3 sentences max. No code blocks or markdown.] ",
        "[User attached file: /home/ann/plan.pdf]\n\n",
    ],
)
def test_what_the_harness_puts_before_the_users_words_is_not_theirs(bank, preamble):
    bank.chat(("user", preamble + OWN), ("assistant", "Noted."))
    assert bank.facts() == [OWN]


def test_names_that_differ_in_a_number_are_two_entities(bank):
    bank.say("Locker 41 holds the tents.", days_ago=1, entities=[{"text": "Locker 41"}])
    bank.say("Locker 42 holds the ropes.", entities=[{"text": "Locker 42"}])
    assert {entity["canonical_name"] for entity in bank.get("/entities")["items"]} == {"Locker 41", "Locker 42"}


def test_what_is_derived_from_chinese_is_chinese(bank):
    bank.chat(
        ("user", "网站打不开了，一直报错，帮我看看。"),
        ("assistant", "找到原因了：网站打不开是因为证书过期了。续签证书之后，问题已经解决。"),
        ("user", "好了，谢谢。我每周三晚上练书法。"),
    )
    made = bank.memories()
    assert any("证书过期" in fact and "续签" in fact for fact in bank.facts())
    assert "我每周三晚上练书法。" in bank.facts()
    texts = [memory["text"] for memory in made] + [
        bank.post("/reflect", query="我什么时候练书法？")["text"].split("\n")[0]
    ]
    assert [text for text in texts if any(word.isascii() and word.isalpha() for word in text.split())] == []
