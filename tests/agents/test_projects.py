"""A project's facts stay in it, and the user's own follow them."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift import InvalidError, Memsift
from memsift.agents.common.project import find_project, name_of_remote


def say(bank, project, text):
    bank.chat(("user", text), ("assistant", "OK."), project=project, document_id=f"chat in {project}")


def standing(bank, **where):
    return [each["text"] for each in bank.get("/agent/preferences", **where)["memories"]]


@pytest.mark.parametrize(
    ("text", "follows"),
    [
        ("Never use emoji in your replies.", True),
        ("I'm allergic to shellfish.", True),
        ("以后都用中文回答我。", True),
        ("In all my projects, always use conventional commits.", True),
        ("In this repo, always reply in English.", False),
        ("I prefer tabs in this project.", False),
        ("We deploy to Fly.io from the release branch.", False),
        ("这个仓库一律用 pnpm，不要用 npm。", False),
    ],
)
def test_only_personal_statements_leave_their_project(bank, text, follows):
    say(bank, "shop", text)

    assert bank.facts(project="shop")
    assert bool(bank.facts(project="blog")) == bool(bank.facts(project="")) == follows


def test_one_projects_value_does_not_replace_anothers(bank):
    say(bank, "shop", "This repo uses pnpm.")
    say(bank, "blog", "This repo uses npm now, not pnpm.")

    assert bank.recall("Which package manager does this repo use?", project="shop") == ["This repo uses pnpm."]
    assert bank.post("/agent/briefing", message="Which package manager does this repo use?")["memories"] == []
    assert bank.post("/sources/search", query="pnpm", project="blog", around=0)["results"][0]["document_id"].endswith(
        "blog"
    )


def test_a_projects_rule_stands_only_there(bank):
    say(bank, "shop", "In this repo, always run make lint before you commit.")

    assert "make lint" in str(standing(bank, project="shop"))
    assert standing(bank, project="blog") == standing(bank) == []


@pytest.mark.parametrize(
    ("old", "new", "gone", "stands"),
    [
        ("Always use pnpm, never npm.", "Always use bun now, never pnpm.", "never npm", "bun"),
        (
            "Always use single quotes in JavaScript.",
            "From now on always use double quotes in JavaScript.",
            "single",
            "double",
        ),
        (
            "From now on, always use tabs for indentation.",
            "Always use spaces for indentation, not tabs.",
            "use tabs",
            "spaces",
        ),
        ("提交信息一律用英文写。", "以后提交信息改用中文写。", "英文", "中文"),
    ],
)
def test_a_changed_rule_replaces_the_old_one_in_whichever_scope_that_was_put(bank, old, new, gone, stands):
    say(bank, "shop", old)
    assert gone in str(standing(bank, project="shop"))
    bank.chat(("user", new), project="shop", document_id="later")

    assert stands in str(standing(bank, project="shop"))
    assert gone not in str(bank.facts())


def test_a_project_tag_alone_lets_nothing_out(bank):
    bank.chat(("user", "Never use emoji in your replies."), tags=["project:shop"])

    assert "project:shop" in bank.fact("emoji")["tags"]


def test_a_move_outlasts_a_change_of_source_and_can_be_undone(bank, memsift):
    say(bank, "shop", "We deploy to Fly.io from the release branch.")
    memory = bank.fact("Fly.io")["id"]

    memsift("move", memory, "--everywhere")
    memsift("undo")
    assert bank.fact("Fly.io")["project"] == "shop"
    assert "Fly.io" not in memsift("list", "--project", "blog").out

    memsift("move", memory, "--everywhere")
    bank.patch("/documents/chat in shop", tags=["project:shop", "scope:project", "ops"])
    assert "Fly.io" in memsift("list", "--project", "blog").out


def test_a_personal_memory_is_ruled_on_and_erased_in_every_project(bank):
    bank.chat(("user", "I'm allergic to shellfish."), project="shop")
    bank.chat(("assistant", "You once said: I'm allergic to shellfish."), project="blog", document_id="later")
    memory = bank.fact("shellfish")["id"]

    assert bank.post("/verify", action_id=bank.patch(f"/memories/{memory}", state="invalidated")["action_id"])["passed"]
    assert (
        "ruled wrong" in bank.post("/sources/search", query="shellfish", document_id="chat")["results"][0]["chunk_text"]
    )

    bank.post("/erase", memory_id=memory)
    assert "shellfish" not in str(bank.passages("chat") + bank.passages("later"))


def test_the_python_api_and_the_command_line_take_a_project(url, memsift, repository, home, monkeypatch):
    with Memsift(url=url) as client:
        [made] = client.bank(project="acme/shop").retain("The staging database is called heron.").memories
        assert made.project == "acme/shop"
        assert client.bank(project="acme/blog").recall("staging database") == []
        with pytest.raises(InvalidError, match="another project"):
            client.bank(project="acme/blog").invalidate(made.id)
    assert "heron" in memsift("list", "--project", "Acme/Shop").out
    assert "heron" not in memsift("list", "--project", home).out
    monkeypatch.chdir(repository("shop", "git@example.com:Acme/shop.git"))

    assert "heron" in memsift("recall", "staging database", "--project", ".").out


def test_clones_subfolders_and_worktrees_are_one_project(repository, home):
    one, other = repository("one", "https://me:secret@example.com/acme/shop.git"), repository("two", "work:acme/shop")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", one]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", home / "tree"], check=True)

    assert {find_project(each, home / "state") for each in (one / "src", other, home / "tree")} == {"acme/shop"}


def test_a_repository_keeps_its_project_when_it_gains_a_remote(repository, home):
    folder = repository("code/shop")
    assert find_project(folder, home / "state") == "~/code/shop"
    subprocess.run(["git", "remote", "add", "origin", "git@example.com:acme/shop.git"], cwd=folder, check=True)

    assert find_project(folder, home / "state") == "~/code/shop"


def test_a_home_folder_of_dotfiles_is_no_project(repository, home):
    assert find_project(repository(".") / "notes", home / "state") is None


@given(
    st.sampled_from(["https://host/", "https://me:pw@host:8443/", "ssh://git@host/", "git@host:", "alias:"]),
    st.from_regex(r"[a-z][a-z0-9_-]{0,8}(/[a-z][a-z0-9_-]{0,8}){1,3}", fullmatch=True),
    st.sampled_from(["", ".git", "/", ".git/"]),
)
def test_every_spelling_of_a_remote_gives_its_path(start, path, end):
    assert name_of_remote(start + path + end) == path
