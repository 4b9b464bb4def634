"""The `serve` command. Its flags are made from the settings, so that each is declared once."""

import inspect
from typing import Annotated, Any

from typer import Option

from memsift.settings import Settings

_NOT_FLAGS = ("url", "bank", "api_key", "embedding_key")  # A key on a command line can be read by every user.


def serve(**flags: Any) -> None:
    """Start the server."""
    settings = Settings.load(**flags)
    from memsift.api import server  # Only now: the other commands need none of it.

    server.serve(settings)


def _flag(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    default = False if field.default_factory or field.default is None else str(field.default)
    option = Option(help=field.description, show_default=default, metavar=name.rpartition("_")[2].upper())
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option]
    )


_FLAGS = [_flag(name) for name in Settings.model_fields if name not in _NOT_FLAGS]
serve.__signature__ = inspect.Signature(_FLAGS)  # type: ignore[attr-defined]
serve.__annotations__ = {flag.name: flag.annotation for flag in _FLAGS}
