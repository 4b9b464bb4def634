"""The official client against both transports."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from memsift.settings import Settings
from tests.support import Bank, CommandLine, server

DESTRUCTIVE = {
    "erase",
    "delete_document",
    "clear_memories",
    "delete_bank",
    "delete_mental_model",
    "create_directive",
    "delete_directive",
}
FOR_ANY_BANK = {"list_banks", "create_bank", "get_bank_stats"}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    @property
    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def __call__(self, tool, /, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    def refused(self, tool, /, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text

    def recall(self, query, **arguments):
        return [result["text"] for result in self("recall", query=query, **arguments)["results"]]


@asynccontextmanager
async def over_http(url, headers):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def over_stdio(*flags, **environment):
    arguments = ["-m", "memsift", "mcp", "--bank", "home", *flags]
    return StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | environment)


@pytest.fixture
def settings(tmp_path, request):
    return Settings.load(home=tmp_path / "home", **getattr(request, "param", {}))


@pytest.fixture
def join():
    with start_blocking_portal() as portal, ExitStack() as stack:

        def connected(transport, **options):
            return Agent(portal, stack.enter_context(portal.wrap_async_context_manager(Client(transport, **options))))

        yield connected


@pytest.fixture
def agent(url, join):
    return join(over_http(f"{url}/mcp/home/", {}))


@pytest.fixture
def api(url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http:
        yield http


@pytest.mark.parametrize("transport", ["http", "http with a handshake", "stdio"])
def test_a_round_trip(url, join, transport):
    agent = join(
        over_stdio(MEMSIFT_URL=url) if transport == "stdio" else over_http(f"{url}/mcp/home/", {}),
        **({"mode": "legacy"} if "handshake" in transport else {}),
    )
    assert agent.recall("Where is the office?") == []

    [old] = agent("remember", text="The office is in Porto.")["memories"]
    agent("remember", text="我對花生過敏。")
    assert agent.recall("Where is the office?") == ["The office is in Porto."]
    assert agent.recall("我对什么过敏？") == ["我對花生過敏。"]
    assert agent("search_sources", query="Porto")["results"][0]["chunk_text"] == "The office is in Porto."

    new = agent("correct", memory_id=old["id"], text="The office is in Braga.")
    assert new["verification"]["passed"]
    assert agent.recall("Where is the office?") == ["The office is in Braga."]
    assert [memory["id"] for memory in agent("why", memory_id=new["id"])["replaced"]] == [old["id"]]
    answer = agent("reflect", query="Where is the office?", include_based_on=True)
    assert "Braga" in answer["text"]
    assert [memory["id"] for memory in answer["based_on"]["memories"]] == [new["id"]]

    assert agent("invalidate", memory_id=new["id"], reason="misheard")["verification"]["passed"]
    assert agent.recall("Where is the office?") == []
    assert agent("health")["nodes_by_state"] == {"valid": 1, "superseded": 1, "invalidated": 1}
    assert agent("restore", memory_id=new["id"])["verification"]["passed"]
    assert agent.recall("Where is the office?") == ["The office is in Braga."]
    assert "only the bank 'home'" in agent.refused("recall", query="office", bank_id="other")
    assert not agent.tools.keys() & (DESTRUCTIVE | FOR_ANY_BANK)


@pytest.mark.slow
def test_stdio_needs_no_server_and_takes_the_operators_leave(join, tmp_path):
    agent = join(over_stdio(MEMSIFT_HOME=str(tmp_path / "alone"), MEMSIFT_MCP_TOOLS="all"))
    agent("remember", text="The office is in Porto.")
    assert agent.recall("Where is the office?") == ["The office is in Porto."]
    assert agent("clear_memories")["deleted_count"] == 1


@pytest.mark.slow
def test_stdio_outlives_a_server_that_stops_and_starts_again(join, tmp_path, monkeypatch, capsys, clock, models):
    monkeypatch.setenv("MEMSIFT_HOME", str(tmp_path / "restarted"))
    monkeypatch.setenv("MEMSIFT_BACKUPS_KEPT", "0")
    memsift = CommandLine(monkeypatch, capsys)
    key = memsift("key", "create", "watcher", "--level", "admin").out.strip()  # Each server then has a new key too.

    def recalls(http):
        lines = http.get("/metrics", headers={"Authorization": f"Bearer {key}"}).text.splitlines()
        return [line for line in lines if "memories/recall" in line]

    with server():
        agent = join(over_stdio())
        agent("remember", text="The office is in Porto.")
    assert agent.recall("Where is the office?") == ["The office is in Porto."]
    with server() as (_, http):
        assert not recalls(http)
        assert agent.recall("Where is the office?") == ["The office is in Porto."]
        assert recalls(http)


def test_the_handshake_and_the_list_of_tools_open_no_store(join, tmp_path):
    agent = join(over_stdio(MEMSIFT_HOME=str(tmp_path / "unopened")), mode="legacy")
    assert "recall" in agent.tools
    assert not (tmp_path / "unopened").exists()


def test_the_everyday_tools_are_enough_to_store_find_correct_and_forget(url, join):
    agent = join(over_stdio("--tools", "everyday", MEMSIFT_URL=url, MEMSIFT_MCP_TOOLS="all"))
    [old] = agent("remember", text="The office is in Porto.")["memories"]
    new = agent("correct", memory_id=old["id"], text="The office is in Braga.")
    assert agent.recall("Where is the office?") == ["The office is in Braga."]
    assert "Porto" in agent("search_sources", query="Porto")["results"][0]["chunk_text"]
    assert agent("invalidate", memory_id=new["id"])["verification"]["passed"]
    assert agent.tools.keys() == {"recall", "remember", "search_sources", "correct", "invalidate"}
    assert "Unknown tool" in agent.refused("delete_bank")


def test_more_calls_at_once_than_the_server_has_threads(agent):
    agent("remember", text="The office is in Porto.")
    with ThreadPoolExecutor(60) as pool:
        assert set(pool.map(lambda _: agent("get_bank")["bank_id"], range(60))) == {"home"}


def test_hindsights_tools(agent, api, clock):
    accepted = agent("retain", content="The office is in Porto.", document_id="notes/1.md", tags=["work"])
    Bank(api, clock).settle()
    assert agent("get_operation", operation_id=accepted["operation_id"])["status"] == "completed"
    assert [each["id"] for each in agent("list_operations")["operations"]] == [accepted["operation_id"]]
    assert "completed" in agent.refused("cancel_operation", operation_id=accepted["operation_id"])
    assert [each["id"] for each in agent("list_documents")["items"]] == ["notes/1.md"]
    assert agent("get_document", document_id="notes/1.md")["original_text"] == "The office is in Porto."
    assert agent("list_tags")["items"] == [{"tag": "work", "count": 1}]

    [tea] = agent("sync_retain", content="I drink green tea.", tags=["food"])["memory_ids"]
    assert agent.recall("green tea", tags=["work"]) == []
    assert agent.recall("green tea", tag_groups=[{"tags": ["food"]}]) == ["I drink green tea."]
    assert [each["text"] for each in agent("recall", query="tea", include_chunks=True)["chunks"].values()] == [
        "I drink green tea."
    ]
    agent("update_memory", memory_id=tea, text="I drink black tea.")
    assert agent("get_memory", memory_id=tea)["text"] == "I drink black tea."
    agent("invalidate_memory", memory_id=tea)
    assert agent("list_memories", q="tea")["total"] == 0
    agent("invalidate_memory", memory_id=tea, restore=True)
    assert agent("list_memories", q="tea")["total"] == 1
    agent("update_bank", name="Home")
    assert agent("get_bank")["name"] == "Home"
    assert {entry["metadata"]["actor"] for entry in Bank(api, clock).get("/audit-logs")["items"]} == {"mcp"}


def test_the_bank_comes_from_the_argument_then_the_header_then_the_settings(url, join):
    plain, with_header = join(over_http(f"{url}/mcp", {})), join(over_http(f"{url}/mcp/", {"X-Bank-Id": "work"}))
    plain("remember", text="The cat is called Miso.")
    with_header("remember", text="The office is in Porto.")
    with_header("create_bank", bank_id="家")
    with_header("remember", text="I drink green tea.", bank_id="家")
    assert {bank["bank_id"]: bank["fact_count"] for bank in plain("list_banks")["banks"]} == dict.fromkeys(
        ("default", "work", "家"), 1
    )
    assert plain("get_bank_stats", bank_id="work")["bank_id"] == "work"
    assert join(over_http(f"{url}/mcp/家", {})).recall("green tea") == ["I drink green tea."]
    assert "slash" in plain.refused("get_bank", bank_id="work/config")
    assert all("bank_id" in tool.input_schema["properties"] for tool in plain.tools.values())


def test_nothing_can_be_destroyed_by_default(agent):
    agent("sync_retain", content="The office is in Porto.", document_id="notes")
    for tool in DESTRUCTIVE:
        assert "Unknown tool" in agent.refused(tool, document_id="notes", text="Porto", preview=False)
    assert "MEMSIFT_MCP_TOOLS" in agent.refused("retain", content="Gone.", document_id="notes", update_mode="replace")
    assert "MEMSIFT_MCP_TOOLS" in agent.refused("update_bank", config_updates={"enable_observations": False})
    agent("sync_retain", content="I drink green tea.", document_id="notes")
    assert agent("get_document", document_id="notes")["original_text"] == "The office is in Porto.\nI drink green tea."
    assert not any(tool.annotations.destructive_hint for tool in agent.tools.values())


@pytest.mark.parametrize("settings", [{"mcp_tools": "all"}], indirect=True)
def test_the_operator_can_turn_destruction_on(agent, api, clock):
    assert all(agent.tools[name].annotations.destructive_hint for name in DESTRUCTIVE)
    agent("sync_retain", content="The office is in Porto.", document_id="notes")
    agent("sync_retain", content="I drink green tea.", document_id="notes")
    agent("remember", text="The cat is called Miso.")
    agent("erase", text="Miso")
    assert Bank(api, clock).facts() == ["I drink green tea.", "The cat is called Miso."]
    agent("erase", text="Miso", preview=False)
    assert agent("delete_document", document_id="notes")["memory_units_deleted"] == 1
    assert Bank(api, clock).facts() == []
    agent("update_bank", config_updates={"enable_observations": False})
    assert Bank(api, clock).get("/config")["overrides"] == {"enable_observations": False}
    agent("delete_bank")
    assert "nothing has been stored" in agent.refused("get_bank")


def test_a_prefix_names_a_memory(agent):
    [whole] = agent("sync_retain", content="The office is in Porto.")["memory_ids"]
    assert agent("why", memory_id=whole[:8])["memory"]["id"] == whole


def test_bad_arguments_are_named(agent):
    agent("remember", text="The office is in Porto.")
    assert "memory_id" in agent.refused("why", memory_id="../config")
    assert "not found" in agent.refused("why", memory_id="00000000-0000-4000-8000-000000000000")
    assert "query: " in agent.refused("recall", query="?")
    assert "timestamp: " in agent.refused("retain", content="Tea.", timestamp="some day")


@pytest.mark.parametrize("settings", [{"api_key": "sesame"}], indirect=True)
def test_the_api_key_applies(url, api, join):
    for path in ("/mcp", "/mcp/home/"):
        assert api.post(path, json=LIST_TOOLS).status_code == 401
        assert api.post(path, json=LIST_TOOLS, headers={"Authorization": "Bearer wrong"}).status_code == 401
    join(over_http(f"{url}/mcp/home/", {"Authorization": "Bearer sesame"}))("remember", text="I drink green tea.")
    assert "API key" in join(over_stdio(MEMSIFT_URL=url)).refused("recall", query="green tea")
    assert join(over_stdio(MEMSIFT_URL=url, MEMSIFT_API_KEY="sesame")).recall("green tea") == ["I drink green tea."]


def test_plain_requests(api):
    del api.headers["accept"]
    assert api.post("/mcp", json=LIST_TOOLS).json()["result"]["tools"]
    assert api.get("/mcp").status_code == 405
    assert api.post("/mcp", json=LIST_TOOLS, headers={"X-Bank-Id": "work/config"}).status_code == 400
    assert api.post("/mcp", content=b"{", headers={"Content-Type": "application/json"}).status_code == 400
    assert api.post("/mcp", json=LIST_TOOLS, headers={"Origin": "http://page.example"}).status_code == 403
    assert api.post("/mcp", json=LIST_TOOLS, headers={"Host": "page.example"}).status_code == 421


def test_the_sdk_is_not_imported_until_it_is_used():
    program = "import sys, memsift.cli.main, memsift.server.api.server; "
    program += "print(sorted({'mcp', 'mcp_types'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_the_configurations_in_the_manual_connect(url, join):
    page = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text("utf-8")
    stdio, http = (json.loads(block)["mcpServers"]["memsift"] for block in re.findall(r"```json\n(.*?)```", page, re.S))
    environment = os.environ | {"PATH": str(Path(sys.executable).parent), "MEMSIFT_URL": url}

    join(StdioServerParameters(**stdio, env=environment))("remember", text="The boat is moored at pier 9.")
    other = join(over_http(http["url"].replace("http://127.0.0.1:8888", url), {}))

    assert other.recall("where is the boat?") == ["The boat is moored at pier 9."]
    assert [name for name in other.tools if f"`{name}`" not in page] == []
