import os

import pytest

from memsift.domain.projects import with_project
from tests.doctor.conftest import auto_memory, findings, repository, write

OLD, NEW = "The gateway timeout is 30s.", "The gateway timeout is 45s."
RULE = "Never commit generated files to the repository."
FAULTY = f"""---
token: ghp_{"a1B2c3" * 6}
---
# Shop

## Server
- {OLD}
- {RULE}
- Code freeze until 15 March 2025.

```sh
make build
export DB_PASSWORD=Hx7-plum-4471
```

| User | Password |
| --- | --- |
| admin | larchwood |

## Notes
- {NEW}
- {RULE}
- 正在重构登录模块，下一步补测试。
"""


@pytest.mark.parametrize("saved", [FAULTY, "\ufeff" + FAULTY.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_each_kind_of_fault_is_found_at_its_line(doctor, repo, settings, saved):
    write(repo / "CLAUDE.md", saved)
    run, for_people = doctor("--json"), doctor().out
    faults = {2: "secret", 7: "conflict", 9: "stale", 13: "secret", 18: "secret", 21: "conflict", 22: "redundant"}
    assert {line: verdict for _, line, verdict in findings(run.json)} == faults | {23: "stale"}
    assert "CLAUDE.md:13" in for_people
    assert for_people.count("cannot be true together") == 1
    assert not any(secret in run.out + for_people for secret in ("plum", "larchwood", "a1B2c3"))
    assert not any(b"gateway timeout" in path.read_bytes() for path in settings.home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "text",
    [
        "## Backend\n- The port is 8080.\n## Frontend\n- The port is 3000.",
        "Backend\n---\nThe port is 8080.\n\nFrontend\n---\nThe port is 3000.",
        "- Backend\n  - The port is 8080.\n- Frontend\n  - The port is 3000.",
        "- Backend: use pytest\n- Frontend: use vitest",
        "## 后端\n- 端口是 8080。\n## 前端\n- 端口是 3000。",
        "## Development\n- The database is SQLite.\n## Testing\n- The database is PostgreSQL.",
        "| Service | Port |\n| --- | --- |\n| api | 8080 |\n| web | 3000 |",
        "## Features\n- Light mode\n- Dark mode",
        "## Sync\n**Status**: Production-ready\n## Login\n**Status**: Production-ready",
        f"```\n{OLD}\n```\n\n    {OLD}\n\n<!-- {OLD} -->\n\n{NEW}",
        f"<!-- observed: 2026-01-05 | status: superseded -->\n\n- {OLD}\n\n<!-- status: active -->\n\n- {NEW}",
        "- Run `npm run migration:run` before app startup\n- Released v2 on 2024-03-01.",
        "- 2FA with TOTP (Time-based One-Time Password)\n\n```\n'password': 'password123',\n```",
    ],
)
def test_what_is_usual_in_such_a_file_is_no_fault(doctor, repo, text):
    write(repo / "CLAUDE.md", text)
    assert findings(doctor("--json", code=0).json) == []


@pytest.mark.parametrize(
    ("one", "other", "conflict", "repeat"),
    [
        ("shop/CLAUDE.md", "shop/.claude/rules/notes.md", True, True),
        ("shop/CLAUDE.md", "shop/AGENTS.md", True, False),
        (".claude/CLAUDE.md", ".codex/AGENTS.md", True, False),
        (".openclaw/workspace/MEMORY.md", ".hermes/memories/MEMORY.md", True, False),
        (".claude/CLAUDE.md", "shop/CLAUDE.md", False, False),
        ("shop/AGENTS.md", "shop/api/AGENTS.md", False, False),
        ("shop/AGENTS.md", "shop/AGENTS.override.md", False, False),
        ("shop/CLAUDE.md", "blog/CLAUDE.md", False, False),
    ],
)
def test_which_files_are_compared(doctor, home, repo, one, other, conflict, repeat):
    repository(home / "blog", "acme/blog")
    paths = [home / name.split("/")[0] for name in (one, other)]
    write(home / one, f"{OLD}\n")
    write(home / other, f"{NEW}\n")
    assert [each[2] for each in findings(doctor(*paths, "--json", code=int(conflict)).json)] == [
        "conflict"
    ] * 2 * conflict
    write(home / one, f"{RULE}\n")
    write(home / other, f"{RULE}\n")
    assert [each[2] for each in findings(doctor(*paths, "--json", code=int(repeat)).json)] == ["redundant"] * repeat


def test_auto_memory_is_compared_with_its_repository(doctor, home, repo):
    write(repo / "CLAUDE.md", OLD)
    write(auto_memory(home, repo) / "gateway.md", f"---\ntype: project\n---\n{NEW}")
    write(auto_memory(home, home / "blog") / "MEMORY.md", "The gateway timeout is 60s.")
    assert sorted(findings(doctor("--json").json)) == [("CLAUDE.md", 1, "conflict"), ("gateway.md", 4, "conflict")]


@pytest.mark.parametrize(("project", "is_compared"), [("acme/shop", True), (None, True), ("acme/blog", False)])
def test_a_repository_is_compared_with_its_own_memories_and_the_users(doctor, home, repo, bank, project, is_compared):
    bank.say(NEW, tags=with_project([], project))
    path = write(repo / "CLAUDE.md", f"## Server\n- {OLD}\n")
    [entry] = doctor("--json", code=int(is_compared)).json["files"][str(path)]["entries"]
    assert (entry["memory"] and entry["memory"]["text"]) == (NEW if is_compared else None)
    assert doctor(write(home / ".codex" / "AGENTS.md", OLD), code=int(project is None))


def test_a_relative_date_counts_from_the_files_last_change(doctor, repo, clock):
    path = write(repo / "CLAUDE.md", "- Out of the office next week.\n")
    os.utime(path, (0, clock.now.timestamp()))
    assert findings(doctor("--json", code=0).json) == []
    os.utime(path, (0, clock.now.timestamp() - 30 * 86400))
    assert findings(doctor("--json").json) == [("CLAUDE.md", 1, "stale")]
