"""Hindsight's `tag_groups`: a tree of and, or, not and lists of tags."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from memsift.api.fields import Body, Tags
from memsift.domain import tags as filters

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


def as_filter(node: Leaf | AllOf | AnyOf | Not) -> filters.TagFilter:
    if isinstance(node, Leaf):
        return filters.Tags(tuple(dict.fromkeys(node.tags)), node.match, node.resolve == "fuzzy")
    if isinstance(node, Not):
        return filters.Group("not", (as_filter(node.node),))
    return filters.Group("and" if isinstance(node, AllOf) else "or", tuple(map(as_filter, node.nodes)))


def depth(wanted: filters.TagFilter) -> int:
    return 0 if isinstance(wanted, filters.Tags) else 1 + max(map(depth, wanted.filters), default=0)


def size(wanted: filters.TagFilter) -> int:
    return 1 + (len(wanted.names) if isinstance(wanted, filters.Tags) else sum(map(size, wanted.filters)))
