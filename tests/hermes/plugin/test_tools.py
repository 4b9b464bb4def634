"""The agent's tools."""


def test_a_memory_is_made_corrected_dropped_and_restored_by_id(agent, bank):
    session = agent()
    [old] = session.use("remember", text="The office is in Porto.")["remembered"]
    corrected = session.use("correct", id=old["id"], text="The office is in Lisbon.", reason="we moved")
    new = corrected["memory"]
    assert corrected["verification"]["passed"]
    assert session.use("recall", query="Where is the office?")["memories"] == [new]
    assert session.use("why", id=new["id"])["replaced"] == [old | {"status": "superseded"}]

    assert session.use("invalidate", id=new["id"][:8])["verification"]["passed"]
    assert "no record" in session.use("reflect", query="Where is the office?")["answer"]
    restored = session.use("restore", id=new["id"])
    assert restored["verification"]["passed"]
    assert new["id"] in session.use("reflect", query="Where is the office?")["answer"]

    assert session.use("why", id=new["id"])["history"][-1]["actor"] == "hermes"
    bank.post("/undo", action_id=restored["action_id"])
    assert session.use("recall", query="Where is the office?")["memories"] == []


def test_the_words_that_ask_for_a_memory_to_be_dropped_do_not_bring_it_back(agent, bank):
    bank.say("My cat is called Miso.")
    session, message = agent(), "My cat is called Miso. Please drop that memory."
    session.hear(message)
    session.use("invalidate", id=bank.fact("Miso")["id"])
    session.finish(message)
    session.leave()
    bank.settle()
    assert "Miso" not in "".join(bank.facts())


def test_a_long_source_is_cut_to_the_words_that_were_sought(agent, bank):
    bank.chat(("tool", "line of output\n" * 150 + "ECONNRESET at last\n"))
    [match] = agent().use("search_sources", query="econnreset")["matches"]
    assert "ECONNRESET" in match["text"]
    assert len(match["text"]) <= 1500


def test_bad_arguments_are_named(agent, bank):
    session = agent()
    assert session.use("recall") == session.use("recall", query=7) == {"error": "query: expected some text"}
    assert "first 8 characters" in session.use("invalidate", id="1234abc")["error"]
    assert "error" in session.use("why", id="../../stats")
    assert session.use("run") == {"error": "there is no tool memsift_run"}
    assert [schema["parameters"]["required"] for schema in session.hooks.get_tool_schemas()][4] == ["id", "text"]


def test_in_an_outage_remember_is_queued_and_health_says_so(agent, bank, relay):
    relay.mode = "down"
    session = agent(url=relay.url)
    assert "queued" in session.use("remember", text="The office is in Porto.")
    assert "does not answer" in session.use("recall", query="office")["error"]
    health = session.use("health")
    assert (health["status"], health["turns_waiting"]) == ("unreachable", 1)
    relay.mode = "up"
    assert session.use("health")["status"] == "healthy"
    bank.settle()
    assert bank.facts() == ["The office is in Porto."]
