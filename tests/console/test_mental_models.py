"""Mental models and their refreshes, in a real browser and with a scripted LLM."""

import threading

import pytest
from playwright.sync_api import expect

from tests.console.conftest import HOME, press
from tests.llm.conftest import llm, provider, rest, settings  # noqa: F401
from tests.llm.provider import refused

KILN, SAYS = "The kiln is fired on Mondays.", "Firing day for the kiln is Monday."
MODELS = f"{HOME}/mental-models"


@pytest.fixture(autouse=True)
def script(served, llm):  # noqa: F811
    served.configure(retain_extraction_mode="chunks")
    served.say(KILN)
    llm.script["reflect"] = {"answer": SAYS, "records": [1]}
    served.post("/mental-models", id="studio", name="Studio", source_query="When is the kiln fired?")
    served.settle()
    return llm.script


def refresh(served):
    served.post("/mental-models/studio/refresh")
    served.settle()


def expect_status(page, status):
    page.goto(MODELS)
    expect(page.locator("main .badge")).to_have_text(status)


def test_one_with_newer_memories_is_stale_until_it_is_refreshed(page, served):
    expect_status(page, "in service")
    served.say("The kiln room is locked at night.")
    expect_status(page, "stale")
    refresh(served)
    expect_status(page, "in service")


def test_one_is_out_of_service_when_a_fact_that_was_pinned_expires(page, served):
    fact = f"/memories/{served.fact('kiln')['id']}"
    served.patch(fact, stage="process", pinned=True)
    refresh(served)
    served.patch(fact, pinned=False)
    served.clock.advance(days=8)
    expect_status(page, "out of service")
    expect(page.get_by_text(SAYS)).to_have_count(0)


def test_opening_the_facts_leaves_the_whole_answer_in_view(page, served, script):
    script["reflect"] = {"answer": "\n".join([SAYS] * 15), "records": [1]}
    refresh(served)
    page.goto(MODELS)
    page.get_by_text("Rests on 1 fact").click()
    expect(page.get_by_role("link", name=KILN)).to_be_visible()
    assert page.locator(".answer").evaluate("each => each.scrollHeight <= each.clientHeight")


def test_a_cancelled_refresh_writes_nothing_and_can_be_retried(page, served, script, rest):  # noqa: F811
    is_asked, is_cancelled = threading.Event(), threading.Event()

    def answer_late(_):
        is_asked.set()
        is_cancelled.wait(60)
        return {"answer": KILN, "records": [1]}

    script["reflect"] = answer_late
    served.post("/mental-models/studio/refresh")
    assert is_asked.wait(60)
    page.goto(f"{HOME}/operations")
    press(page, "Cancel")
    expect(page.locator(".badge.cancelled")).to_be_visible()
    is_cancelled.set()
    rest(hours=1)
    assert served.get("/mental-models/studio")["content"].startswith(SAYS)

    press(page, "Retry")
    expect(page.locator(".badge.cancelled")).to_have_count(0)
    served.settle()
    assert served.get("/mental-models/studio")["content"].startswith(KILN)


def test_a_failed_refresh_says_so_and_why(page, served, script):
    script["reflect"] = refused(500, "oops")
    refresh(served)
    page.goto(f"{HOME}/operations?status=failed")
    expect(page.locator(".rows > li")).to_contain_text("the LLM's server had an error of its own")
    press(page, "简体中文")
    expect(page.locator(".rows > li")).to_contain_text("LLM 的服务器自身出错")

    script["reflect"] = {"answer": KILN, "records": [1]}
    served.clock.advance(seconds=30)  # Past the pause that follows a provider's error.
    press(page, "重试")
    expect(page.locator(".rows > li")).to_have_count(0)
    served.settle()
    assert served.get("/operations")["operations"][0]["status"] == "completed"
