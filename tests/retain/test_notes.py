"""Plain text and Markdown: all of it is kept, and each memory stands alone."""

import pytest


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n\r\n"])
def test_a_line_keeps_its_headings_and_a_heading_is_no_memory(bank, gap):
    bank.say(
        gap.join(
            [
                "# Island",
                "## Ferry",
                "- Leaves from pier 4",
                "- Bikes go free",
                "## Hostel",
                "Sleeps twelve.",
                "## Shops",
            ]
        )
    )
    assert bank.facts() == [
        "Island / Ferry: Leaves from pier 4",
        "Island / Ferry: Bikes go free",
        "Island / Hostel: Sleeps twelve.",
    ]


def test_a_heading_reaches_past_any_number_of_paragraphs(bank):
    bank.say("\n\n".join(["## Orchard", *["---"] * 150, "Pruned every February."]))
    assert bank.facts() == ["Orchard: Pruned every February."]


def test_an_item_keeps_the_words_that_introduce_it(bank):
    bank.say("I cannot eat:\n- figs\n- latex gum\n\nThe van is blue.\n\n- Dentist\n  - Dr Aune, 555 0142")
    assert bank.facts() == [
        "I cannot eat: figs",
        "I cannot eat: latex gum",
        "The van is blue.",
        "Dentist: Dr Aune, 555 0142",
    ]


def test_a_row_keeps_the_names_of_its_columns(bank):
    bank.say("| Host | Rack |\n|---|---|\n| wren | 4 |\n| kite | 9 |")
    assert bank.facts() == ["Host: wren; Rack: 4", "Host: kite; Rack: 9"]


def test_a_command_stays_whole_under_its_introduction(bank):
    bank.say("To rebuild the index:\n\n```sh\n# as the app user\nmake reindex FULL=1\n```")
    assert bank.facts() == ["To rebuild the index: # as the app user\nmake reindex FULL=1"]


@pytest.mark.parametrize(
    ("note", "detail", "subject"),
    [
        ("Osprey is the build server. FreeBSD 14, 64 GB.", "FreeBSD", "Osprey"),
        ("Our plumber is Aldo. He only takes cash.", "cash", "Aldo"),
        ("青鸟是测试服务器。CentOS 7，8核。", "CentOS", "青鸟"),
    ],
)
def test_a_sentence_keeps_its_subject(bank, note, detail, subject):
    bank.say(note)
    assert subject in bank.fact(detail)["text"]


def test_sentences_with_their_own_subjects_are_apart(bank):
    bank.say("Our plumber is Aldo. The recycling goes out on Tuesdays.")
    assert len(bank.facts()) == 2


def test_a_wrapped_prohibition_keeps_its_negation(bank):
    bank.say("Since the audit last autumn, the people on the help desk must never\nReset a password over the phone.")
    assert bank.facts()[0].endswith("must never Reset a password over the phone.")


def test_a_note_that_begins_like_a_harness_is_kept(bank):
    bank.say("Cron job: invoices are mailed at 06:00.\nMy blood type is O.")
    assert len(bank.facts()) == 2


@pytest.mark.parametrize(
    "note",
    ["Is allergic to sulfa drugs", "Does not drive", "Has a pacemaker", "Never deploy on a Friday", "对青霉素过敏"],
)
def test_a_fact_in_the_form_of_a_question_or_an_order_never_expires(bank, note):
    bank.say(note, days_ago=400)
    assert bank.facts() == [note]
