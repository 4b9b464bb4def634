"""The `ask` command."""

from typer import Typer

from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, Owner, Tags
from memsift.cli.output import say, show, warn
from memsift.wire import only

commands = Typer()


@commands.command()
def ask(question: str, tag: Tags = None, owner: Owner = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Answer a question from memory, with citations. With no LLM, show the matching records."""
    with connect(bank) as api:
        reply = api.post("~/reflect", query=question, include={"facts": {}}, **only(tag, owner))
    show(reply, as_json, lambda _: say(reply["text"]))
    warn([] if as_json else reply["warnings"])
