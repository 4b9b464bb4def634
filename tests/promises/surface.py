"""Everything that a program may rely on, a line each. `python -m tests.promises.surface` records what was added.

A line is a path of names. One that ends in `!` must be given by the caller.
"""

import asyncio
import sys
import tempfile
from contextlib import closing
from dataclasses import fields
from inspect import signature
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter
from typer.main import get_command

import memsift
from memsift.agents.common import settings as plugin_settings
from memsift.agents.hermes.plugin import tools as plugin_tools
from memsift.cli.main import program
from memsift.domain.config import BankConfig
from memsift.domain.webhook import EventType
from memsift.server.api import access
from memsift.server.api.app import create_app
from memsift.server.mcp.server import McpServer
from memsift.services import Services
from memsift.settings import Settings

SNAPSHOT = Path(__file__).with_name("surface.txt")


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def offered(app):
    return {
        *_routes(app.openapi()),
        *_commands(get_command(program()), "memsift"),
        *_tools(),
        *_names(app),
        *_python(),
    }


def broken(before, now):
    """What is gone, and what a caller of something promised must now give but did not have to."""
    known = {line.rstrip("!") for line in before}
    gone = known - {line.rstrip("!") for line in now}
    demanded = {line for line in now - before if line.endswith("!") and line.rpartition(" ")[0] in known}
    return sorted(gone | demanded)


def _routes(api):
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path.replace(f'{access.BANKS}/{{bank_id}}', '~')}")
            yield from (f"{route} ->{status}" for status in operation["responses"] if status < "300")
            for each in operation.get("parameters", []):
                if each["in"] == "query":
                    yield from _field(f"{route} ?{each['name']}", each["schema"], api, is_required=each["required"])
                elif each["in"] == "header":
                    yield f"header {each['name']}"
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from _inside(route, body["schema"], api)


def _field(name, schema, root, *, is_required, within=()):
    yield f"{name}!" if is_required else name
    yield from _inside(name, schema, root, within)


def _inside(name, schema, root, within=()):
    """The fields and choices of a JSON Schema."""
    if (reference := schema.get("$ref")) and reference not in within:
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        yield from _inside(name, target, root, (*within, reference))
    yield from (f"{name} ={choice}" for choice in schema.get("enum", []))
    for inner in (*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])):
        yield from _inside(name, inner, root, within)
    for field, inner in schema.get("properties", {}).items():
        yield from _field(
            f"{name} {field}", inner, root, is_required=field in schema.get("required", []), within=within
        )


def _commands(command, name):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        spellings = [f"<{arguments.index(each) + 1}>"] if each in arguments else [*each.opts, *each.secondary_opts]
        yield from (f"{name} {spelling}{'!' * each.required}" for spelling in spellings)
        schema = TypeAdapter(each.type_descriptor.annotation).json_schema()
        yield from _inside(f"{name} {spellings[0]}", schema, schema)
    for each, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {each}")


def _tools():
    schemas = {
        f"mcp {t.name}": t.input_schema for t in asyncio.run(McpServer(any_bank=True, may_destroy=True).list_tools())
    }
    schemas |= {f"hermes {tool['name']}": tool["parameters"] for tool in plugin_tools.schemas()}
    for name, schema in schemas.items():
        yield from _field(name, schema, schema, is_required=False)


def _python():
    for name in memsift.__all__:
        yield f"python {name}"
        kind = getattr(memsift, name)
        yield from (f"python {name} {field}" for field in getattr(kind, "model_fields", ()))
        for method, function in vars(kind).items() if name in ("Memsift", "Bank") else ():
            if not method.startswith("_") or (name, method) == ("Memsift", "__init__"):
                yield f"python {name}.{method}"
                for each in list(signature(getattr(function, "fget", function)).parameters.values())[1:]:
                    yield f"python {name}.{method} {each.name}{'!' * (each.default is each.empty)}"


def _names(app):
    yield from (f"setting {name}" for name in Settings.model_fields)
    yield from (f"bank-setting {name}" for name in BankConfig.model_fields)
    yield from (f"hermes-setting {field.name}" for field in fields(plugin_settings.Settings))
    yield from (f"event {name}" for name in get_args(EventType))
    yield from (f"metric {metric.name}" for metric in app.state.metrics.collect() if metric.name.startswith("memsift"))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        services = Services(Settings.load(home=Path(scratch, "home"), database_url=None))
        with closing(services.store):
            now = offered(create_app(services))
    if breaks := broken(promised(), now):
        sys.exit("\n".join(["Programs written for an earlier release would break on:", *breaks]))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(now)), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
