"""The MCP server that an installer sets up: `python -m memsift.agents.mcp AGENT_HOME`.

It is `memsift mcp` with the everyday tools, on the hooks' server and bank, in the project of the working folder.
"""

import os
import runpy
import sys
from pathlib import Path

from memsift.agents.common.settings import Settings


def main(agent_home: str) -> None:
    settings = Settings.load(Path(agent_home))
    os.environ.update(settings.server_environment | settings.environment())
    sys.argv[1:] = ["mcp", "--tools", "everyday", "--project", "."]
    runpy.run_module("memsift", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
