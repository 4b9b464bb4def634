"""Importing JSON Lines, text and Markdown, as people save them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.domain.errors import InvalidError
from memsift.transfer.readers.records import read_records

KILN, GLAZE = "The kiln fires at 1240 degrees.", "釉料放在二楼的铁柜里。"
ROWS = [{"text": KILN, "date": "2026-03-05", "tags": ["studio"]}, {"text": GLAZE, "date": "2026-03-06"}]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        f"\ufeff\r\n{LINES}\n\n".replace("\n", "\r\n"),
        LINES.encode("utf-16"),
        json.dumps(ROWS, indent=2),
        json.dumps({"items": ROWS}),
        LINES.replace('"text"', '"Content "').replace("2026-03-05", "2026/3/5").replace("2026-03-06", "2026年3月6日"),
        LINES.replace("2026-03-05", "5 Mar 2026").replace("2026-03-06", "March 6, 2026"),
        LINES.replace('["studio"]', '"studio, "'),
    ],
    ids=["clean", "windows", "utf-16", "array", "envelope", "other spellings", "month names", "tags as text"],
)
def test_records_read_the_same_however_they_were_saved(memsift, bank, write, content):
    memsift("import", write("rows.jsonl", content))

    found = [(memory["text"], memory["mentioned_at"][:10], memory["tags"]) for memory in bank.memories()]
    assert found == [(KILN, "2026-03-05", ["studio"]), (GLAZE, "2026-03-06", [])]


def test_a_date_with_its_year_last_is_read_if_it_can_be_one_day_only(memsift, bank, write):
    dates = {"27/4/2025": "2025-04-27T00:00", "04-28-2025 9:30": "2025-04-28T09:30", "05.05.2025": "2025-05-05T00:00"}
    rows = [
        json.dumps({"text": text, "date": date})
        for text, date in zip((KILN, GLAZE, "Clay comes from Stoke."), dates, strict=True)
    ]
    memsift("import", write("rows.jsonl", "\n".join(rows)))

    assert sorted(memory["mentioned_at"][:16] for memory in bank.memories()) == list(dates.values())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("rows.jsonl", LINES + '\n{"text": "cut', "line 3: it is not valid JSON"),
        ("rows.jsonl", LINES.replace("2026-03-06", "03/06/2026"), "line 2: the time '03/06/2026' is not clear"),
        ("rows.jsonl", LINES + '\n{"title": "x"}', "line 3: expected a string in a field named text"),
        ("rows.json", "[" * 100_000, "nested too deeply"),
        ("notes.txt", GLAZE.encode("gb18030"), "--encoding gb18030"),
        ("notes.txt", " \n", "nothing in it to import"),
        ("notes.pdf", "%PDF-1.7", "cannot read .pdf files"),
        ("state.db", "not a database", "not a SQLite database"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_the_cause(memsift, bank, write, name, content, cause):
    assert cause in " ".join(memsift("import", write(name, content), code=1).err.split())
    assert bank.get("/documents")["total"] == 0


def test_another_encoding_can_be_named(memsift, bank, write):
    memsift("import", write("notes.txt", GLAZE.encode("gb18030")), "--encoding", "gb18030")

    assert bank.facts() == [GLAZE]


def test_messages_go_through_the_gate(memsift, bank, write):
    said = [("user", "Hello there!"), ("user", "I am allergic to cobalt."), ("assistant", "Got it, thanks.")]
    path = write("chat.jsonl", "\n".join(json.dumps({"role": role, "content": text}) for role, text in said))

    rehearsed, done = (memsift("import", path, *flags, "--json").json for flags in (["--dry-run"], []))

    assert bank.facts() == ["I am allergic to cobalt."]
    assert (rehearsed["kept"], done["kept"]) == (1, 1)
    assert rehearsed["skipped"] == done["skipped"] == {"not worth a memory, but searchable": 2}


def test_a_folder_is_imported_once_and_a_changed_file_replaces_itself(memsift, bank, write):
    folder = write("kiln.md", f"---\ntitle: Firing\n---\n# Kiln\n\n{KILN}\n").parent
    write("store/glaze.TXT", GLAZE)
    write(".git/notes.txt", "A hidden file.")
    write("photo.jpg", b"\xff\xd8")

    assert memsift("import", folder, "--json").json["skipped"]["a file that is not text, Markdown or JSON Lines"] == 1
    assert memsift("import", folder, "--json").json["kept"] == 0
    write("kiln.md", "The wheel needs a new belt.")
    memsift("import", folder)
    assert sorted(bank.facts()) == ["The wheel needs a new belt.", GLAZE]


def test_one_bad_file_in_a_folder_is_reported_and_skipped(memsift, bank, write):
    folder = write("b.jsonl", "{").parent
    assert "b.jsonl, line 1" in memsift("import", folder, code=1).err.replace("\n", "")

    write("a.md", KILN)
    summary = memsift("import", folder, "--json").json

    assert [("b.jsonl, line 1" in warning) for warning in summary["warnings"]] == [True]
    assert summary["skipped"] == {"a file that could not be read": 1}
    assert bank.facts() == [KILN]


def test_a_file_that_grew_adds_only_its_new_rows(memsift, bank, write):
    memsift("import", write("rows.jsonl", LINES.splitlines()[0]))

    assert memsift("import", write("rows.jsonl", LINES), "--json").json["kept"] == 1
    assert bank.facts() == [KILN, GLAZE]


FIELDS = st.sampled_from(["text", "date", "role", "messages", "tags", "metadata", "fact_type", "document", "items"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(FIELDS, VALUES, max_size=4), max_size=3))
def test_any_json_is_read_or_refused_by_its_line(rows):
    try:
        notes, refusal = read_records("\n".join(map(json.dumps, rows)), "rows.jsonl", "rows").notes, None
    except InvalidError as error:
        notes, refusal = [], str(error)

    assert refusal is None or refusal.startswith("rows.jsonl, line ")
    assert all(note.content.strip() for note in notes)
