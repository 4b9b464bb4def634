"""Each real agent, with memsift installed, against a mock model."""

import pytest

from tests.agents.model import Model
from tests.agents.programs import ClaudeCode, Codex, OpenClaw
from tests.hermes.plugin.conftest import hermes, profile  # noqa: F401
from tests.hermes.plugin.stand_ins import serving

pytestmark = pytest.mark.slow
each_agent = pytest.mark.parametrize("program", [ClaudeCode, Codex, OpenClaw])


@pytest.fixture
def installed(home, memsift, bank, monkeypatch):
    model = Model()

    def install(program):
        agent = program(home, model, url)
        with monkeypatch.context() as patch:
            for name, value in agent.environment.items():
                patch.setenv(name, value)
            assert memsift(agent.name, "install", "--yes", "--json").json["warnings"] == []
        return agent

    with serving(model) as url:
        yield install


@each_agent
def test_a_rule_reaches_the_next_session_changes_and_a_repositorys_stays_in_it(installed, program, repository, bank):
    agent, shop, blog = installed(program), repository("shop"), repository("blog")
    agent.say(shop, "Always answer me in French. In this repo, always install packages with pnpm.")
    bank.settle()

    elsewhere = agent.say(blog, "From now on always answer me in German, not French. How do I install packages?")
    assert "Always answer me in French" in elsewhere
    assert "packages with pnpm" not in elsewhere
    bank.settle()

    back = agent.say(shop, "Add a date library.")
    assert "answer me in German" in back
    assert "answer me in French" not in back
    assert "packages with pnpm" in back
    documents = bank.get("/documents")["items"]
    assert [bank.passages(each["id"])[1:] for each in documents] == [["Noted."]] * 3


@pytest.mark.parametrize(
    ("program", "tool"), [(ClaudeCode, "mcp__memsift__recall"), (Codex, "recall"), (OpenClaw, "memsift__recall")]
)
def test_the_model_can_use_the_mcp_tools_in_its_project(installed, program, tool, repository, bank):
    agent, shop = installed(program), repository("shop", "git@example.com:acme/shop.git")
    bank.say("This repo's staging database is called heron.", project="acme/shop")
    bank.say("This repo's staging database is called otter.", project="acme/blog")

    sent = agent.say(shop, "Hello.", (tool, {"query": "staging database"}))

    assert "called heron" in sent
    assert "called otter" not in sent


def test_a_failed_command_in_claude_code_recalls_its_fix(installed, repository, bank):
    claude, shop = installed(ClaudeCode), repository("shop")
    (shop / "build.sh").write_text("echo 'Error: ENOSPC: System limit for number of file watchers reached' >&2; exit 1")
    bank.say("The ENOSPC file watchers error is fixed by raising fs.inotify.max_user_watches to 524288.")

    sent = claude.say(shop, "Hello.", ("Bash", {"command": "sh build.sh"}))

    assert "max_user_watches" not in str(claude.model.requests[0])
    assert "max_user_watches" in sent


def test_a_rule_said_to_claude_code_reaches_hermes(installed, repository, bank, memsift, hermes):  # noqa: F811
    memsift("hermes", "install", "--yes")
    installed(ClaudeCode).say(repository("shop"), "Never use emoji in your replies. This repo deploys to Fly.io.")
    bank.settle()

    prompt = hermes.say("Where does the repo deploy to?").prompt

    assert "Never use emoji" in prompt
    assert "Fly.io" not in prompt
