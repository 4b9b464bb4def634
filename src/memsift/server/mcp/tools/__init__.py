"""The tools. Each is one or two requests to the HTTP API, and its docstring is what the model reads."""

from collections.abc import Awaitable, Callable, Iterator

from mcp.types import ToolAnnotations

from memsift.server.mcp.tools import correcting, destroying, managing, modelling, reading, storing
from memsift.wire import Json

Tool = Callable[..., Awaitable[Json]]

_READING: list[Tool] = [
    reading.recall,
    reading.reflect,
    reading.search_sources,
    reading.why,
    reading.list_memories,
    reading.get_memory,
    managing.health,
    managing.list_documents,
    managing.get_document,
    managing.list_operations,
    managing.get_operation,
    managing.list_tags,
    managing.get_bank,
    modelling.list_mental_models,
    modelling.get_mental_model,
    modelling.list_directives,
]
_REVERSIBLE: list[Tool] = [
    storing.remember,
    storing.retain,
    storing.sync_retain,
    correcting.correct,
    correcting.invalidate,
    correcting.restore,
    correcting.update_memory,
    correcting.invalidate_memory,
    managing.cancel_operation,
    managing.update_bank,
    modelling.create_mental_model,
    modelling.refresh_mental_model,
]
_DESTRUCTIVE: list[Tool] = [
    destroying.erase,
    destroying.delete_document,
    destroying.clear_memories,
    destroying.delete_bank,
    modelling.delete_mental_model,
    # A directive steers every later answer, so an agent that has read a hostile page must not be able to add one.
    modelling.create_directive,
    modelling.delete_directive,
]
# With the operator's leave, these may replace a document, or turn purging on.
_MAY_DESTROY: list[Tool] = [*_DESTRUCTIVE, storing.retain, storing.sync_retain, managing.update_bank]


def offered(*, any_bank: bool, may_destroy: bool) -> Iterator[tuple[Tool, ToolAnnotations]]:
    reads: list[Tool] = [*_READING, managing.list_banks, managing.get_bank_stats] if any_bank else _READING
    writes: list[Tool] = [*_REVERSIBLE, managing.create_bank] if any_bank else _REVERSIBLE
    for tool in (*reads, *writes, *(_DESTRUCTIVE if may_destroy else ())):
        destroys = may_destroy and tool in _MAY_DESTROY
        yield tool, ToolAnnotations(read_only_hint=tool in reads, destructive_hint=destroys, open_world_hint=False)
