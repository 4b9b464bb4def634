"""Moving a store to PostgreSQL."""

from typer import Typer

commands = Typer()
