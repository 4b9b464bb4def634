"""Reading a path as batches of documents, oldest first, so that later words replace earlier ones.

Each file is read once to check and date it, and again when its turn comes. So memory holds only the files whose
conversations overlap in time, and nothing unmasked is written to disk.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count

from memsift.domain.errors import InvalidError, MemsiftError
from memsift.domain.time import EARLIEST, LATEST
from memsift.transfer.bundle import Bundle, Note
from memsift.transfer.files import files_under, read_found, read_named
from memsift.transfer.input_path import InputPath

BATCH_CHARACTERS = 500_000


class Batches:
    def __init__(self, root: InputPath, progress: Callable[[int, int], object]) -> None:
        """`progress` is called with the number of files checked and the total."""
        self.report = Bundle()
        """What was skipped, and the warnings."""
        self.characters = 0
        self._root = root
        self._files: list[tuple[datetime, InputPath]] = []
        found = files_under(root, self.report.warnings) if root.is_folder() else [root]
        files = list({file.document_id: file for file in found}.values())  # CLAUDE.md is often a link to AGENTS.md.
        for number, file in enumerate(files, 1):
            bundle = self._read(file)
            self.report.extend(Bundle(skipped=bundle.skipped, warnings=bundle.warnings))
            self.characters += size_of(bundle)
            if bundle.notes or any(bundle.facts()):
                self._files.append((min(time for time, _ in _documents(bundle)), file))
            progress(number, len(files))
        if not self._files:
            skipped = [f"{number} skipped: {reason}" for reason, number in self.report.skipped.items() if number]
            why = "; ".join([*self.report.warnings[:3], *skipped])
            raise InvalidError(f"{root}: there is nothing in it to import" + (f" ({why})" if why else ""))
        self._files.sort(key=lambda each: each[0])

    def __iter__(self) -> Iterator[Bundle]:
        batch, size = Bundle(), 0
        for document in self._in_order():
            # Two files may have facts of the same document, and an archive holds each document once.
            if size >= BATCH_CHARACTERS or (batch.documents and document.documents):
                yield batch
                batch, size = Bundle(), 0
            batch.extend(document)
            size += size_of(document)
        yield batch

    def _in_order(self) -> Iterator[Bundle]:
        waiting: list[tuple[datetime, int, Bundle]] = []
        numbers = count()
        for start, file in self._files:
            while waiting and waiting[0][0] <= start:
                yield heapq.heappop(waiting)[-1]
            for time, document in _documents(self._read(file)):
                heapq.heappush(waiting, (time, next(numbers), document))
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def _read(self, file: InputPath) -> Bundle:
        if file is self._root:
            return read_named(file)
        try:
            return read_found(file)
        except (MemsiftError, OSError) as error:
            warning = f"{file}: {error.strerror}" if isinstance(error, OSError) else str(error)
        if warning not in self.report.warnings:
            self.report.warnings.append(warning)
            self.report.skipped["a file that could not be read"] += 1
        return Bundle()


def size_of(bundle: Bundle) -> int:
    return sum(len(note.content) for note in bundle.notes) + sum(len(fact.text) for fact in bundle.facts())


def _documents(bundle: Bundle) -> Iterator[tuple[datetime, Bundle]]:
    """A file's facts, then each document's notes, with when it began. What has no date is being said now."""
    if bundle.documents:
        yield EARLIEST, Bundle(documents=bundle.documents, observations=bundle.observations)
    by_document: dict[str, list[Note]] = defaultdict(list)
    for note in bundle.notes:
        by_document[note.document_id].append(note)
    for notes in by_document.values():
        yield notes[0].said_at or LATEST, Bundle(notes=notes)
