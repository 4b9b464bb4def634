"""The tools. Each is one or two calls of the Python API, and its docstring is what the model reads."""

from collections.abc import Callable, Iterator

from mcp.types import ToolAnnotations

from memsift.domain.json import Json
from memsift.server.mcp.tools import banks, corrections, memories, mental_models

Tool = Callable[..., Json]

_READING: list[Tool] = [
    memories.recall,
    memories.reflect,
    memories.search_sources,
    memories.why,
    memories.list_memories,
    memories.get_memory,
    banks.health,
    banks.list_documents,
    banks.get_document,
    banks.list_operations,
    banks.get_operation,
    banks.list_tags,
    banks.get_bank,
    mental_models.list_mental_models,
    mental_models.get_mental_model,
    mental_models.list_directives,
]
_REVERSIBLE: list[Tool] = [
    memories.remember,
    memories.retain,
    memories.sync_retain,
    corrections.correct,
    corrections.invalidate,
    corrections.restore,
    corrections.update_memory,
    corrections.invalidate_memory,
    banks.cancel_operation,
    banks.update_bank,
    mental_models.create_mental_model,
    mental_models.refresh_mental_model,
]
_DESTRUCTIVE: list[Tool] = [
    corrections.erase,
    banks.delete_document,
    banks.clear_memories,
    banks.delete_bank,
    mental_models.delete_mental_model,
    # A directive steers every later answer, so an agent that has read a hostile page must not be able to add one.
    mental_models.create_directive,
    mental_models.delete_directive,
]
# With the operator's leave, these may replace a document, or turn purging on.
_MAY_DESTROY: list[Tool] = [*_DESTRUCTIVE, memories.retain, memories.sync_retain, banks.update_bank]
_EVERYDAY: list[Tool] = [
    memories.recall,
    memories.search_sources,
    memories.remember,
    corrections.correct,
    corrections.invalidate,
]
ASKED_FIRST: list[Tool] = [memories.recall, memories.reflect, memories.search_sources, banks.health]
"""An agent asks these before it has stored anything, and should not conclude that its memory is broken."""


def offered(*, any_bank: bool, may_destroy: bool, everyday: bool) -> Iterator[tuple[Tool, ToolAnnotations]]:
    reads: list[Tool] = [*_READING, banks.list_banks, banks.get_bank_stats] if any_bank else _READING
    writes: list[Tool] = [*_REVERSIBLE, banks.create_bank] if any_bank else _REVERSIBLE
    for tool in _EVERYDAY if everyday else (*reads, *writes, *(_DESTRUCTIVE if may_destroy else ())):
        destroys = may_destroy and tool in _MAY_DESTROY
        yield tool, ToolAnnotations(read_only_hint=tool in reads, destructive_hint=destroys, open_world_hint=False)
