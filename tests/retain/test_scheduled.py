"""Jobs that an agent runs by itself, and retains like any other turn."""


def test_a_digest_that_is_retained_every_morning_never_reaches_recall(bank):
    asked = "[IMPORTANT: You are running as a scheduled cron job. Just produce your report.]\n\nI want the news."
    digest = "The outage at Fernway was caused by an expired certificate. It was fixed by renewing the certificate."
    for day in range(3):
        bank.chat(("user", asked), ("assistant", digest), document_id=f"cron-{day}", days_ago=day)
    assert bank.memories() == bank.recall("Fernway outage") == []
