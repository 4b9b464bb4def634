"""Talk about the work in hand does not last, and what does last is not cut short."""

import re

import pytest

from memsift.retain.extract.claims import whole_words

STEPS = "I read the exporter and its tests, and compared what each of the three stages writes to disk. " * 14


def lasting(bank):
    return [each["text"] for each in bank.memories() if not each["expires_at"]]


@pytest.mark.parametrize(
    "text",
    [
        "this branch holds the new invoice exporter",
        "our PR depends on the tax rounding change",
        "我们当前分支用的是新的导出模块",
    ],
)
def test_a_fact_about_the_branch_or_the_pull_request_does_not_last(bank, text):
    bank.chat(("user", text), ("assistant", "OK."))
    assert lasting(bank) == []


def test_a_rule_about_branches_lasts(bank):
    bank.chat(("user", "our branch names always start with the ticket number"), ("assistant", "OK."))
    assert len(lasting(bank)) == 1


@pytest.mark.parametrize(
    ("first", "project", "lasts"),
    [("Append-only log files", "shop", False), ("Parquet", "shop", True), ("Append-only log files", None, True)],
)
def test_a_pick_in_a_project_lasts_only_if_it_names_something(bank, first, project, lasts):
    options = f"1. **{first}**: compact and quick to scan\n2. **CSV**: the simplest"
    asked = ("user", "which format should the billing archive be stored in?")
    offer = ("assistant", f"{STEPS}\n\nTwo options:\n\n{options}\n\nWhich do you want?")
    bank.chat(asked, offer, ("user", "go with 1"), project=project)

    assert first in str(bank.facts())
    assert bool(lasting(bank)) == lasts


@pytest.mark.parametrize("wish", ["I don't want to", "I really don't need you to", "we do not have to"])
def test_a_negation_that_governs_a_claim_from_afar_is_kept(wish):
    text = f"hm. {wish} keep invoices on my own laptop"
    start, end = whole_words(text, (text.index("keep"), len(text)))

    assert re.match(r"(don't|not) .* keep invoices", text[start:end])
