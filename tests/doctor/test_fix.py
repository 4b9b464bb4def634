import tempfile

import pytest
import typer

from tests.doctor.conftest import repository, write

RULE = "- Never commit generated files to the repository."
SECRET = "The database password is Hx7-plum-4471."
EXPIRED = "On holiday until 3 May 2026."


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_fix_changes_no_other_byte(doctor, home, repo, start, end):
    def saved(*lines):
        return start + end.join(lines)

    before = saved(
        f"- {SECRET}  ", RULE, RULE, "", f"Prefers green tea. {EXPIRED} Is allergic to peanuts.", "", "\tEnd "
    )
    path = write(home / "dotfiles" / "rules.md", before)
    path.chmod(0o664)
    (repo / "CLAUDE.md").symlink_to(path)
    run = doctor("--fix", answers="y y y", code=0)
    after = saved(
        "- The database password is [secret].  ", RULE, "", "Prefers green tea. Is allergic to peanuts.", "", "\tEnd "
    )
    assert path.read_bytes() == after.encode()
    assert (path.stat().st_mode & 0o777, (repo / "CLAUDE.md").is_symlink()) == (0o664, True)
    [backup] = home.rglob("*.bak")
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (before.encode(), 0o600)
    assert not backup.is_relative_to(repo)
    assert f"- {RULE}" in run.out
    assert "+ - The database password is [secret]." in run.out
    assert "plum" not in run.out + run.err


def test_a_key_of_several_lines_is_masked_whole(doctor, repo):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7x9Qp2Lk\n" * 3 + "-----END RSA PRIVATE KEY-----"
    path = write(repo / "CLAUDE.md", f"```\n{key}\n```\n{RULE}\n{RULE}\n")
    assert "MIIE" not in doctor("--fix", answers="y y", code=0).out
    assert "MIIE" not in path.read_text()
    assert path.read_text().endswith(f"\n```\n{RULE}\n")


def test_only_what_is_accepted_changes(doctor, home, repo):
    path = write(repo / "CLAUDE.md", f"{RULE}\n{RULE}\n- {EXPIRED}\n")
    doctor("--fix", answers="n n")
    assert not list(home.rglob("*.bak"))
    doctor("--fix", answers="n y")
    assert path.read_text() == f"{RULE}\n{RULE}\n"


@pytest.mark.parametrize("edited", ["CLAUDE.md", "CLAUDE.local.md"])
def test_nothing_is_written_if_the_file_or_its_pair_changed_meanwhile(doctor, repo, monkeypatch, edited):
    write(repo / "CLAUDE.md", f"{RULE}\n")
    local = write(repo / "CLAUDE.local.md", f"{RULE}\n")
    monkeypatch.setattr(typer, "confirm", lambda *_: write(repo / edited, "Use pnpm.\n"))
    assert "changed meanwhile" in doctor("--fix").err
    assert local.read_text() == ("Use pnpm.\n" if edited == local.name else f"{RULE}\n")


def test_an_item_with_items_under_it_is_not_removed(doctor, repo):
    text = f"- {EXPIRED}\n  - Ines owns the DNS zone.\n"
    path = write(repo / "CLAUDE.md", text)
    assert "by hand" in doctor("--fix", answers="y").out
    assert path.read_text() == text


def test_no_backup_lands_in_a_repository_of_dotfiles(doctor, home, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    repository(home)
    paths = [write(home / name, SECRET) for name in (".claude/CLAUDE.md", ".hermes/memories/MEMORY.md")]
    doctor("--fix", answers="y y", code=0)
    assert {path.read_text() for path in paths} == {"The database password is [secret]."}
    assert [backup.parent for backup in tmp_path.rglob("*.bak")] == [tmp_path] * 2
