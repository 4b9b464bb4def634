"""The `ask` command."""

from typer import Typer

from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, Owner, Tags
from memsift.cli.output import say, show, warn
from memsift.wire import only

commands = Typer()


@commands.command()
def ask(question: str, tag: Tags = None, owner: Owner = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Answer from the records, each cited, or say that there is none. With no LLM, the records are the answer."""
    with connect(bank) as api:
        reply = api.post("~/reflect", query=question, include={"facts": {}}, **only(tag, owner))
    show(reply, as_json, lambda _: say(reply["text"]))
    warn([] if as_json else reply["warnings"])
