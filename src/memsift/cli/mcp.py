"""The `mcp` command."""

from typer import Typer

from memsift.cli.client import connect
from memsift.cli.options import Bank
from memsift.settings import Settings

commands = Typer()


@commands.command()
def mcp(bank: Bank = None) -> None:
    """Serve one bank to an MCP client, over standard input and output."""
    # Imported only now: the SDK is slow to load.
    from memsift.server.mcp import stdio
    from memsift.server.mcp.bank import ACTOR

    with connect(bank, ACTOR) as api:
        stdio.serve(api.send, api.bank, may_destroy=Settings.load().mcp_may_destroy)
