"""The LLM."""

from typer import Typer

commands = Typer()
