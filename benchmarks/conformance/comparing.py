"""How one of our replies falls short of Hindsight's. Fields that only we send are no fault: clients skip them."""

from collections import defaultdict

from jsonschema import Draft202012Validator

from benchmarks.conformance.caller import BANK

_KEYED_BY_DATA = {"entities", "chunks", "source_facts", "nodes_by_fact_type", "operations_by_status", "actions"}
_KEYED_BY_DATA |= {"links_by_link_type", "links_by_fact_type", "links_breakdown", "statuses"}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


class Schema:
    """Hindsight's own /openapi.json."""

    def __init__(self, document):
        self._components = document["components"]
        self.operations = {
            f"{method.upper()} {path.replace(BANK, '~')}": operation
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        }

    def violations(self, reply):
        responses = self.operations.get(reply.operation, {}).get("responses", {})
        schema = responses.get(str(reply.status), {}).get("content", {}).get("application/json", {}).get("schema")
        if not schema or isinstance(reply.body, str):
            return set()
        errors = Draft202012Validator(schema | {"components": self._components}).iter_errors(reply.body)
        return {f"schema: {_spelt(error.absolute_path)} breaks `{error.validator}`" for error in errors}


def differences(ours, theirs, schema):
    if ours.status != theirs.status:
        return {f"status {ours.status}, not {theirs.status}", *schema.violations(ours)}
    if isinstance(theirs.body, str):
        return set() if ours.body == theirs.body else {f"{ours.body}, not {theirs.body}"}
    found, mine = schema.violations(ours), _shape(ours.body)
    for path, kinds in _shape(theirs.body).items():
        if path not in mine and "object" in mine.get(path[:-1], ()) and path[-1] != "*":
            found.add(f"lacks {_spelt(path)}")
        elif kinds and (others := mine.get(path, set()) - kinds):
            found.add(f"{_spelt(path)} is {min(others)}, not {min(kinds)}")
    return found


def _shape(body):
    """The types at each path. Null is no type, since nearly any field may be null."""
    shape = defaultdict(set)

    def walk(node, path):
        shape[path] |= {_TYPES[type(node)]} if node is not None else set()
        if isinstance(node, list) or (isinstance(node, dict) and path and path[-1] in _KEYED_BY_DATA):
            for each in node.values() if isinstance(node, dict) else node:
                walk(each, (*path, "*"))
        elif isinstance(node, dict):
            for name, each in node.items():
                walk(each, (*path, name))

    walk(body, ())
    return dict(shape)


def _spelt(path):
    return ".".join("*" if isinstance(part, int) else part for part in path) or "the body"
