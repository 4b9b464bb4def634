"""The flags that many commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

Bank = Annotated[str | None, Option("--bank", "-b", help="The bank; by default MEMSIFT_BANK, or 'default'.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only show the preview.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Tags = Annotated[list[str] | None, Option("--tag", "-t", help="A tag, such as stage:decision. Repeatable.")]
Owner = Annotated[str | None, Option(help="The memories' owner (metadata.user_id).")]
Limit = Annotated[int, Option("--limit", "-n", min=1, help="The maximum number to show.")]
Reason = Annotated[str | None, Option(help="The reason, saved in the memory's history.")]
Queries = Annotated[list[str] | None, Option("--query", "-q", help="A question to verify with. Repeatable.")]
Verify = Annotated[bool, Option(help="Check afterwards that it worked.")]
MemoryId = Annotated[str, Argument(metavar="ID", help="The memory's id, or a unique prefix of it.")]
HermesHome = Annotated[Path | None, Argument(metavar="[HERMES_HOME]", help="By default HERMES_HOME, or ~/.hermes.")]
Profile = Annotated[str | None, Option("--profile", "-p", help="The Hermes profile; by default the active one.")]


def project_named(given: str) -> str:
    """The project that a name, a remote's URL or a folder stands for. Empty for a folder in no repository."""
    from memsift.agents.common.project import LONGEST_NAME, find_project, name_of_remote
    from memsift.settings import Settings

    if not given.strip() or (len(given) > LONGEST_NAME and not given.startswith("/")):
        raise BadParameter(f"give a folder, or a name of 1 to {LONGEST_NAME} characters", param_hint="--project")
    folder = Path(given).expanduser()
    if not folder.is_dir():
        # A name that is not a path is a remote's, and those are kept in lower case.
        return name_of_remote(given) or (given.strip() if given[0] in "/~" or ":" in given else given.strip().lower())
    return find_project(folder, Settings.load().home) or ""


Project = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FOLDER",
        parser=project_named,
        help="A project, such as `.` or `acme/shop`. Other projects' memories are left out.",
    ),
]
