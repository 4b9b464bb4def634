"""Which files the doctor finds, and which of their lines each agent loads."""

from pathlib import Path

import pytest

from tests.doctor.conftest import auto_memory, findings, write

RULE = "- Run the linter before every commit.\n"


def found(run, home):
    return {str(Path(name).relative_to(home)): file["agents"] for name, file in run.json["files"].items()}


def filler(count, width):
    return "".join(f"{number:04}".ljust(width - 1, "-") + "\n" for number in range(count))


def test_every_agents_files_are_found(doctor, home, repo, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    expected = {
        "Claude Code": [
            *(".claude/CLAUDE.md", ".claude/rules/a/git.md", "shop/CLAUDE.md", "shop/CLAUDE.local.md"),
            *("shop/.claude/rules/git.md", "shop/api/CLAUDE.md"),
            str(auto_memory(home, repo).relative_to(home) / "MEMORY.md"),
        ],
        "Codex": ["elsewhere/AGENTS.md", "shop/AGENTS.md", "shop/api/AGENTS.override.md"],
        "OpenClaw": [".openclaw/workspace/MEMORY.md", ".openclaw/workspace/memory/2026-01-05.md"],
        "Hermes": [".hermes/memories/MEMORY.md", ".hermes/memories/USER.md"],
    }
    agents = {name: [agent] for agent, names in expected.items() for name in names} | {"shop/api/AGENTS.md": []}
    for name in [*agents, "shop/README.md", "shop/node_modules/left-pad/CLAUDE.md"]:
        write(home / name, "\n")
    assert found(doctor("--json", code=0), home) == agents
    for path, agent in [(".claude", "Claude Code"), (".openclaw", "OpenClaw"), (".hermes", "Hermes")]:
        named = found(doctor(home / path, "--json", code=0), home)
        assert set(named) == {name for name in expected[agent] if name.startswith(path)}
    assert found(doctor("CLAUDE.local.md", "--json", code=0), home) == {"shop/CLAUDE.local.md": ["Claude Code"]}


def test_imports_are_followed_four_deep_and_not_in_code(doctor, home, repo):
    write(
        repo / "CLAUDE.md",
        "See @docs/1.md. Not `@docs/code.md`, @missing.md or @~nobody/x.md\n```\n@docs/code.md\n```\n",
    )
    write(repo / "docs" / "code.md", RULE)
    for depth in range(1, 6):
        write(repo / "docs" / f"{depth}.md", f"@{depth + 1}.md @../CLAUDE.md\n")
    assert set(found(doctor("--json", code=0), repo)) == {"CLAUDE.md", *(f"docs/{depth}.md" for depth in range(1, 5))}


def test_a_folder_inside_a_home_can_be_named(doctor, home, repo):
    write(home / ".claude" / "CLAUDE.md", RULE)
    index = write(auto_memory(home, repo) / "MEMORY.md", filler(201, 9))
    for path in (index, index.parent):
        files = doctor(path, "--json").json["files"]
        assert {name: file["unread_lines"] for name, file in files.items()} == {str(index): [201, 201]}


def test_a_linked_file_is_one_file(doctor, repo):
    write(repo / "CLAUDE.md", RULE)
    (repo / "AGENTS.md").symlink_to("CLAUDE.md")
    assert found(doctor("--json", code=0), repo) == {"CLAUDE.md": ["Claude Code", "Codex"]}


@pytest.mark.parametrize(
    ("text", "unread"),
    [(filler(200, 9), None), ("---\ntype: user\n---\n" + filler(230, 9), [204, 233]), (filler(150, 200), [126, 150])],
    ids=["full", "lines", "characters"],
)
def test_claude_codes_limit(doctor, home, repo, text, unread):
    path = write(auto_memory(home, repo) / "MEMORY.md", text)
    assert doctor("--json", code=int(bool(unread))).json["files"][str(path)]["unread_lines"] == unread


def test_codexs_limit_is_shared_down_a_repository(doctor, home, repo):
    write(home / ".codex" / "AGENTS.md", filler(400, 100))
    for folder in ("", "api", "web"):
        write(repo / folder / "AGENTS.md", filler(200, 100))
    assert [file["unread_lines"] for file in doctor("--json").json["files"].values()] == [None, None, *[[128, 200]] * 2]
    assert "Codex never sees lines 128-200" in doctor().out
    write(home / ".codex" / "config.toml", "project_doc_max_bytes = 40000\n")
    assert "All is well" in doctor(code=0).out


def test_openclaw_cuts_the_middle(doctor, home):
    config = "// mine\n{agents: {defaults: {workspace: '~/desk', bootstrapMaxChars: 10000,},},}"
    write(home / ".openclaw" / "openclaw.json", config)
    write(home / "desk" / "USER.md", filler(50, 100))
    write(home / "desk" / "MEMORY.md", filler(150, 100))
    assert [file["unread_lines"] for file in doctor("--json").json["files"].values()] == [[30, 41], [75, 126]]


def test_an_unreadable_file_is_named_and_the_others_are_checked(doctor, repo):
    (repo / "AGENTS.md").write_bytes("绿茶".encode("gbk"))
    write(repo / "CLAUDE.md", RULE * 2)
    assert findings(doctor("--json").json) == [("CLAUDE.md", 2, "redundant")]
    assert "AGENTS.md is not UTF-8" in doctor().out
    assert "is not a file or a folder" in doctor("nowhere").err


def test_no_files_is_no_fault(doctor):
    assert "No memory files" in doctor(code=0).out
