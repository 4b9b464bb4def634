import pytest

from tests.llm.provider import refused

KILN, ASKED = "The kiln is fired on Mondays.", "When is the kiln fired?"
DAY = {"type": "object", "properties": {"day": {"enum": ["Monday"]}}, "required": ["day"]}


@pytest.fixture(autouse=True)
def _kiln(bank, llm):
    bank.say(KILN)
    llm.script["reflect"] = lambda call: {"answer": "On Mondays.", "records": [call.number("kiln")]}


def test_the_answer_cites_real_ids(bank):
    reply = bank.post("/reflect", query=ASKED, include={"facts": {}, "tool_calls": {}})
    cited = bank.fact("kiln")["id"]
    assert reply["text"].startswith("On Mondays.")
    assert cited in reply["text"]
    assert [memory["id"] for memory in reply["based_on"]["memories"]] == [cited]
    assert (reply["usage"]["total_tokens"], len(reply["trace"]["llm_calls"]), reply["warnings"]) == (120, 1, [])


def test_with_no_record_there_is_no_call(bank, llm):
    assert bank.post("/reflect", query="What is my blood type?")["text"] == "I found no record of that."
    assert llm.of("reflect") == []


def test_the_llm_may_say_that_the_records_hold_no_answer(bank, llm):
    llm.script["reflect"] = {"answer": "", "records": []}
    assert bank.post("/reflect", query="How hot is the kiln fired?")["text"].startswith("I found no record of that.")


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": "On Mondays.", "records": [1, 42]},
        {"answer": "On Mondays.", "records": []},
        {"answer": "On Mondays [0b9f6c1e-1111-4222-8333-444455556666].", "records": [1]},
        {"answer": "On Mondays, in kiln-b7.", "records": [1]},
        {"answer": "On Mondays at 9.", "records": [1]},
        {"answer": "On Mondays, by Mallory.", "records": [1]},
        {"answer": "窑在火星。", "records": [1]},
        {"answer": "Bananas are yellow.", "records": [1]},
        "Noted.",
        refused(503, "busy"),
    ],
)
def test_an_unfounded_or_failed_answer_gives_way_to_the_records(bank, llm, reply):
    llm.script["reflect"] = reply
    answer = bank.post("/reflect", query=ASKED, response_schema=DAY)
    assert answer["text"].startswith(f"The closest records:\n- {KILN}")
    assert "closest records are given instead" in answer["warnings"][0]
    assert answer["structured_output_error"]


def test_a_record_invalidated_during_the_call_is_not_served(bank, llm):
    def answer(_):
        bank.patch(f"/memories/{bank.fact('kiln')['id']}", state="invalidated")
        return {"answer": "On Mondays.", "records": [1]}

    llm.script["reflect"] = answer
    heading, quote = bank.post("/reflect", query=ASKED)["text"].splitlines()
    assert heading.startswith("I found no record of that.")
    assert "[ruled wrong" in quote


def test_directives_mission_and_disposition_reach_the_prompt(bank, llm):
    bank.configure(reflect_mission="You run a pottery.", disposition_skepticism=5)
    for content, more in {"Be brief.": {}, "Use French.": {"tags": ["fr"]}, "Shout.": {"is_active": False}}.items():
        bank.post("/directives", name=content, content=content, **more)

    def applied(**options):
        reply = bank.post("/reflect", query=ASKED, include={"facts": {}}, **options)
        contents = [directive["content"] for directive in reply["based_on"]["directives"]]
        assert contents == [each for each in ("Be brief.", "Use French.", "Shout.") if each in llm.calls[-1].system]
        return contents

    assert applied() == applied(tags=["de"]) == ["Be brief."]
    assert applied(tags=["fr"]) == applied(apply_all_directives=True) == ["Be brief.", "Use French."]
    assert all(words in llm.calls[-1].system for words in ("You run a pottery.", "in doubt"))


def test_directives_can_be_read_changed_and_deleted(bank):
    low, high = (bank.post("/directives", name="Rule", content="Be kind.", priority=n)["id"] for n in (1, 5))
    assert [each["id"] for each in bank.get("/directives")["items"]] == [high, low]
    assert bank.patch(f"/directives/{low}", is_active=False, name=None)["name"] == "Rule"
    assert (bank.get("/directives")["total"], bank.get("/directives", active_only=False)["total"]) == (1, 2)
    bank.delete(f"/directives/{high}")
    bank.get(f"/directives/{high}", status=404)


@pytest.mark.parametrize(("given", "output"), [({"day": "Monday"}, {"day": "Monday"}), ({"day": "Friday"}, None)])
def test_a_response_schema_is_enforced(bank, llm, given, output):
    llm.script["other"] = given
    reply = bank.post("/reflect", query=ASKED, response_schema=DAY)
    assert (reply["structured_output"], bool(reply["structured_output_error"])) == (output, output is None)
    assert reply["text"].startswith("On Mondays.")


def test_a_schema_is_checked_and_never_fetched(bank, llm):
    assert "JSON Schema" in bank.post("/reflect", 400, query=ASKED, response_schema={"type": 7})["detail"]
    for schema in ({"$ref": f"{llm.url}/schema"}, {"$ref": "#"}, {"type": "object", "$ref": "#/type"}):
        assert bank.post("/reflect", query=ASKED, response_schema=schema)["structured_output_error"]
    assert llm.fetched == []


@pytest.mark.parametrize(
    ("answer", "is_served"),
    [
        ("The 2 glazes cost 65 euros in all.", True),
        ("The blue glaze costs 15 euros more.", True),
        ("The glazes cost 70 euros.", False),
    ],
)
def test_it_may_count_add_up_and_compare_what_it_cites(bank, llm, answer, is_served):
    bank.say("The blue glaze costs 40 euros.")
    bank.say("The green glaze costs 25 euros.")
    llm.script["reflect"] = lambda call: {"answer": answer, "records": [call.number("blue"), call.number("green")]}
    assert bank.post("/reflect", query="what do the glazes cost?")["text"].startswith(answer) == is_served
