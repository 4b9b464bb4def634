"""memsift as a MemoryProvider for Hermes Agent.

`memsift hermes install` copies this folder into a profile, where it runs in Hermes's interpreter. So it uses the
standard library alone, its imports are relative, and what to remember or recall is left to the server.
"""

from typing import Any


def register(ctx: Any) -> None:
    from .provider import (
        MemsiftProvider,  # Imported late, so that the installer can import the other modules without Hermes.
    )

    ctx.register_memory_provider(MemsiftProvider())
