"""Progress bars, and errors that name their file, for import and export."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memsift.domain.errors import MemsiftError

Advance = Callable[[int, int], object]
"""Reports how much of a step is done, and its total."""
Stage = Callable[[str], Advance]
"""Starts a named step, and returns a callback that reports its progress."""


@contextmanager
def progress() -> Iterator[Stage]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def stage(name: str) -> Advance:
            for earlier in bars.task_ids:
                bars.remove_task(earlier)
            task = bars.add_task(name, total=None)
            return lambda done, total: bars.update(task, completed=done, total=total or None)

        yield stage


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_inside = str(error.filename).startswith(path)
        raise MemsiftError(f"{error.filename if is_inside else path}: {error.strerror or error}") from None
