"""Making and revoking keys."""

from typer import Typer

commands = Typer()
