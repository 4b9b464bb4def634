"""What each page shows and does, without a browser: they all work with no script."""

import html
import re

import pytest
from fastapi.testclient import TestClient

from memsift.curate.banks import configure
from memsift.domain.history import Actor, ReviewItem
from memsift.domain.job import Job
from memsift.jobs.search_tables import SearchTableKeeper
from memsift.recall import listing
from memsift.server.api.app import create_app
from memsift.server.console.pages.settings import LABELS
from memsift.server.console.routing import LARGEST_FORM
from memsift.services import Services
from tests.audit.polluted import LASTING, STEPS, TWINS

HOME = "/banks/home"
GO, RUST = "I prefer Go for new backend services.", "I now prefer Rust for new backend services."


def plain(markup):
    return " ".join(html.unescape(re.sub(r"</?mark>", "", markup)).split())


def memories_in(markup):
    return [plain(text) for text in re.findall(r'<a class="text clamped[^>]*/memories/[^>]*>(.*?)</a>', markup, re.S)]


def listed(http, **filters):
    reply = http.get(f"{HOME}/memories", params=filters)
    assert reply.status_code == 200
    return memories_in(re.sub("<span>Replaced by</span>.*?</a>", "", reply.text, flags=re.S))


def recall(http, query, **options):
    """What was recalled, and why each of the others was withheld."""
    results, _, rest = http.get(f"{HOME}/recall", params={"q": query, **options}).text.partition('id="withheld"')
    return memories_in(results), dict(zip(memories_in(rest), re.findall(r'class="badge (\w+)"', rest), strict=False))


def test_an_empty_install_shows_how_to_connect(http):
    assert "memsift hermes install" in http.get("/").text


def test_each_filter_narrows_the_list(http, bank, clock):
    week, zh, decided = (
        "I'm working from the Oslo office this week.",
        "報銷單要交給財務部。",
        "We decided on PostgreSQL.",
    )
    bank.say(GO, 40)
    bank.say(decided, 20, tags=["project:shop"])
    bank.say(zh, 10)
    bank.say(RUST, 5)
    bank.say(week)
    bank.patch(f"/memories/{bank.fact('Oslo')['id']}", stage="process", topic="research")
    week = bank.fact("Oslo")["text"]
    assert listed(http) == [week, RUST, zh, decided]
    assert "7 days left" in http.get(f"{HOME}/memories").text
    assert listed(http, state="superseded") == [GO]
    assert listed(http, state="all", kind="preference") == [RUST, GO]
    assert listed(http, stage="decision") == listed(http, tag="project:shop") == [decided]
    assert listed(http, topic="research") == [week]
    assert listed(http, type="observation") == []
    assert listed(http, **{"from": "2026-06-07", "to": "2026-06-12"}) == [RUST, zh]
    assert listed(http, q="财务部") == listed(http, q="务") == listed(http, q="销单") == [zh]
    assert listed(http, q="PREFERRED service") == [RUST]
    assert (listed(http, q="stgre"), listed(http, q="stgre", inside=1)) == ([], [decided])
    clock.advance(days=8)
    assert listed(http, state="expired") == [week]


def test_pages_follow_each_other_without_gap_or_repeat(http, chunks):
    texts = [f"Crate {number} is full." for number in range(101)]
    chunks.post("/memories", items=[{"content": text, "document_id": "log", "update_mode": "append"} for text in texts])
    assert [text for page in (1, 2, 3, 4) for text in listed(http, page=page)] == texts[::-1]
    assert 'href="/banks/home/memories?q=crate&amp;page=2"' in http.get(f"{HOME}/memories?q=crate").text
    assert memories_in(http.get(f"{HOME}/document?id=log&at=100").text) == texts[100:]


def test_the_tester_says_why_each_memory_was_withheld(http, bank):
    wrong, old = "Backend services are deployed on Fridays.", "The backend services are frozen for the audit."
    for text, days_ago in ((GO, 40), (RUST, 5), (wrong, 3), (old, 20), ("My laptop runs Debian.", 1)):
        bank.say(text, days_ago)
    bank.patch(f"/memories/{bank.fact('Fridays')['id']}", state="invalidated")
    bank.patch(f"/memories/{bank.fact('frozen')['id']}", stage="process")
    bank.clock.advance(days=8)
    results, withheld = recall(http, "which language do I prefer for backend services?")
    assert results == [RUST]
    assert withheld.items() >= {GO: "superseded", wrong: "invalidated", old: "expired"}.items()

    results, withheld = recall(http, "which language do I prefer for backend services?", as_of="2026-05-20")
    assert (results, withheld[RUST]) == ([GO], "later")


def test_the_tester_shows_what_was_not_relevant_or_was_filtered_out(http, bank):
    cat, near = "Our cat Miso eats salmon kibble.", "The cat next door eats tinned tuna."
    bank.say(cat)
    bank.say(near)
    assert recall(http, "Which kibble does our cat Miso eat?") == ([cat], {near: "irrelevant"})
    assert recall(http, "Which kibble does our cat Miso eat?", owner="bo", memory="Miso") == ([], {cat: "other_owner"})
    bank.configure(recall_min_relevance=2)
    results, withheld = recall(http, "Which kibble does our cat Miso eat?")
    assert (results, withheld[cat]) == ([], "irrelevant")


def test_a_query_is_saved_as_a_check(http, bank):
    bank.say(RUST)
    http.post(f"{HOME}/checks", data={"q": "backend language?", "text": "Rust", "expect": "never"})
    [check] = bank.get("/checks")["items"]
    assert (check["expect"], check["passed"]) == ("never", False)
    http.post(f"{HOME}/checks/delete", data={"check": check["id"]})
    assert bank.get("/checks")["items"] == []


def test_a_passage_that_was_left_out_is_promoted(http, bank):
    bank.chat(("user", "Could you check the boiler pressure?"), document_id="a/b?c")
    assert "Left out: a " in http.get(f"{HOME}/document", params={"id": "a/b?c"}).text
    assert "<mark>boiler</mark>" in http.get(f"{HOME}/documents?q=boiler").text
    reply = http.post(f"{HOME}/promote", data={"document": "a/b?c", "position": 0, "text": "the boiler pressure"})
    assert "The passage is now a memory." in reply.text
    assert bank.facts() == ["the boiler pressure"]


def test_an_edit_changes_only_what_differs(http, chunks):
    chunks.say("The van is blue.\nIt is a diesel.")
    path = f"{HOME}/memories/{chunks.fact('van')['id']}/edit"
    form = {"text": "The van is blue.\r\nIt is a diesel.", "kind": "", "topic": "", "stage": ""}
    assert "Nothing was changed." in http.post(path, data=form).text
    http.post(path, data=form | {"stage": "decision"})
    assert (chunks.fact("van")["stage"], chunks.facts()) == ("decision", ["The van is blue.\nIt is a diesel."])


def test_unticked_rows_are_not_proposed_again_and_do_not_expire(http, chunks, clock):
    for text in (*STEPS, *TWINS, *LASTING):
        chunks.say(text)
    plan = http.post(f"{HOME}/clean/plan").text
    shown, [token] = (re.findall(rf'name="{name}" value="(.*?)"', plan) for name in ("shown", "confirm"))
    assert len(shown) >= 3
    assert http.post(f"{HOME}/clean", data={"confirm": token, "shown": shown}).status_code == 200
    assert 'name="shown"' not in http.post(f"{HOME}/clean/plan").text
    clock.advance(days=8)
    assert {*shown} <= {memory["id"] for memory in chunks.memories()}


def test_the_overview_counts_the_bank_and_notices_a_change(http, bank):
    bank.chat(("user", "Thanks!"), ("user", GO), days_ago=30)
    bank.chat(("user", RUST))
    shown = plain(re.sub("<[^>]*>", " ", http.post(f"{HOME}/audit").text))
    assert "Facts in recall 1 Useful 100% Waiting for review 0 Out of recall 1" in shown
    assert "kept 2 left out 1 small talk 1" in shown
    assert "The bank has no mission Write one" in shown
    bank.configure(reflect_mission="Coding.")
    assert "the bank has changed since" in http.get(HOME).text


def test_the_queue_is_found_behind_questions_that_no_longer_matter(http, chunks, services, clock):
    chunks.post("/memories", items=[{"content": f"Crate {number} is full."} for number in range(30)])
    with services.store.write() as tx:
        bank = tx.banks.named("home").key
        *gone, last = sorted(tx.memories.keys(bank))
        for key in (*gone, last):
            tx.reviews.add(ReviewItem(bank=bank, question="noise", memory=key, created_at=clock()))
        for key in gone:
            tx.memories.update(key, expires_at=clock())
        text = tx.memories.get(last).text
    shown = http.get(f"{HOME}/review").text
    assert text in shown
    assert "1 / 1" in shown


def test_an_operation_is_cancelled_and_retried(http, bank, services, clock):
    with services.store.write() as tx:
        job = tx.jobs.add(Job.new(tx.banks.named("home").key, "consolidation", clock()))
        tx.jobs.update(job.key, due_at=clock().replace(year=2030), failures=1, error="the disk is full")
    assert "the disk is full" in http.get(f"{HOME}/operations?status=pending").text
    for verb, status in (("cancel", "cancelled"), ("retry", "completed")):
        http.post(f"{HOME}/operations", data={"id": job.id, "verb": verb})
        bank.settle()
        assert bank.get(f"/operations/{job.id}")["status"] == status


def test_a_backup_is_restored_only_when_confirmed(http, chunks, services):
    chunks.say("The van is blue.")
    http.post("/backups")
    chunks.say("The shed is red.")
    [name] = [backup.path.name for backup in services.backups.all() if backup.occasion == "manual"]
    assert http.post("/backups/restore", data={"name": name}).status_code == 400
    assert http.post("/backups/restore", data={"name": f"../{name}", "confirmed": "yes"}).status_code == 404
    assert "is restored" in http.post("/backups/restore", data={"name": name, "confirmed": "yes"}).text
    assert listed(http) == ["The van is blue."]


def test_a_lost_store_is_announced_until_someone_says_it_was_meant(services, settings, clock, models, tmp_path):
    services.backups.create("daily", clock())
    services.store.close()
    anew = settings.model_copy(update={"home": tmp_path / "new", "backup_dir": settings.backups, "database_url": None})
    with TestClient(create_app(Services(anew, clock, models))) as http:
        assert "Memory may be lost" in http.get("/").text
        assert "Memory may be lost" not in http.post("/backups/start-afresh").text


def test_saving_topics_keeps_their_examples_and_other_labels(http, bank):
    mood = {"key": "mood", "values": ["calm"]}
    bank.configure(entity_labels=[mood, {"key": "topic", "values": [{"value": "farm", "examples": ["Sow in May."]}]}])
    http.post(f"{HOME}/settings", data={"topics": "farm: crops\r\n店铺：零售", "process_lifetime_days": "3"})
    saved = bank.get("/config")["overrides"]
    assert (saved["process_lifetime_days"], saved["entity_labels"][0]) == (3, mood)
    assert saved["entity_labels"][1]["values"] == [
        {"value": "farm", "description": "crops", "examples": ["Sow in May."]},
        {"value": "店铺", "description": "零售", "examples": []},
    ]


def test_a_bad_field_is_refused_by_name(http, chunks):
    chunks.say("The van is blue.", document_id="van")
    memory = f"/memories/{chunks.fact('van')['id']}"
    numbers, dates = ("-1", "9" * 30, "２"), ("yesterday", "9999-12-31", "0001-01-01")
    tried = [
        ("GET", "/memories", "page", numbers),
        ("GET", "/review", "skip", numbers),
        ("GET", "/document", "at", numbers),
        ("GET", "/memories", "to", dates),
        ("GET", "/recall", "as_of", dates),
        ("GET", "/memories", "state", ["gone"]),
        ("GET", "/memories", "q", ["x" * 20_000]),
        ("POST", f"{memory}/correct", "seen_at", dates),
        ("POST", f"{memory}/correct", "text", ["\x00", " "]),
        ("POST", f"{memory}/move", "verb", ["erase"]),
        ("POST", "/clean", "confirm", ["", "nonsense"]),
        ("POST", "/settings", "process_lifetime_days", ["nan", "0", "a week"]),
        ("POST", "/settings", "timezone", ["Mars/Olympus", "../etc"]),
    ]
    for method, path, name, values in tried:
        for value in values:
            fields = {"q": "van", "id": "van", name: value}
            reply = http.request(method, HOME + path, **{"params" if method == "GET" else "data": fields})
            assert reply.status_code in (400, 413), (path, name, value)
            assert f'class="sentence">{LABELS.get(name, name)}: ' in reply.text
    assert chunks.facts() == ["The van is blue."]


def test_a_form_that_is_too_large_is_refused(http, bank):
    assert http.post(f"{HOME}/memories", content=b"x" * (LARGEST_FORM + 1)).status_code == 413
    assert http.post(f"{HOME}/memories", content=b"id=1&" * 30_000).status_code == 413


def test_a_mental_model_is_out_of_service_once_its_memory_is_wrong(http, bank):
    bank.say(RUST)
    http.post(f"{HOME}/mental-models", data={"name": "Stack", "question": "Which language for backend services?"})
    bank.settle()
    shown = http.get(f"{HOME}/mental-models").text
    assert (memories_in(shown), ">in service<" in shown) == ([RUST], True)

    bank.patch(f"/memories/{bank.fact('Rust')['id']}", state="invalidated")
    shown = http.get(f"{HOME}/mental-models").text
    assert ">in service<" not in shown
    assert '<blockquote class="text answer">' not in shown

    [model] = bank.get("/mental-models")["items"]
    http.post(f"{HOME}/mental-models/delete", data={"id": model["id"]})
    assert bank.get("/mental-models")["items"] == []


def test_words_and_documents_are_erased_after_a_preview(http, chunks):
    chunks.say("The van is a Quillon. It is blue.", document_id="van")
    chunks.say("The shed is red.", document_id="shed")
    assert "The van is a Quillon." in http.post(f"{HOME}/erase/preview", data={"text": "Quillon"}).text
    assert http.post(f"{HOME}/erase", data={"text": "Quillon"}).status_code == 400
    for target in ({"text": "Quillon"}, {"document": "shed"}):
        receipt = http.post(f"{HOME}/erase", data=target | {"confirmed": "yes"}).text
        assert ("Verified" in receipt, "Quillon" in receipt) == (True, False)
    assert (listed(http, q="Quillon", state="all"), listed(http, q="shed", state="all")) == ([], [])


def test_a_bank_too_large_for_memory_shows_the_same(http, bank, services, on_postgres, monkeypatch):
    if not on_postgres:
        pytest.skip("only PostgreSQL leaves a bank out of memory")
    for text, days_ago in ((GO, 40), (RUST, 5), ("We decided on PostgreSQL.", 20)):
        bank.say(text, days_ago, tags=["work"])
    bank.configure(entity_labels={"topic": ["farm"]})
    filters = [{}, {"state": "all", "kind": "preference"}, {"tag": "work", "to": "2026-06-01"}, {"q": "Rust"}]

    def look():
        overview = http.get(HOME).text.partition("<main")[2]
        return (
            [listed(http, **each) for each in filters],
            overview,
            recall(http, "which language for backend services?"),
        )

    in_memory = look()
    services.settings = services.settings.model_copy(update={"large_bank": 1})
    monkeypatch.setattr(listing, "MOST_ROWS", 1)
    catch_up = SearchTableKeeper(services.store, services.models, 1)
    while catch_up():
        pass
    monkeypatch.delattr(type(services.indexes), "open")
    assert look() == in_memory


def test_operations_show_what_the_llm_has_spent(settings, clock, models):
    settings = settings.model_copy(update={"llm_url": "http://127.0.0.1:8912/v1", "llm_model": "tiny"})
    services = Services(settings, clock, models)
    configure(services, "home", {}, Actor("test"))
    shown = plain(TestClient(create_app(services)).get(f"{HOME}/operations").text)
    services.store.close()
    assert "LLM · tiny" in shown
    assert "0 of today's 1,000,000 tokens are spent" in shown
