import logging
import re
import shlex

from memsift.curate.upkeep import WeeklyAudit
from tests.audit.polluted import LASTING, NEW, OLD, STEPS


def findings(report):
    return {finding["name"]: finding for finding in report["findings"]}


def test_every_memory_is_in_one_share_and_none_changes(memsift, polluted):
    before = polluted.memories(state="all")
    report = memsift("audit", "--json").json

    assert [report["shares"][share] for share in ("noise", "duplicate", "stale")] == [len(STEPS), 1, 1]
    assert sum(report["shares"].values()) == len(before)
    assert sum(count for stages in report["topic_by_stage"].values() for count in stages.values()) == len(before)
    assert sum(day["added"] for day in report["growth"]) == len(before)
    assert [(each["text"], each["other"]) for each in findings(report)["stale"]["examples"]] == [(OLD, NEW)]
    assert polluted.memories(state="all") == before


def test_the_commands_that_findings_carry_fix_them(memsift, polluted):
    found = findings(memsift("audit", "--json").json)
    assert {"noise", "duplicate", "stale", "empty_mission", "old_backup"} <= found.keys()

    for name in ("empty_mission", "old_backup", "noise"):
        memsift(*shlex.split(found[name]["fix"])[1:], *["--yes"] * (name == "noise"))

    report = memsift("audit", "--json").json
    assert not {"noise", "duplicate", "stale", "empty_mission", "old_backup"} & findings(report).keys()
    assert [point["shares"]["noise"] for point in report["trend"]] == [len(STEPS), 0]


def test_bursts_and_tags_that_do_no_work(chunks):
    tags = ["printing", "hardware", "permanent", "ephemeral", "session:1"]
    items = [
        {"content": f"Odile printed test page {n}.", "timestamp": chunks.clock.ago(seconds=30 * n), "tags": tags}
        for n in range(45)
    ]
    for item, context in zip(items, ["shop", "shop", "shop", "shop printer"], strict=False):
        item["context"] = context
    chunks.post("/memories", items=items)
    report = chunks.post("/audit")

    assert [(burst["added"], burst["minutes"]) for burst in report["bursts"]] == [(45, 22)]
    assert findings(report)["contradictory_tags"]["count"] == 45
    assert [each["text"] for each in findings(report)["redundant_tags"]["examples"]] == ["printing (on 45)"]
    assert [each["other"] for each in findings(report)["lone_contexts"]["examples"]] == ["shop"]


def test_memories_that_were_never_recalled_are_named_after_a_month(chunks, clock):
    chunks.say(LASTING[0])
    assert "never_recalled" not in findings(chunks.post("/audit"))

    clock.advance(days=31)
    assert [each["text"] for each in findings(chunks.post("/audit"))["never_recalled"]["examples"]] == [LASTING[0]]


def test_the_page_stands_alone_and_keeps_markup_inert(memsift, polluted, tmp_path):
    polluted.say("The shop's sign reads <script src=//x>.", tags=["<img src=x>", "permanent", "ephemeral"])
    polluted.say("The shop's sign reads <script src=//x>.")
    memsift("audit", "--html", path := tmp_path / "report.html")
    page = path.read_text("utf-8")

    assert "&lt;script src=//x&gt;" in page
    assert page.count('role="img"') >= 2
    assert not re.search(r"<(script|img|link|iframe)\b|url\(|@import", page)


def test_a_bank_on_another_server_is_audited_from_its_lists(memsift, polluted, url):
    report = memsift("audit", "--url", url, "--json").json

    assert (report["source"], report["shares"]["noise"]) == (url, len(STEPS))
    assert report["import_command"] == f"memsift import {url} --bank default"
    assert len(polluted.post("/audit")["trend"]) == 1


def test_an_empty_bank_has_a_report_and_an_unknown_one_has_none(memsift, bank, tmp_path):
    assert memsift("audit", "--json", "--html", tmp_path / "empty.html").json["total"] == 0
    assert "not found" in memsift("audit", "--bank", "nowhere", code=1).err


def test_the_weekly_audit_logs_one_line_without_any_text(polluted, services, clock, caplog):
    def warnings_after(days):
        clock.advance(days=days)
        caplog.clear()
        chore = WeeklyAudit(services)
        chore()
        while chore():
            pass
        return [record.message for record in caplog.records if record.levelno == logging.WARNING]

    assert warnings_after(days=6) == []
    [line] = warnings_after(days=2)
    assert f"noise={len(STEPS)}" in line
    assert "Odile" not in line
    assert warnings_after(days=1) == []


def test_it_says_what_was_replaced_or_will_expire_since_the_last_review(bank, clock):
    bank.say(OLD, days_ago=9)
    bank.say(NEW, days_ago=2)
    bank.say(trip := "Odile is in Lyon this week.")
    found = findings(bank.post("/audit"))
    assert [(each["text"], each["other"]) for each in found["replaced"]["examples"]] == [(OLD, NEW)]
    assert [each["text"][:10] for each in found["expiring"]["examples"]] == [trip[:10]]

    clock.advance(minutes=1)
    bank.configure(hold_for_approval=True)
    bank.say(LASTING[0])
    bank.post(f"/review/{bank.get('/review')['items'][0]['id']}", answer="approve")
    assert "replaced" not in findings(bank.post("/audit"))
