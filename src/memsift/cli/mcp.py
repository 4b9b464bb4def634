"""The `mcp` command."""

from typing import Annotated, Literal

from typer import Option, Typer

from memsift.cli.client import connect, warn_of_lost_store
from memsift.cli.options import Bank, Project

commands = Typer()


@commands.command()
def mcp(
    tools: Annotated[
        Literal["all", "everyday"],
        Option(help="everyday offers only recall, remember, search_sources, correct and invalidate."),
    ] = "all",
    project: Project = None,
    bank: Bank = None,
) -> None:
    """Serve one bank to an MCP client, over standard input and output."""
    # Imported only now: the SDK is slow to load.
    from memsift.server.mcp.server import ACTOR, McpServer
    from memsift.settings import Settings

    server = McpServer(any_bank=False, may_destroy=Settings.load().mcp_may_destroy, everyday=tools == "everyday")
    # No request is made before the first tool call, so the handshake waits for neither a server nor the store.
    with connect(bank, ACTOR, project=project, alarm=False) as api:
        server.serve_stdio(api, on_first_call=lambda: warn_of_lost_store(api))
