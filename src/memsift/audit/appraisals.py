"""The models' answers, kept so that an audit, a plan, its application and next week's audit pay for each once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from memsift import __version__
from memsift.audit.progress import Step, Work
from memsift.audit.snapshot import Snapshot
from memsift.services import Services
from memsift.text.normalize import digest

Answer = list[float]
_FLOAT = np.dtype("<f4")


@dataclass(frozen=True, slots=True)
class Inquiry:
    memory: int
    """The answer is deleted with this memory."""
    words: str
    """All that the answer depends on, the models aside."""


class Appraisals:
    def __init__(self, services: Services, snapshot: Snapshot) -> None:
        self._services, self._snapshot = services, snapshot
        self._models = f"{__version__} {services.settings.encoder} {services.settings.entailment}"
        self._used: set[str] = set()
        with services.store.read() as tx:
            self._answers = tx.appraisals.of(snapshot.bank.key)

    def answers(
        self,
        doing: str,
        inquiries: Sequence[Inquiry],
        ask: Callable[[list[int]], Sequence[Answer]],
        at_once: int,
        budget: int | None = None,
    ) -> Work[list[Answer | None]]:
        """An answer to each inquiry, or None. `ask` gets the places of the first `budget` that have none yet."""
        digests = [digest(f"{self._models} {doing} {inquiry.words}", self._snapshot.bank.salt) for inquiry in inquiries]
        self._used.update(digests)
        missing = list({key: place for place, key in enumerate(digests) if key not in self._answers}.values())[:budget]
        for start in range(0, len(missing), at_once):
            yield Step(doing, start, len(missing))
            places = missing[start : start + at_once]
            packed = [np.array(answer, _FLOAT).tobytes() for answer in ask(places)]
            self._keep(
                {digests[at]: (inquiries[at].memory, answer) for at, answer in zip(places, packed, strict=False)}
            )
        found = map(self._answers.get, digests)
        return [np.frombuffer(answer, _FLOAT).tolist() if answer else None for answer in found]

    def drop_unused(self) -> None:
        if self._snapshot.is_stored and (unused := self._answers.keys() - self._used):
            with self._services.store.write() as tx:
                tx.appraisals.delete(self._snapshot.bank.key, unused)

    def _keep(self, fresh: dict[str, tuple[int, bytes]]) -> None:
        self._answers |= {key: answer for key, (_, answer) in fresh.items()}
        if self._snapshot.is_stored and fresh:
            with self._services.store.write() as tx:
                tx.appraisals.add_all(self._snapshot.bank.key, fresh)
