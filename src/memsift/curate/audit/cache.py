"""A cache of the models' results, shared by audits, plans and their application."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import TypeAdapter

from memsift import __version__
from memsift.curate.audit.snapshot import Snapshot
from memsift.domain.history import Feedback
from memsift.domain.statement import Relation
from memsift.models.judge import Claim, claims_of
from memsift.retain.extract.extractor import VERSION
from memsift.retain.extract.stored import Assessment, assess
from memsift.services import Services
from memsift.text.normalize import digest

Answer = TypeVar("Answer")
_ASSESSMENT, _RELATION = TypeAdapter(Assessment), TypeAdapter(Relation)


class Cache:
    """Stores each result under a keyed hash of its input. A result is deleted with the memory that it is about."""

    def __init__(self, services: Services, snapshot: Snapshot) -> None:
        self._services, self._snapshot = services, snapshot
        self._models = f"{__version__} {VERSION} {services.settings.extractor} {services.settings.entailment}"
        self._keys = {memory.text: memory.key for memory in snapshot.memories}
        self._claims: dict[str, Claim] = {}
        self._used: set[str] = set()
        with services.store.read() as tx:
            self._answers = tx.cached_answers.of(snapshot.bank.key)

    def assess(self, texts: Sequence[str], feedback: Sequence[Feedback]) -> list[Assessment]:
        config = self._snapshot.bank.config
        examples = [(each.text, each.is_wanted) for each in feedback]
        settings = digest(repr((config.topics, config.keep_examples, config.ignore_examples, examples)))
        return self._answered(
            [(text, settings) for text in texts],
            lambda places: assess([texts[at] for at in places], config, self._services.models, feedback),
            _ASSESSMENT,
        )

    def judge(self, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
        def ask(places: list[int]) -> list[Relation]:
            fresh = list({claim.text for at in places for claim in pairs[at]} - self._claims.keys())
            self._claims |= zip(fresh, claims_of(fresh, self._services.models), strict=True)
            asked = [(self._claims[pairs[at][0].text], self._claims[pairs[at][1].text]) for at in places]
            return self._services.judge(asked, budget=budget)

        return self._answered([(old.text, new.text) for old, new in pairs], ask, _RELATION)

    def drop_unused(self) -> None:
        if self._snapshot.is_stored and (unused := self._answers.keys() - self._used):
            with self._services.store.write(self._snapshot.bank.key) as tx:
                tx.cached_answers.delete(self._snapshot.bank.key, unused)

    def _answered(
        self, questions: Sequence[tuple[str, str]], ask: Callable[[list[int]], list[Answer]], form: TypeAdapter[Answer]
    ) -> list[Answer]:
        """Answer from the cache, calling `ask` with the indexes of misses. A question starts with a memory's text."""
        digests = [digest(repr((self._models, each)), self._snapshot.bank.salt) for each in questions]
        self._used.update(digests)
        missing = list({name: place for place, name in enumerate(digests) if name not in self._answers}.values())
        fresh = dict(zip(missing, ask(missing), strict=True)) if missing else {}
        self._answers |= {digests[at]: form.dump_json(answer) for at, answer in fresh.items()}
        lasting = {
            digests[at]: (self._keys[questions[at][0]], self._answers[digests[at]])
            for at, answer in fresh.items()
            if questions[at][0] in self._keys and not (isinstance(answer, Relation) and answer.is_guess)
        }
        if self._snapshot.is_stored and lasting:
            with self._services.store.write(self._snapshot.bank.key) as tx:
                tx.cached_answers.add_all(self._snapshot.bank.key, lasting)
        return [form.validate_json(self._answers[name]) for name in digests]
