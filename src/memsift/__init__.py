"""Long-term memory for AI agents that stays clean.

The names exported here are the Python API. The modules of this package are internal.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from memsift.domain.errors import (
    AccessError,
    ConflictError,
    InvalidError,
    MemsiftError,
    NotFoundError,
    TooLargeError,
)

if TYPE_CHECKING:
    from memsift.client.bank import Bank
    from memsift.client.memsift import Memsift
    from memsift.client.records import (
        Answer,
        Audit,
        Changed,
        Cleaning,
        Corrected,
        Erasure,
        Memory,
        Passage,
        Provenance,
        Retained,
        Verification,
    )

__all__ = [
    "AccessError",
    "Answer",
    "Audit",
    "Bank",
    "Changed",
    "Cleaning",
    "ConflictError",
    "Corrected",
    "Erasure",
    "InvalidError",
    "Memory",
    "Memsift",
    "MemsiftError",
    "NotFoundError",
    "Passage",
    "Provenance",
    "Retained",
    "TooLargeError",
    "Verification",
]
__version__ = "0.1.0"

# Both libraries report their use to their makers, unless told not to before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Each is loaded when it is first used, since every command and hook imports this module."""
        if name not in __all__:
            raise AttributeError(f"module 'memsift' has no attribute '{name}'")
        module = {"Memsift": "memsift", "Bank": "bank"}.get(name, "records")
        return getattr(import_module(f"memsift.client.{module}"), name)
