"""Turns and built-in writes, on their way to the server."""

import json
import socket

import pytest

from tests.hermes.plugin.stand_ins import serving


def sources(bank, words):
    return [found["chunk_text"] for found in bank.post("/sources/search", query=words)["results"] if found["verbatim"]]


def call(name, output, **arguments):
    asked = {"id": name, "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "tool_calls": [asked]}, {"role": "tool", "tool_call_id": name, "content": output}


def test_tool_output_is_searchable_and_masked_but_recalled_text_is_not_stored(agent, bank):
    session = agent()
    output = json.dumps({"output": '连接被拒绝 on "db7"\nDB_PASSWORD=Zx81kQp2vv', "error": None})
    recalled = call("memsift_recall", "an old secret plan")
    session.say("Why is it down?", *call("terminal", output, command="systemctl status db7"), *recalled)
    session.leave()
    [stored] = sources(bank, '连接被拒绝 on "db7"')
    assert "systemctl status db7" in stored
    assert "Zx81kQp2vv" not in stored
    assert sources(bank, "old secret plan") == []


@pytest.mark.parametrize("fault", ["down", "mute", "hung"])
def test_nothing_is_lost_or_doubled_by_an_outage(agent, bank, relay, fault):
    relay.mode = fault
    session = agent(url=relay.url, recall_seconds=0.2)
    for message in ("My cat is called Miso.", "ok", "ok"):
        assert session.say(message) == ""
    assert len(session.spooled) == 3
    relay.mode = "up"
    relay.released.set()
    agent("two", recall_seconds=7).leave()
    session.leave()
    assert session.spooled == []
    assert [len(sources(bank, words)) for words in ("called Miso", "ok")] == [1, 2]


@pytest.mark.parametrize("ending", ["on_pre_compress", "on_session_end"])
def test_turns_are_batched_and_the_rest_flushed(agent, bank, relay, ending):
    session = agent(url=relay.url, retain_every_n_turns=3)
    for number in range(4):
        session.say(f"Step {number}")
        session.hooks._spool.wait(10)
        assert len(session.spooled) == (number + 1) % 3
    assert relay.passed.count(("POST", "/v1/default/banks/default/memories")) == 1
    getattr(session.hooks, ending)([])
    session.hooks._spool.wait(10)
    assert len(sources(bank, "Step")) == 4


@pytest.mark.parametrize(("status", "detail"), [(401, "not now"), (403, "not now"), (421, "not now"), (503, ["later"])])
def test_a_turn_waits_out_a_refusal_that_is_not_its_own_fault(agent, status, detail):
    with serving(lambda *_: (status, "application/json", json.dumps({"detail": detail}).encode())) as url:
        session = agent(url=url)
        session.finish("My cat is called Miso.")
        session.hooks._spool.wait(10)
        assert (len(session.spooled), session.hooks._spool.problem) == (1, str(detail))


@pytest.mark.parametrize("context", [{"agent_context": "subagent"}, {"platform": "cron"}])
def test_the_turns_of_an_agent_with_no_user_are_not_stored(agent, profile, context):
    session = agent(retain_every_n_turns=9)
    session.hooks.initialize("job", hermes_home=str(profile), **context)
    session.finish("Write the morning's digest of the news.")
    assert session.spooled == []


@pytest.mark.parametrize("variable", [("HERMES_SESSION_SOURCE", "kanban"), ("HERMES_KANBAN_TASK", "t_1")])
def test_a_kanban_workers_turns_are_not_stored(agent, monkeypatch, variable):
    monkeypatch.setenv(*variable)
    session = agent(retain_every_n_turns=9)
    session.finish("Work on the task.")
    assert session.spooled == []


def test_an_entry_that_is_refused_or_damaged_is_set_aside(agent, bank):
    session = agent(retain_every_n_turns=9)
    for message in ("first", "second", "third"):
        session.finish(message)
    session.spooled[0].write_text("{")
    session.spooled[1].write_text('{"retain": {"content": ""}}')
    health = session.use("health")
    assert (health["turns_waiting"], health["turns_refused"]) == (0, 2)
    assert sources(bank, "third") == ["third"]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"retain_every_n_turns": "three"}, "'retain_every_n_turns' must be a value such as 1"),
        ({"url": "http://[::1:8888"}, "URL is not valid"),
        ({"server_environment": {"MEMSIFT_PORT": 0}}, "must be in quotes"),
    ],
)
def test_turns_wait_while_the_settings_are_wrong(agent, bank, url, wrong, cause):
    broken = agent(**wrong)
    assert cause in broken.warnings[0]
    broken.say("My cat is called Miso.")
    agent("two", retain_every_n_turns=1, url=url, server_environment={}).leave()
    assert sources(bank, "Miso")


def test_built_in_writes_are_mirrored_but_not_what_was_there_before(agent, bank, profile):
    (profile / "memories/USER.md").write_text("Has a dog.")
    session = agent()

    def mirrored():
        session.leave()
        bank.settle()
        return bank.facts(state="all")

    session.write("Has a dog.", "Lives in Porto.", reported="Lives in Porto.")
    assert mirrored() == ["Lives in Porto."]
    session.write("Has a dog.", "Works as a nurse.")
    assert mirrored() == ["Works as a nurse."]
    session.write(reported="")
    assert mirrored() == []


def test_on_a_shared_gateway_an_entry_of_unknown_author_is_not_mirrored(agent, bank):
    ana, bo = agent("a", "ana"), agent("b", "bo")
    ana.write("Lives in Porto.")
    bo.write("Lives in Porto.", "Works as a nurse.", reported="Works as a nurse.")
    bo.leave()
    bank.settle()
    assert bank.facts() == bank.facts(owner="bo") == ["Works as a nurse."]


@pytest.fixture
def launcher(tmp_path):
    """Settings under which starting a server only leaves a line in the log."""
    return {"start_server": True, "home": str(tmp_path / "elsewhere"), "port": 0, "command": ["/bin/sh", "-c", ":"]}


def was_started(profile):
    return (profile / "memsift/server.log").exists()


def test_a_server_that_is_not_ready_is_not_replaced(agent, profile, launcher):
    with serving(lambda *_: (503, "application/json", b'{"status": "starting"}')) as url:
        session = agent(url=url, **launcher)
        session.say("My cat is called Miso.")
        session.leave()
        assert len(session.spooled) == 1
        session.abandon()
    assert not was_started(profile)


def test_a_server_is_started_at_a_silent_local_url_unless_another_store_has_answered_there(agent, profile, launcher):
    with serving(lambda *_: (200, "application/json", b'{"home": "/data"}')) as url:
        agent(url=url, recall_seconds=0.3, **launcher).hooks._server.reach(5)
    with socket.socket() as closed:
        closed.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        closed.bind(("127.0.0.1", int(url.rpartition(":")[2])))
        agent("two").hear("Hello")
        assert not was_started(profile)
        (profile / "memsift/elsewhere.json").unlink()
        agent("three").hear("Hello")
        assert was_started(profile)


def test_nothing_is_sent_to_another_store_that_has_taken_the_local_servers_port(agent, bank, url, tmp_path, launcher):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/server.url").write_text(url)
    session = agent(**launcher | {"url": "", "start_server": False})
    session.say("My cat is called Miso.")
    session.leave()
    assert (len(session.spooled), sources(bank, "Miso")) == (1, [])


def test_a_server_on_this_machine_is_reached_without_the_proxy(agent, bank, monkeypatch):
    bank.say("My cat is called Miso.")
    with serving(lambda *_: None) as broken_proxy:
        monkeypatch.setenv("http_proxy", broken_proxy)
        monkeypatch.setenv("no_proxy", "")
        assert "Miso" in agent().hear("What is my cat called?")
