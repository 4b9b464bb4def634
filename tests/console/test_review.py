"""Review and cleaning, in a real browser."""

from pathlib import Path

from playwright.sync_api import expect

from tests.audit.polluted import LASTING, STEPS
from tests.audit.test_clean import PASSWORD
from tests.audit.test_learning import NOVEL
from tests.console.conftest import HOME, press
from tests.curate.support import tamper

OLD, NEW = "The bakery's delivery van is a Renault Kangoo.", "The bakery's delivery van is a Ford Transit."


def card(page, heading):
    return page.locator(".pair > div", has=page.get_by_role("heading", name=heading, exact=True))


def answer(page, label):
    page.get_by_role("button", name=label).click()


def test_the_card_that_is_put_back_is_the_one_that_the_button_names(page, served):
    served.say(fuller := "The bakery's delivery van is a white Ford Transit.", days_ago=9, tags=["north"])
    served.say(NEW, days_ago=2, tags=["south"])
    page.goto(f"{HOME}/review")
    answer(page, "keep the fuller one")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    served.patch(f"/memories/{served.fact('white')['id']}", state="invalidated")

    page.goto(f"{HOME}/review")
    expect(card(page, "Was replaced")).to_contain_text(NEW)
    expect(card(page, "Ruled wrong")).to_contain_text(fuller)
    answer(page, "put the replaced one back in recall")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert served.facts() == [NEW]


def test_an_approval_says_what_it_is_about_and_what_it_retires_and_puts_it_in_recall(page, served):
    served.say(NEW, days_ago=2)
    served.configure(hold_for_approval=True)
    served.say(OLD, days_ago=9)
    page.goto(f"{HOME}/review")

    expect(card(page, "Held for approval")).to_contain_text(OLD)
    expect(card(page, "Approving retires")).to_contain_text(NEW)
    answer(page, "put it in recall")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert served.facts() == [OLD]


def test_a_sitting_ends_after_ten_questions(page, served):
    served.configure(hold_for_approval=True)
    for number in range(11):
        served.say(f"Locker {number} belongs to the night shift.", tags=[f"project:{number}"])
    page.goto(f"{HOME}/review")

    for number in range(1, 11):
        expect(page.get_by_text(f"{number} / 10", exact=True)).to_be_visible()
        answer(page, "put it in recall")
    page.get_by_role("link", name="Answer ten more").click()
    expect(page.get_by_text("1 / 1", exact=True)).to_be_visible()


def test_what_the_bank_learns_from_is_shown_and_can_be_dropped(page, served):
    served.say(NOVEL[0])
    served.patch(f"/memories/{served.fact('Orrel')['id']}", state="invalidated")
    page.goto(f"{HOME}/review")

    expect(page.locator("#learned")).to_contain_text(NOVEL[0])
    press(page, "Do not learn from this")
    expect(page.locator("#learned")).to_have_count(0)
    assert served.facts() == []


def test_unticking_warns_is_not_counted_as_useful_and_goes_with_undo(page, served):
    served.configure(retain_extraction_mode="chunks")
    for text in (*STEPS[:2], LASTING[0]):
        served.say(text)
    page.goto(f"{HOME}/clean")
    expect(page.get_by_text("later plans leave it alone")).to_be_visible()
    page.get_by_label(STEPS[0]).uncheck()
    press(page, "Apply the plan")

    expect(page.locator(".tile", has_text="Useful")).to_contain_text("50%")
    press(page, "Undo")
    expect(page.get_by_text("That is undone.")).to_be_visible()
    page.goto(f"{HOME}/clean")
    expect(page.get_by_label(STEPS[0])).to_be_checked()


def test_what_was_unticked_can_be_considered_again(page, served):
    served.configure(retain_extraction_mode="chunks")
    served.say(STEPS[1])
    served.post("/clean", confirm=served.post("/clean")["confirm"], spared=[served.fact("CUPS")["id"]])
    page.goto(f"{HOME}/clean")
    expect(page.get_by_text("There is nothing to clean")).to_be_visible()

    press(page, "Also consider what I unticked or restored before")
    press(page, "Apply the plan")
    expect(page.get_by_text("The bank is cleaned.")).to_be_visible()
    assert served.facts() == []


def test_the_findings_are_fresh_after_secrets_are_masked(page, served, services):
    served.say("The till's password is in the safe.")
    tamper(services, "UPDATE memories SET text = replace(text, 'in the safe', ?)", PASSWORD)
    page.goto(HOME)
    secrets = page.get_by_role("listitem").filter(has_text="Secrets in plain text")
    secrets.get_by_role("link", name="Clean").click()
    press(page, "Apply the plan")

    expect(page.get_by_text("The bank has no mission")).to_be_visible()
    expect(secrets).to_have_count(0)


def test_after_an_upgrade_the_overview_leads_to_the_cleaning(page, served):
    files = {"file": (Path(__file__).parents[1] / "audit" / "earlier_release.zip").read_bytes()}
    served.http.post("/v1/default/banks/home/transfer/import?target_bank_id=old", files=files).raise_for_status()
    page.goto("/banks/old")
    page.locator("#outdated").get_by_role("link").click()
    expect(page.locator("section", has_text="Facts to bring back")).to_contain_text("Tuesdays")
    press(page, "Apply the plan")

    expect(page.get_by_text("The bank is cleaned.")).to_be_visible()
    expect(page.locator("#outdated")).to_have_count(0)
