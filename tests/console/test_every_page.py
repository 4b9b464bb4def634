"""What must hold on every page. The pages come from the route table, so that a new one is tested unasked."""

import json
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from memsift.domain.job import Job
from memsift.domain.memory import entity_id
from memsift.server.console.routing import ROUTES

MARKUP = "\"'><img src=x onerror=alert(1)><i class=injected>{{ 7 * 7 }}{n}"
CLOSERS = "</textarea></title></script></svg><script>alert(2)</script>"
WIDE = "W" * 150 + "很长" * 50
NOT_PAGES = {"/static/{name}", "/banks/{bank_id}/progress"}

UNNAMED = """() => {
  const ids = [...document.querySelectorAll("[id]")].map((each) => each.id);
  const named = (each) => each.ariaLabel || each.labels?.length || (!each.matches("input, select, textarea") && each.textContent.trim());
  const controls = [...document.querySelectorAll("a, button, summary, select, textarea, input:not([type=hidden])")];
  return [
    ...controls.filter((each) => !named(each) || each.tabIndex < 0 || each.matches("a:not([href])")).map((each) => each.outerHTML),
    ...ids.filter((id, place) => ids.indexOf(id) !== place),
  ];
}"""  # noqa: E501
CLIPPED = """() => [...document.querySelectorAll(".card, .rows:not(.plan *)")]
  .filter((each) => each.scrollHeight > each.clientHeight + 2).map((each) => each.className)"""


@pytest.fixture
def addresses(served, services):
    """A bank with markup and unbreakable text in every field, and the address of each page of it."""
    text, served.name = MARKUP + CLOSERS, quote(MARKUP)
    served.http.headers["X-Memsift-Actor"] = MARKUP
    served.call("PUT", "", {"name": text + WIDE})
    topics = [{"key": "topic", "values": [{"value": MARKUP, "description": text}]}]
    served.configure(entity_labels=topics, reflect_mission=text, retain_mission=text, keep_examples=[text])
    about = {"context": text + WIDE, "tags": [text, WIDE], "metadata": {text: text + WIDE, "user_id": text}}
    served.say(json.dumps([{"role": "tool", "name": MARKUP, "content": text + WIDE}]), document_id=text, **about)
    served.chat(
        ("user", "The label printer prints blank labels, can you take a look?"),
        ("assistant", f"The root cause is that the driver was set to ribbon mode by {MARKUP}."),
        ("assistant", "Fixed by switching the driver to direct thermal mode."),
    )
    served.configure(retain_extraction_mode="chunks")
    about |= {"entities": [{"text": MARKUP}, {"text": text}, {"text": WIDE}]}
    served.say(f"The van is red {text}", 5, document_id=text, update_mode="append", **about)
    served.say(f"The shed {text} {WIDE}", document_id=WIDE, **about)
    old = served.fact("The van is red")["id"]
    new = served.post(f"/memories/{old}/correct", text=f"The van is blue {text} {WIDE}", reason=text)
    edit = served.patch(f"/memories/{new['id']}", text=f"The van is green {text} {WIDE}", reason=text, topic=MARKUP)
    served.patch(f"/memories/{old}", state="valid", reason=text)
    served.post("/checks", 201, query=text, text=text + WIDE, expect="always")
    served.post("/mental-models", name=text + WIDE, source_query=f"The van is {text}")
    served.settle()
    with services.store.write() as tx:
        bank = tx.banks.named(MARKUP).key
        tx.jobs.add(Job.new(bank, "batch_retain", services.clock(), status="failed", error=text, document_id=text))
    backup = services.backups.create("manual", services.clock())
    served.say(f"The gate {text} {WIDE}")

    slots = {"bank_id": served.name, "memory_id": new["id"], "entity_id": entity_id(MARKUP)}
    given = {"document": {"id": text}, "erase": {"memory": old}, "{memory_id}": {"done": edit["action_id"]}}
    given |= {"action": {"id": edit["action_id"]}, "restore": {"name": backup.path.name}}
    paths = [route.path for route in ROUTES if route.method == "GET" and route.path not in NOT_PAGES]
    found = [f"{path.format(**slots)}?{urlencode(given.get(path.rpartition('/')[2], {}))}" for path in paths]
    searches = ("memories", "documents", "entities", "recall")
    return [*found, *(f"/banks/{served.name}/{name}?{urlencode({'q': MARKUP})}" for name in searches)]


def test_markup_stays_text_controls_are_named_and_all_fits_a_phone(page, addresses):
    page.set_viewport_size({"width": 360, "height": 740})
    for address in addresses:
        assert page.goto(address).status == 200, address
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.locator(".injected, img[src=x], script:not([src^='/static/'])").count() == 0, address
        assert "/backups?" in address or MARKUP in page.locator("body").inner_text(), address
        assert page.evaluate(UNNAMED) == [], address
        assert page.evaluate(CLIPPED) == [], address
        assert page.locator("h1").count() == 1, address
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address


def test_the_policy_would_stop_markup_that_got_through(page, served, complaints):
    def with_markup(route):
        reply = route.fetch()
        route.fulfill(response=reply, body=reply.text().replace("<h1>", "<script>window.ran = true</script><h1>"))

    page.route("**/banks", with_markup)
    page.goto("/banks")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in complaints.pop()
