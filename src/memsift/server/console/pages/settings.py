"""A bank's settings, and trying a text against the extractor before they are saved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.responses import Response

from memsift.curate import banks
from memsift.domain.config import BankConfig
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.labels import label_groups
from memsift.domain.source import Role
from memsift.retain.dry_run import dry_run
from memsift.retain.item import Item
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit
from memsift.text.normalize import digest
from memsift.text.transcripts import Turn, write_turns

LABELS = {
    "reflect_mission": "What this bank is for",
    "retain_mission": "What to remember",
    "observations_mission": "What to summarise",
    "keep_examples": "Keep what is like these",
    "ignore_examples": "Leave out what is like these",
    "topics": "Topics",
    "entity_labels": "Topics",
    "hold_for_approval": "New memories",
    "process_lifetime_days": "Process",
    "reference_lifetime_days": "Reference",
    "purge_expired_after_days": "Then delete after",
    "recall_min_relevance": "Least relevance",
    "timezone": "Time zone",
}
_PROSE = ("retain_mission", "observations_mission", "reflect_mission", "timezone")
_LISTS = ("keep_examples", "ignore_examples")
_NUMBERS = ("process_lifetime_days", "reference_lifetime_days", "purge_expired_after_days", "recall_min_relevance")
_ROLES: tuple[Role, ...] = ("user", "assistant", "text")
_DESCRIBED = re.compile(r": |：")


@page(f"{BANK}/settings")
def show_settings(visit: Visit) -> Response:
    return _show(visit, _as_form(visit.bank.config), None)


@action(f"{BANK}/settings", "admin")
def save_settings(visit: Visit) -> Response:
    with _naming_by_label():
        changes = _changes(visit.bank.config, _edited(visit))
        banks.configure(visit.services, visit.bank_id, changes, visit.actor, seen=_versions(visit))
    return visit.go(visit.url("/settings", said="saved"))


@action(f"{BANK}/settings/try", "read")
def try_text(visit: Visit) -> Response:
    role, text = visit.choice("role", _ROLES), visit.required("text")
    content = write_turns([Turn(role, text)], as_json=True)
    defaults = BankConfig()
    with _naming_by_label():
        changes = _changes(visit.bank.config, _edited(visit))
        tried = {name: getattr(defaults, name) if value is None else value for name, value in changes.items()}
        run = dry_run(visit.services, visit.bank_id, Item(content=content, said_at=visit.now), tried)
    segments = [segment for _, segments in run.sifted for segment in segments]
    return _show(visit, _as_form(visit.bank.config) | dict(visit.fields), segments)


def _show(visit: Visit, form: dict[str, str], segments: object) -> Response:
    return visit.show(
        "settings", form=form, labels=LABELS, seen=_seen(visit), versions=_versions(visit), segments=segments
    )


@contextmanager
def _naming_by_label() -> Iterator[None]:
    """In an error, replace a setting's key with the label that the page shows."""
    try:
        yield
    except (InvalidError, ConflictError) as error:
        name, joint, problem = str(error).partition(": ")
        raise type(error)(LABELS.get(name, name) + joint + problem) from None


def _as_form(config: BankConfig) -> dict[str, str]:
    topics = (f"{t.value}: {' '.join(t.description.split())}" if t.description else t.value for t in config.topics)
    return {
        **{name: (getattr(config, name) or "").replace("\r\n", "\n").strip() for name in _PROSE},
        **{name: "\n".join(getattr(config, name)).strip() for name in _LISTS},
        **{name: "" if (number := getattr(config, name)) is None else f"{number:g}" for name in _NUMBERS},
        "topics": "\n".join(topics),
        "hold_for_approval": "yes" if config.hold_for_approval else "no",
    }


def _seen(visit: Visit) -> dict[str, str]:
    """A digest of each field as it was when the page was opened, which the form carries."""
    return {name: visit.text(f"seen_{name}") or digest(text) for name, text in _as_form(visit.bank.config).items()}


def _versions(visit: Visit) -> dict[str, str]:
    """The version of each setting when the page was opened, which the form carries too."""
    settings = (name for name in LABELS if name != "topics")
    return {name: visit.text(f"version_{name}") or banks.version_of(visit.bank, name) for name in settings}


def _edited(visit: Visit) -> dict[str, str]:
    """Only the fields that the person changed, so that a default stays a default, and another tab's save stands."""
    seen = _seen(visit)
    given = {name: visit.text(name, banks.LARGEST_SETTING) for name in seen if name in visit.fields}
    return {name: text for name, text in given.items() if digest(text) != seen[name]}


def _changes(config: BankConfig, edited: dict[str, str]) -> dict[str, Any]:
    """Convert edited fields to settings. None returns a setting to its default."""
    labels = {"entity_labels": _with_topics(config, edited["topics"])} if "topics" in edited else {}
    return {name: _value(name, text) if text else None for name, text in edited.items() if name != "topics"} | labels


def _value(name: str, text: str) -> Any:
    if name in _LISTS:
        return _lines(text)
    if name in _NUMBERS:
        try:
            return float(text)
        except ValueError:
            raise InvalidError(f"{name}: expected a number") from None
    return text if name in _PROSE else text == "yes"


def _with_topics(config: BankConfig, text: str) -> list[dict[str, Any]] | None:
    """Build `entity_labels` with these topics, keeping other label groups and each topic's examples."""
    examples = {topic.value: list(topic.examples) for topic in config.topics}
    topics = [
        {"value": name.strip(), "description": "".join(about).strip(), "examples": examples.get(name.strip(), [])}
        for name, *about in (_DESCRIBED.split(line, maxsplit=1) for line in _lines(text))
    ]
    groups = config.entity_labels or []
    if isinstance(groups, dict):
        groups = groups.get("attributes", [{"key": key, "values": values} for key, values in groups.items()])
    others = [group for group in groups if "topic" not in label_groups([group])]
    return [*others, *([{"key": "topic", "type": "value", "values": topics}] if topics else [])] or None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
