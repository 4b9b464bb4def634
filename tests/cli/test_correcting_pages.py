"""The pages on correcting and erasing, run as a reader would run them."""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PLACEHOLDERS = {"ID": ("recall", r"[0-9a-f-]{36}"), "PATH": ("backup create", r".+\.db")}


def commands(page):
    for block in re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        for command in re.split(r"^\$ memsift ", block, flags=re.MULTILINE)[1:]:
            line, *shown = command.splitlines()
            yield line, shown


@pytest.mark.parametrize("page", ["correcting.md", "erasing.md"])
def test_each_command_prints_what_the_page_shows(memsift, monkeypatch, tmp_path, page):
    monkeypatch.chdir(tmp_path)
    values, printed = {}, ""
    for line, shown in commands(DOCS / page):
        out = memsift(*(values.get(word, word) for word in shlex.split(line))).out
        for expected in shown:
            assert re.search(".*".join(map(re.escape, expected.split("…"))), out), (line, expected, out)
        values |= {name: re.search(form, out)[0] for name, (by, form) in PLACEHOLDERS.items() if line.startswith(by)}
        printed += out
    assert "Verification passed." in printed
