"""Whatever goes wrong: the source is kept, the local result serves, retries are bounded, and the operation says so."""

import json

import pytest

from tests.llm.provider import Http, refused, said

SOURCE = "My sister Wanda has a beagle. She walks him at 6 every morning."
LOCAL = SOURCE
BETTER = "My sister Wanda walks her beagle at 6 every morning."
GOOD = json.dumps({"facts": [{"cites": [{"turn": 1, "words": LOCAL}], "text": BETTER}]})
DRAFT = json.dumps({"facts": []})


def retain(bank, text=SOURCE, **item):
    operation = bank.post("/memories", items=[{"content": text, "document_id": "pets", **item}], **{"async": True})
    bank.settle()
    return lambda: bank.get(f"/operations/{operation['operation_id']}")


def status(bank):
    return bank.http.get("/v1/default/status").json()["llm"]


@pytest.mark.parametrize(
    ("reply", "words", "calls"),
    [
        (said(GOOD[:-12], "length"), "cut off", 1),
        (said(GOOD[:-12]), "cut off", 1),
        (said(f"<think>Perhaps {GOOD}"), "cut off", 1),
        ("Noted.", "not of the form", 3),
        ({"facts": "none"}, "not of the form", 3),
        ({"memories": [BETTER]}, "not of the form", 3),
        ('{"facts":' + "[" * 5000 + "]" * 5000 + "}", "not of the form", 3),
        (Http(200, "<html>a captive portal</html>"), "not of the form", 3),
        (said(None, refusal="I cannot help with that."), "refused to answer", 1),
        (said("", "content_filter"), "refused to answer", 1),
        (refused(400, "This model's maximum context length is 8192 tokens."), "too long", 1),
        (said("", "sensitive"), "refused to answer", 1),
        (Http(400, {"error": {"code": "data_inspection_failed"}}), "refused to answer", 1),
        (Http(400, {"error": {"code": "1301", "message": "敏感内容"}}), "refused to answer", 1),
        (refused(400, "Content Exists Risk"), "refused to answer", 1),
        (refused(400, "no"), "rejected", 6),
        (refused(500, "oops"), "error of its own", 3),
        (Http(200, {"error": {"code": 502, "message": "upstream"}}), "error of its own", 3),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_answer(bank, llm, rest, reply, words, calls):
    llm.script["extract"] = reply
    operation = retain(bank)
    assert operation()["status"] == "completed"
    assert words in operation()["result_metadata"]["llm"]["message"]
    for _ in range(4):
        rest(hours=1)
    assert len(llm.calls) == calls
    assert operation()["result_metadata"]["llm"]["state"] == "failed"
    assert bank.passages("pets") == [SOURCE]
    assert LOCAL in bank.recall("when is the dog walked every morning?")
    assert words in status(bank)["last_error"]
    assert status(bank)["backing_off"] == {}


@pytest.mark.parametrize(
    "answer",
    [
        f"<think>Perhaps {DRAFT}.</think>\n{GOOD}",
        f"<thought>{DRAFT}</thought>{GOOD}",
        f"Perhaps {DRAFT}\n</think>\n\n{GOOD}",
        f"Here you are {{as asked}}:\n```json\n{GOOD}\n```\nAnything else?",
        GOOD.replace("}]", "},]"),
        said([{"type": "thinking", "text": DRAFT}, {"type": "text", "text": GOOD}]),
    ],
    ids=["think", "thought", "unopened", "prose", "comma", "blocks"],
)
def test_an_answer_in_wrappings_is_read(bank, llm, answer):
    llm.script["extract"] = answer
    assert retain(bank)()["result_metadata"]["llm"]["state"] == "done"
    assert BETTER in bank.facts()


def test_invented_numbers_change_nothing(bank, llm):
    llm.script["extract"] = {
        "facts": [{"cites": [{"turn": n, "words": LOCAL}], "text": BETTER} for n in (0, -1, 2)],
        "drop": ["9"],
    }
    assert (
        "3 of its proposals, which were dropped (3 cited words that are not"
        in retain(bank)()["result_metadata"]["llm"]["message"]
    )
    assert LOCAL in bank.facts()


@pytest.mark.settings(llm_input_tokens=200)
def test_a_refusal_of_one_stretch_leaves_the_rest_to_be_read(bank, llm):
    refusal = said(None, refusal="No.")
    llm.script["extract"] = lambda call: refusal if "poison" in str(call.material["turns"]) else GOOD
    retain(bank, f"The shed holds rat poison{', and a rake' * 60}.\n\n{SOURCE}")
    assert len(llm.of("extract")) == 2
    assert BETTER in bank.facts()


@pytest.mark.parametrize("reply", [said("{", "length"), refused(400, "the request exceeds the available context size")])
def test_too_much_text_is_split_and_never_sent_again_as_it_was(bank, llm, reply):
    llm.script["extract"] = lambda call: reply if len(call.material["turns"]) > 2 else {"facts": []}
    things = ("plays the oboe", "owns a kayak", "speaks Welsh", "keeps bees", "hates olives", "works at night")
    notes = [f"The neighbour at number {number} {thing}." for number, thing in enumerate(things)]
    assert retain(bank, "\n\n".join(notes))()["result_metadata"]["llm"]["state"] == "done"
    sizes = [len(call.material["turns"]) for call in llm.of("extract")]
    assert sizes[0] == sum(sizes[1:]) == 6


def test_a_refused_key_pauses_all_calls_and_is_named_in_plain_words(bank, llm, rest):
    llm.script["any"] = refused(401, "Incorrect API key provided: key-for-tests")
    assert "MEMSIFT_LLM_KEY" in retain(bank)()["result_metadata"]["llm"]["message"]
    assert "MEMSIFT_LLM_KEY" in bank.say("The kiln is fired on Mondays.")["warnings"][0]
    assert "Mondays" in bank.post("/reflect", query="when is the kiln fired?")["text"]
    assert len(llm.calls) == 1
    assert status(bank)["backing_off"] == {"extract": 2}
    assert "key-for-tests" not in json.dumps([status(bank), bank.get("/llm-requests")])
    assert bank.post("/health/llm")["operations"][0]["status"] == "auth_failed"


def test_retry_after_is_obeyed_and_work_resumes(bank, llm, rest):
    llm.script["extract"] = refused(429, "slow down", Retry_After=900)
    operation = retain(bank)
    assert (operation()["status"], operation()["result_metadata"]["llm"]["state"]) == ("completed", "retrying")
    rest(minutes=14)
    assert len(llm.calls) == 1
    assert "rate limit" in status(bank)["paused"]
    llm.script["extract"] = GOOD
    rest(minutes=2)
    assert BETTER in bank.facts()
    assert status(bank)["paused"] is None


def test_an_account_in_arrears_waits_like_one_with_no_credit(bank, llm, rest):
    llm.script["extract"] = Http(400, {"error": {"code": "Arrearage", "message": "Access denied."}})
    retain(bank)
    for _ in range(4):
        rest(hours=2)
    assert status(bank)["backing_off"] == {"extract": 1}
    llm.script["extract"] = GOOD
    rest(hours=2)
    assert BETTER in bank.facts()


def test_a_provider_that_never_serves_is_asked_ever_less_and_then_no_more(bank, llm, rest):
    llm.script["any"] = refused(429, "no quota")
    retain(bank)
    for _ in range(12):
        rest(minutes=1)
    assert len(llm.calls) < 8
    rest(days=8)
    calls = len(llm.calls)
    rest(days=1)
    assert (len(llm.calls), status(bank)["backing_off"]) == (calls, {})


@pytest.mark.settings(llm_timeout_seconds=0.2)
def test_a_time_out(bank, llm, rest):
    llm.script["extract"] = llm.hang
    assert "timed out" in retain(bank)()["result_metadata"]["llm"]["message"]
    for _ in range(4):
        rest(hours=1)
    assert len(llm.calls) == 3
    assert LOCAL in bank.facts()


def test_down_at_start(bank, provider, rest):
    assert bank.http.get("/health").status_code == 200
    assert "cannot be reached" in retain(bank)()["result_metadata"]["llm"]["message"]
    assert LOCAL in bank.facts()
    provider.script["extract"] = GOOD
    provider.start()
    assert bank.post("/consolidation/recover") == {"retried_count": 1}
    rest()
    assert BETTER in bank.facts()


@pytest.mark.settings(llm_daily_tokens=2000)
def test_the_daily_cap_holds_across_banks_and_ends_at_midnight(bank, llm, rest):
    usage = {"prompt_tokens": 1900, "completion_tokens": 100}
    llm.script["any"] = Http(200, said(DRAFT).body | {"usage": usage})
    bank.say("The kiln is fired on Mondays.")
    bank.delete("")
    assert "tokens are spent" in retain(bank)()["result_metadata"]["llm"]["message"]
    assert status(bank)["days"][0] | {"day": ""} == {"day": "", "calls": 1, "failed": 0, "tokens": 2000}
    llm.script = {"extract": GOOD}
    bank.clock.advance(hours=12)
    bank.post("/consolidation/recover")
    rest()
    assert BETTER in bank.facts()


def test_requests_are_listed_with_no_text_and_an_idle_bank_makes_none(bank, llm, rest):
    llm.script["extract"] = GOOD
    retain(bank)
    bank.post("/mental-models", name="Dog", source_query="the beagle", trigger={"refresh_cron": "* * * * *"})
    bank.settle()
    rest(hours=1)
    calls = len(llm.calls)
    for _ in range(3):
        rest(days=1)
    assert len(llm.calls) == calls
    listed = bank.get("/llm-requests?operation=retain&status=success")
    assert [(each["total_tokens"], each["input"], each["output"]) for each in listed["items"]] == [(120, None, None)]
    assert "beagle" not in json.dumps(bank.get("/llm-requests"))
    assert sum(bucket["tokens"]["total"] for bucket in bank.get("/llm-requests/stats")["buckets"]) == 120 * calls
