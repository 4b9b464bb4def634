"""A request's filter. Hindsight's `tag_groups` is a tree of and, or, not and lists of tags."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from memsift.domain import tags as filters
from memsift.domain.projects import seen_from
from memsift.server.api.fields import Body, Name, Project, Tags

LARGEST_FILTER = 500
DEEPEST_FILTER = 10  # SQLite's parser has a small stack.
_RULES = ("and", "or", "not")


class Leaf(Body):
    tags: Tags
    match: filters.TagMatch = "any_strict"
    resolve: Literal["exact", "fuzzy"] = "exact"


class AllOf(Body):
    nodes: list["Node"] = Field(alias="and")


class AnyOf(Body):
    nodes: list["Node"] = Field(alias="or")


class Not(Body):
    node: "Node" = Field(alias="not")


def _kind(node: Any) -> str:
    return next((rule for rule in _RULES if isinstance(node, dict) and node.get(rule) is not None), "tags")


Node = Annotated[
    Annotated[Leaf, Tag("tags")]
    | Annotated[AllOf, Tag("and")]
    | Annotated[AnyOf, Tag("or")]
    | Annotated[Not, Tag("not")],
    Discriminator(_kind),
]


class Filtered(Body):
    tags: Tags | None = None
    tags_match: filters.TagMatch = "any"
    tag_groups: list[Node] | None = None
    owner: Name | None = Field(None, description="Only what belongs to this `metadata.user_id`.")
    project: Project | None = None

    @model_validator(mode="after")
    def _one_small_filter(self) -> Self:
        if self.tag_groups is not None and self.tags is not None:
            raise ValueError("send tags or tag_groups, not both")
        if (wanted := self._tags_alone()) and _size(wanted) > LARGEST_FILTER:
            raise ValueError(f"tag_groups may hold at most {LARGEST_FILTER} groups and tags")
        if wanted and _depth(wanted) > DEEPEST_FILTER:
            raise ValueError(f"tag_groups may be nested at most {DEEPEST_FILTER} deep")
        return self

    def tag_filter(self) -> filters.TagFilter | None:
        return seen_from(self.project, self._tags_alone())

    def _tags_alone(self) -> filters.TagFilter | None:
        if self.tag_groups:
            return filters.Group("and", tuple(map(_as_filter, self.tag_groups)))
        return filters.tag_filter(self.tags, self.tags_match)


def _as_filter(node: Leaf | AllOf | AnyOf | Not) -> filters.TagFilter:
    if isinstance(node, Leaf):
        return filters.Tags(tuple(dict.fromkeys(node.tags)), node.match, node.resolve == "fuzzy")
    if isinstance(node, Not):
        return filters.Group("not", (_as_filter(node.node),))
    return filters.Group("and" if isinstance(node, AllOf) else "or", tuple(map(_as_filter, node.nodes)))


def _depth(wanted: filters.TagFilter) -> int:
    return 0 if isinstance(wanted, filters.Tags) else 1 + max(map(_depth, wanted.filters), default=0)


def _size(wanted: filters.TagFilter) -> int:
    return 1 + (len(wanted.names) if isinstance(wanted, filters.Tags) else sum(map(_size, wanted.filters)))
