"""Editing the text in retained content or a JSON value, while keeping its structure and role labels."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from memsift.text.normalize import clean
from memsift.text.transcripts import TEXT_KEYS, read_json, role_labels

_FRAME_KEYS = frozenset({*TEXT_KEYS, "messages", "role", "speaker", "name", "type", "timestamp"})


def edit_texts(content: str, edit: Callable[[str], str], edit_field: Callable[[str, str], str] | None = None) -> str:
    """Apply `edit` to each string of JSON content, or to the text of each labelled turn, keeping the structure."""
    tree = read_json(content)
    if tree is not None:
        with suppress(RecursionError):
            # A JSON escape can encode a character that was cleaned from the raw text, so clean again.
            edited = edit_strings(tree, lambda text: _edit_turns(clean(text), edit), edit_field)
            return content if edited == tree else clean(json.dumps(edited, ensure_ascii=False))
    return _edit_turns(content, edit)


def edit_strings(tree: Any, edit: Callable[[str], str], edit_field: Callable[[str, str], str] | None = None) -> Any:
    """Apply `edit` to every string of a JSON value, keys too. `edit_field` sees each field's name and value first."""
    if isinstance(tree, list):
        return [edit_strings(node, edit, edit_field) for node in tree]
    if not isinstance(tree, dict):
        return edit(tree) if isinstance(tree, str) else tree
    edited = {}
    for name, node in tree.items():
        if edit_field:
            node = _edit_field(name, node, edit_field)
        edited[name if name in _FRAME_KEYS else edit(name)] = edit_strings(node, edit, edit_field)
    return edited


def _edit_field(name: str, node: Any, edit_field: Callable[[str, str], str]) -> Any:
    if isinstance(node, list):
        return [_edit_field(name, each, edit_field) for each in node]
    return value if type(node) in (str, int) and (value := edit_field(name, str(node))) != str(node) else node


def _edit_turns(content: str, edit: Callable[[str], str]) -> str:
    cuts = pairwise([0, *(edge for label in role_labels(content) for edge in label.span()), len(content)])
    return "".join(content[a:b] if number % 2 else edit(content[a:b]) for number, (a, b) in enumerate(cuts))
