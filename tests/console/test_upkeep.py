"""Backups, settings, history and documents, in a real browser."""

from playwright.sync_api import expect

from memsift.curate import keys
from tests.console.conftest import HOME, press
from tests.support import Bank

VAN, SHED, GREEN = "The van is blue.", "The shed is red.", "The van is green."


def as_chunks(bank, *texts, **item):
    bank.configure(retain_extraction_mode="chunks")
    bank.post("/memories", items=[{"content": text, **item} for text in texts])


def test_a_backup_is_deleted(page, served, services, clock):
    doomed = services.backups.create("manual", clock())
    kept = services.backups.create("bulk", clock())
    page.goto("/backups")
    page.get_by_role("listitem").filter(has_text="asked for").get_by_text("Delete", exact=True).click()
    press(page, "Delete it")
    expect(page.get_by_text("The backup is deleted.")).to_be_visible()
    assert (doomed.path.exists(), kept.path.exists()) == (False, True)


def test_a_restore_names_what_will_be_lost(page, served, services, clock):
    as_chunks(served, VAN)
    services.backups.create("manual", clock())
    served.patch(f"/memories/{served.fact('van')['id']}", text=GREEN)
    as_chunks(Bank(served.http, clock, "work").create(), SHED)
    page.goto("/backups")
    page.get_by_role("listitem").filter(has_text="asked for").get_by_role("link", name="Restore…").click()
    expect(page.locator("section", has_text="1 bank will be lost").get_by_role("link")).to_have_text("work")
    expect(page.locator(".rows > li", has_text=SHED).locator(".badge")).to_have_text("lost")
    expect(page.locator(".rows > li", has_text=GREEN).locator(".badge")).to_have_text("changed back")
    page.get_by_label("Replace every bank").check()
    press(page, "Restore this backup")
    expect(page.get_by_text("The backup is restored.")).to_be_visible()
    assert served.facts() == [VAN]


def test_an_older_tab_does_not_revert_a_later_save(page, served, complaints):
    page.goto(f"{HOME}/settings")
    served.configure(reflect_mission="Pottery.")
    page.get_by_label("Reference").fill("60")
    press(page, "Save the settings")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    assert served.get("/config")["overrides"] == {"reflect_mission": "Pottery.", "reference_lifetime_days": 60}

    served.configure(reflect_mission="Weaving.")
    page.get_by_label("What this bank is for").fill("Glazes.")
    press(page, "Save the settings")
    expect(page.get_by_role("alert")).to_contain_text("What this bank is for: it was changed elsewhere")
    assert served.get("/config")["overrides"]["reflect_mission"] == "Weaving."
    assert "409" in complaints.pop()


def test_a_bad_setting_is_refused_in_plain_words_of_the_consoles_language(page, served, complaints):
    refusals = {
        ("process_lifetime_days", "0"): ("Process: expected more than 0", "过程：应大于 0"),
        ("topics", "x" * 101): ("Topics: an entry may hold at most 100 characters", "主题：每一条最多 100 个字符"),
        ("timezone", "Mars"): (
            "Time zone: expected an IANA time zone, such as Asia/Shanghai",
            "时区：应为 IANA 时区名称，例如 Asia/Shanghai",
        ),
    }
    for (name, value), messages in refusals.items():
        for language, message in zip(("en", "zh-Hans"), messages, strict=True):
            page.request.post("/preferences", form={"language": language})
            page.goto(f"{HOME}/settings")
            page.locator(f"[name={name}]").fill(value)
            page.locator("button.primary").click()
            expect(page.get_by_role("alert")).to_have_text(message)
            assert "400" in complaints.pop()


def test_the_chart_keeps_memories_whose_topic_is_no_longer_listed(page, served):
    as_chunks(served, VAN)
    served.patch(f"/memories/{served.fact('van')['id']}", topic="personal", stage="knowledge")
    served.configure(entity_labels={"topic": ["farm"]})
    page.goto(HOME)
    page.get_by_role("row").filter(has_text="personal").get_by_role("link", name="1").click()
    expect(page.locator(".rows > li")).to_contain_text(VAN)
    expect(page.get_by_label("Topic")).to_have_value("personal")


def test_history_says_what_a_bulk_action_and_its_undo_touched(page, served):
    as_chunks(served, *(f"Crate {number} is full." for number in range(5)))
    served.post("/memories/bulk", action="pin", confirm=served.post("/memories/bulk", action="pin")["confirm"])
    served.post("/undo")
    page.goto(f"{HOME}/history")
    undo, bulk = page.locator(".rows > li").nth(0), page.locator(".rows > li").nth(1)
    expect(undo).to_contain_text("undo · bulk pin")
    for row in (undo, bulk):
        expect(row.get_by_role("link", name="Crate")).to_have_count(3)
    bulk.get_by_role("link", name="See all 5 memories").click()
    expect(page.get_by_role("link", name="Crate")).to_have_count(5)


def test_a_refused_undo_links_to_the_memory_in_its_way(page, served, complaints):
    as_chunks(served, VAN)
    van = served.fact("van")["id"]
    for text in (GREEN, "The van is white."):
        served.patch(f"/memories/{van}", text=text)
    page.request.post("/preferences", form={"language": "zh-Hans"})
    page.goto(f"{HOME}/history")
    page.get_by_role("button", name="撤销").nth(1).click()
    expect(page.get_by_role("alert")).to_contain_text("请先撤销后来的改动")
    page.get_by_role("alert").get_by_role("link", name=van[:8]).click()
    expect(page.locator("h1")).to_have_text("The van is white.")
    assert "409" in complaints.pop()


def test_documents_mark_what_was_ruled_wrong_or_undone(page, served):
    as_chunks(served, VAN, document_id="van")
    as_chunks(served, SHED, document_id="shed")
    served.post("/undo", action_id=served.get("/audit-logs")["items"][0]["id"])
    served.patch(f"/memories/{served.fact('van')['id']}", state="invalidated")
    page.goto(f"{HOME}/documents")
    expect(page.locator(".rows .badge")).to_have_text(["1 undone", "1 ruled wrong"])
    for path in ("/document?id=van", "/documents?q=van is"):
        page.goto(HOME + path)
        expect(page.locator(".rows .badge")).to_have_text("ruled wrong: invalidated on 2026-06-17")
    page.goto(f"{HOME}/document?id=shed")
    expect(page.locator(".kept > span")).to_have_text("undone")


def test_a_long_list_has_a_count_and_a_pager(page, served):
    for number in range(52):
        as_chunks(served, f"Crate {number} is full.")
    crate = served.fact("Crate 0")["id"]
    for number in range(51):
        served.patch(f"/memories/{crate}", pinned=number % 2 == 0)
    actions = served.get("/audit-logs")["total"]
    totals = {"/documents": 52, "/documents?q=crate": 52, f"/memories/{crate}": 52, "/history": actions}
    for path, total in totals.items():
        page.goto(HOME + path)
        expect(page.locator(".pager")).to_contain_text(f"1–50 of {total}")
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".pager")).to_contain_text(f"51–{min(total, 100)} of {total}")


def test_superseded_memories_show_what_replaced_them(page, served):
    as_chunks(served, VAN)
    served.post(f"/memories/{served.fact('van')['id']}/correct", text=GREEN)
    page.goto(f"{HOME}/memories?state=superseded")
    expect(page.locator(".rows > li", has_text=VAN).locator(".kept > *")).to_have_text(["Replaced by", GREEN])


def test_an_empty_bank_takes_a_first_memory(page, served):
    page.goto(HOME)
    page.get_by_label("Write a first memory").fill("My sister is called Maren.")
    press(page, "Remember it")
    expect(page.locator(".kept a")).to_have_text("My sister is called Maren.")
    assert served.facts() == ["My sister is called Maren."]


def test_a_person_is_erased_from_their_page(page, served):
    as_chunks(served, "Delfina Roque runs the choir.", entities=[{"text": "Delfina Roque"}])
    as_chunks(served, VAN)
    page.goto(f"{HOME}/entities")
    page.get_by_role("link", name="Delfina Roque").click()
    press(page, "Erase…")
    expect(page.get_by_text("1 memory would go")).to_be_visible()
    page.get_by_label("I understand that this is final").check()
    press(page, "Erase for good")
    expect(page.get_by_role("heading", name="Erased", exact=True)).to_be_visible()
    assert served.facts(state="all") == [VAN]


def test_a_document_is_reprocessed_under_the_present_settings(page, served):
    as_chunks(served, f"{VAN} My sister is called Maren.", document_id="notes")
    served.configure(retain_extraction_mode="concise")
    page.goto(f"{HOME}/document?id=notes")
    press(page, "Reprocess")
    expect(page.get_by_text("The document is being read again.")).to_be_visible()
    served.settle()
    assert "My sister is called Maren." in served.facts()


def test_a_good_key_is_accepted_when_the_link_was_to_another_bank(page, served, services, monkeypatch, complaints):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)
    _, secret = keys.create(services, "mine", "read", ["home"])
    page.goto("/banks/work/memories")
    page.get_by_label("API key").fill(secret)
    press(page, "Sign in")
    expect(page.get_by_text("You are signed in, but your key is not for this bank.")).to_be_visible()
    page.get_by_role("link", name="Go to the start").click()
    page.wait_for_url(f"**{HOME}")
    assert all("403" in each for each in complaints)
    complaints.clear()
