"""The compatibility page, held against the routes and settings themselves."""

import re
from pathlib import Path

import hindsight_client_api
from fastapi.routing import iter_route_contexts

from memsift.domain.config import BankConfig

DOCS = Path(__file__).parents[2] / "docs"
BANK = "/v1/default/banks/{bank_id}"


def spelt(method, path):
    return method, re.sub(r"\{.*?\}", "{}", path.replace(BANK, "~"))


def rows(page, start, end):
    """For each name in a table's first column, the other cells of its row."""
    text = (DOCS / page).read_text("utf-8").partition(f"## {start}\n")[2].partition(f"## {end}\n")[0]
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| `")]
    return [(name, rest) for first, *rest in table for name in re.findall("`(.+?)`", first)]


def operations(*where):
    listed = [(*name.split(), rest[0]) for name, rest in rows(*where)]
    return [(spelt(method, path), status) for methods, path, status in listed for method in methods.split(",")]


HINDSIGHTS = operations("compatibility.md", "Operations", "Bank settings")


def test_it_lists_each_operation_of_hindsights_client_once():
    source = "".join(path.read_text("utf-8") for path in Path(hindsight_client_api.__file__).parent.glob("api/*.py"))
    known = {spelt(*found) for found in re.findall(r"method='(\w+)',\s*resource_path='(.+?)'", source)}
    assert sorted(operation for operation, _ in HINDSIGHTS) == sorted(known)
    assert len(known) == 101
    assert {status for _, status in HINDSIGHTS} == {"same", "different", "absent"}


def test_every_route_is_listed_and_every_listed_one_is_served(http):
    routes = [
        route for route in iter_route_contexts(http.app.routes) if route.include_in_schema or "/v1/" in route.path
    ]
    served = {spelt(method, route.path) for route in routes for method in route.methods}
    added = operations("api.md", "Added routes", "Added fields")
    assert served | {("GET", "/metrics")} == {operation for operation, _ in [*HINDSIGHTS, *added]}


def test_the_absent_answer_501_and_no_others_do(http):
    for (method, path), status in HINDSIGHTS:
        reply = http.request(method, path.replace("~", "/v1/default/banks/nowhere").replace("{}", "1"))
        assert (reply.status_code == 501) == (status == "absent"), (method, path)


def test_each_bank_setting_is_listed_and_warned_of_as_the_page_says(bank):
    listed = rows("compatibility.md", "Bank settings", "Checking it")
    own = {name for name, field in BankConfig.model_fields.items() if field.description}
    assert sorted(name for name, _ in listed) == sorted(BankConfig.model_fields.keys() - own)
    assert len(listed) == 57
    assert {name for name, (status, _) in listed if status == "absent"} == BankConfig.ignored_keys()
    assert {name for name, (_, how) in listed if how.startswith("Needs an LLM")} == BankConfig.llm_keys()
    settings = {name: value for name, value in BankConfig().model_dump().items() if value is not None}
    warned = {warning.split()[0] for warning in bank.configure(**settings)["warnings"]}
    assert warned == settings.keys() & (BankConfig.ignored_keys() | BankConfig.llm_keys())


def test_an_item_that_asks_for_observation_scopes_is_told_that_they_have_no_effect(chunks):
    assert chunks.say("The van is blue.", observation_scopes=None)["warnings"] == []
    assert "no effect" in chunks.say("The van is red.", observation_scopes="per_tag")["warnings"][0]
