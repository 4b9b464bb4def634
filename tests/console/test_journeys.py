"""What people come to the console to do, in a real browser."""

import re

from playwright.sync_api import expect

from memsift.curate import keys
from tests.audit.polluted import LASTING, NEW, OLD, STEPS
from tests.console.conftest import HOME, press

VERIFIED = "Verified: the agent now recalls what it should."
WRONG, RIGHT = "The staging database runs on port 5433.", "The staging database runs on port 6432."


def tab_to(page, name):
    """With the keyboard alone."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText") == name:
            return
    raise AssertionError(f"Tab never reaches {name!r}")


def test_a_wrong_memory_is_found_corrected_verified_and_undone_by_keyboard(page, served):
    served.chat(("user", f"Morning! {WRONG}"), ("user", "My sister is called Maren."), days_ago=3)
    page.goto("/")
    page.get_by_role("link", name="Memories", exact=True).click()
    page.wait_for_url("**/memories")
    page.keyboard.press("/")
    page.keyboard.type("staging ports\n")
    page.wait_for_url("**/memories?q=staging+ports")
    expect(page.locator(".rows > li")).to_have_count(1)
    tab_to(page, WRONG)
    page.keyboard.press("Enter")
    page.wait_for_url("**/memories/*")
    expect(page.locator("blockquote")).to_have_text(f"Morning! {WRONG}")
    expect(page.locator("blockquote mark")).to_have_text(WRONG)

    tab_to(page, "Correct")
    page.keyboard.press("Enter")
    expect(page.get_by_label("What is true")).to_be_focused()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type(RIGHT)
    tab_to(page, "Save the correction")
    page.keyboard.press("Enter")
    expect(page.locator("#verification")).to_contain_text(VERIFIED)
    expect(page.locator(".timeline a")).to_have_text([WRONG, RIGHT])
    assert served.recall("which port does the staging database use?") == [RIGHT]

    page.keyboard.press("u")
    expect(page.get_by_text("That is undone.")).to_be_visible()
    expect(page.locator("h1")).to_have_text(WRONG)
    assert served.recall("which port does the staging database use?") == [WRONG]


def test_a_verification_that_fails_says_so(page, served):
    served.configure(retain_extraction_mode="chunks")
    served.say(WRONG)
    wrong = served.fact(WRONG)
    served.say(f"As I said: {WRONG}")
    page.goto(f"{HOME}/memories/{wrong['id']}")
    page.get_by_text("Invalidate", exact=True).click()
    press(page, "Take it out of recall")
    expect(page.locator("#verification")).to_contain_text("Not verified")
    expect(page.locator("#verification")).to_contain_text("As I said")


def test_a_refused_form_keeps_what_was_typed(page, served, complaints):
    served.say(WRONG)
    memory = served.fact(WRONG)["id"]
    page.goto(f"{HOME}/memories/{memory}")
    served.patch(f"/memories/{memory}", pinned=True)
    page.get_by_text("Correct", exact=True).click()
    page.get_by_label("What is true").fill(RIGHT)
    press(page, "Save the correction")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you read it")
    expect(page.get_by_label("What is true")).to_have_value(RIGHT)
    assert "409" in complaints.pop()


def test_a_conflict_is_settled_with_one_key(page, served):
    served.say(WRONG, days_ago=9, tags=["red"])
    served.say(RIGHT, tags=["blue"])
    page.goto(f"{HOME}/review")
    expect(page.locator(".pair mark")).to_have_text(["5433", "6432"])
    page.keyboard.press("1")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert served.facts() == [RIGHT]

    press(page, "Undo")
    expect(page.get_by_text("Which of these holds?")).to_be_visible()
    assert served.facts() == [WRONG, RIGHT]


def test_a_cleaning_is_applied_without_the_unticked_rows_and_undone(page, served):
    served.configure(retain_extraction_mode="chunks")
    for days_ago, text in enumerate([NEW, *STEPS, *LASTING, OLD]):
        served.say(text, days_ago)
    before = served.facts()
    page.goto(HOME)
    page.get_by_role("listitem").filter(has_text="Noise: steps of work").get_by_role("link", name="Clean").click()
    noise = page.locator("section", has_text="Noise to retire").locator("label")
    noise.first.wait_for()
    spared, *doomed = noise.all_inner_texts()
    assert doomed
    page.get_by_label(spared).uncheck()
    press(page, "Apply the plan")
    expect(page.get_by_text("The bank is cleaned.")).to_be_visible()
    assert {spared, NEW, *LASTING} <= {*served.facts()}
    assert not {*doomed, OLD} & {*served.facts()}

    press(page, "Undo")
    expect(page.get_by_text("That is undone.")).to_be_visible()
    assert served.facts() == before


def test_erasing_asks_first_and_leaves_nothing(page, served):
    served.chat(("user", "My locker at the Quillon gym is number 4471."), ("user", "My sister is called Maren."))
    page.goto(f"{HOME}/memories/{served.fact('Quillon')['id']}")
    page.get_by_role("link", name="Erase…").click()
    expect(page.get_by_text("Erasing is final.")).to_be_visible()
    press(page, "Erase for good")
    assert served.facts(q="Quillon")

    page.get_by_label("I understand that this is final").check()
    press(page, "Erase for good")
    expect(page.get_by_text(VERIFIED)).to_be_visible()
    assert "Quillon" not in page.content()
    assert served.facts(state="all") == ["My sister is called Maren."]
    assert served.passages("chat") == ["[erased]", "My sister is called Maren."]


def test_several_are_selected_and_invalidated_under_a_filter(page, served):
    for text in ("I prefer tea to coffee.", "I prefer aisle seats.", "My sister is called Maren."):
        served.say(text)
    page.goto(f"{HOME}/memories")
    page.get_by_label("Kind").select_option("preference")
    page.wait_for_url("**/memories?kind=preference")
    page.get_by_label("Select all on this page").check()
    expect(page.locator(".ticked")).to_have_text("2")
    press(page, "Invalidate")
    expect(page.get_by_text(VERIFIED)).to_be_visible()
    assert served.facts() == ["My sister is called Maren."]


def test_the_gate_is_tried_with_settings_that_are_not_saved_yet(page, served):
    page.goto(f"{HOME}/settings")
    page.get_by_label("A text to try").fill("My sister is called Maren.")
    press(page, "Try it")
    expect(page.locator("#segments .badge")).to_have_text("kept")
    page.get_by_label("Leave out what is like these").fill("My sister is called Maren.")
    press(page, "Try it")
    expect(page.locator("#segments .badge")).to_have_text("left out")
    assert served.get("/config")["overrides"] == {}

    press(page, "Save the settings")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    assert served.get("/config")["overrides"] == {"ignore_examples": ["My sister is called Maren."]}


def test_signing_in_and_choosing_a_language_and_a_theme(page, served, services, monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)
    _, secret = keys.create(services, "mine", "admin", None)
    page.goto(f"{HOME}/memories?stage=decision")
    page.get_by_label("API key").fill(secret)
    page.keyboard.press("Enter")
    page.wait_for_url("**/memories?stage=decision")
    assert "session" not in page.evaluate("document.cookie")

    press(page, "Dark")
    expect(page.locator("body")).to_have_css("background-color", re.compile(r"rgb\(\d\d, \d\d, \d\d\)"))
    press(page, "繁體中文")
    expect(page.locator("h1")).to_have_text("記憶")
    press(page, "登出")
    expect(page.get_by_label("API 金鑰")).to_be_visible()


def test_a_correction_offers_to_mend_the_other_memories(page, served):
    served.configure(retain_extraction_mode="chunks")
    for text in (WRONG, "To reach staging, connect on 5433."):
        served.say(text)
    page.goto(f"{HOME}/memories/{served.fact('runs on')['id']}")
    page.get_by_text("Correct", exact=True).click()
    page.get_by_label("What is true").fill(RIGHT)
    press(page, "Save the correction")
    expect(page.get_by_label("To reach staging, connect on 5433.")).to_be_checked()
    press(page, "Save the correction")
    expect(page.get_by_text(VERIFIED)).to_be_visible()
    assert served.facts() == [RIGHT, "To reach staging, connect on 6432."]


def test_a_look_alike_is_ticked_and_no_match_is_not_called_erased(page, served):
    for text in ("Delfina Roque runs the choir.", "Delfina has the hall key.", "The Roque ferry is slow."):
        served.say(text)
    for heading in ("Erased", "Nothing matched"):
        page.goto(f"{HOME}/erase")
        page.get_by_label("The words to erase").fill("Delfina Roque")
        press(page, "Show what would go")
        if heading == "Erased":
            page.get_by_label("delfina", exact=True).check()
            expect(page.get_by_text("2 memories would go")).to_be_visible()
        page.get_by_label("I understand that this is final").check()
        press(page, "Erase for good")
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    assert served.facts() == ["The Roque ferry is slow."]


def test_times_are_in_the_viewers_zone(browser, url, served):
    served.say("The kiln is electric.")
    with browser.new_context(base_url=url, locale="en-GB", timezone_id="Pacific/Auckland") as context:
        page = context.new_page()
        for path in ("", f"/memories/{served.fact('kiln')['id']}"):
            page.goto(HOME + path)
        assert "2026-06-18 00:00" in page.content()


def test_memories_are_filtered_by_project_and_one_is_moved_out_of_it(page, served):
    served.say("This repo deploys to Fly.io.", project="acme/shop")
    served.say("This repo deploys to Netlify.", project="acme/blog")
    page.goto(f"{HOME}/memories")
    page.get_by_label("Project").select_option("acme/shop")
    page.wait_for_url("**project=acme%2Fshop*")
    expect(page.locator(".rows > li")).to_have_count(1)

    page.get_by_role("link", name="Fly.io").click()
    page.wait_for_url("**/memories/*")
    page.get_by_label("Project").select_option("")
    press(page, "Move")
    page.wait_for_url("**done=*")

    assert served.facts(project="") == ["This repo deploys to Fly.io."]
