"""Describing a bank's `entity_labels` to the LLM, and validating the labels that it picks."""

from collections.abc import Iterable, Iterator, Mapping

from memsift.domain.labels import LabelGroup, groups_in
from memsift.domain.tags import LABELS
from memsift.text.grounding import is_quoted

_NOTHING = ("", "none", "null", "n/a")


def described(labels: object) -> list[str]:
    lines = []
    for name, group in _offered(labels).items():
        values = [
            f"{each.value} ({each.description})" if each.description else each.value for each in group.values or ()
        ]
        choice = f"of: {', '.join(values)}" if group.is_closed else "in the passage's own words"
        count = "any number" if group.is_multiple else "at most one" if group.optional else "one"
        lines.append(f"- {name}: {count} {choice}. {group.description or ''}".strip())
    return lines


def checked(picks: Iterable[str], labels: object, source: str) -> tuple[list[str], list[str]]:
    """The picks that the bank allows, as `key:value`, and those of them that are also to be tags."""
    offered, kept = _offered(labels), dict[str, LabelGroup]()
    for pick in picks:
        name = next((name for name in offered if pick.casefold().startswith(f"{name.casefold()}:")), None)
        if name is None or (value := pick[len(name) + 1 :].strip()).casefold() in _NOTHING:
            continue
        group = offered[name]
        listed = {each.value.casefold(): each.value for each in group.values or ()}
        is_allowed = value.casefold() in listed if group.is_closed else is_quoted(value, source)
        if is_allowed and (group.is_multiple or not any(each.startswith(f"{name}:") for each in kept)):
            kept[f"{name}:{listed.get(value.casefold(), value)}"] = group
    return list(kept), [label for label, group in kept.items() if group.tag]


def _offered(labels: object) -> dict[str, LabelGroup]:
    """The label groups to offer the LLM, except topic and stage, which are columns and are asked for separately."""
    return dict(_flat({group.key: group for group in groups_in(labels) if group.key.casefold() not in LABELS}))


def _flat(
    groups: Mapping[str, LabelGroup], prefix: str = "", *, tag: bool | None = False
) -> Iterator[tuple[str, LabelGroup]]:
    for key, group in groups.items():
        if group.type == "map":
            yield from _flat(group.fields or {}, f"{prefix}{key}:", tag=tag or group.tag)
        else:
            yield f"{prefix}{key}", group.model_copy(update={"tag": tag or group.tag})
