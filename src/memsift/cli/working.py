"""A worker with no server."""

from typer import Typer

commands = Typer()
