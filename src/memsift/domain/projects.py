"""Project scope: a project's facts stay in it, and the user's own follow them everywhere.

It is kept in tags. `project:NAME` isolates, as any isolating tag does. `scope:project` beside it lets a statement about
the user leave the project, which a caller who sends `project:NAME` alone has not allowed.
"""

from collections.abc import Iterable

from memsift.domain.tags import Group, TagFilter, Tags

PREFIX, IN_PROJECT = "project:", "scope:project"


def with_project(tags: Iterable[str], project: str | None) -> list[str]:
    """The tags, moved into a project or, with None, out of any."""
    others = [tag for tag in tags if tag != IN_PROJECT and not tag.startswith(PREFIX)]
    return [*others, PREFIX + project, IN_PROJECT] if project else others


def project_of(tags: list[str]) -> str | None:
    names = (tag.removeprefix(PREFIX) for tag in tags if tag.startswith(PREFIX))
    return next(names, None) if IN_PROJECT in tags else None


def if_personal(tags: list[str]) -> list[str]:
    """The tags that a personal statement gets from a source with these."""
    return with_project(tags, None) if IN_PROJECT in tags else tags


def seen_from(project: str | None, tags: TagFilter | None = None) -> TagFilter | None:
    """Narrow a filter to one project and what is in none. An empty name means outside any; None narrows nothing."""
    if project is None:
        return tags
    seen = Group("or", (Group("not", (Tags((IN_PROJECT,), "any_strict"),)), Tags((PREFIX + project,), "any_strict")))
    return Group("and", (tags, seen)) if tags else seen
