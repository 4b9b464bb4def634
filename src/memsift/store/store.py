"""The store, and the transactions through which all else reads and writes it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from memsift.domain.errors import StoreError
from memsift.store import migrations, sqlite
from memsift.store.banks import Banks
from memsift.store.browsing import Browsing
from memsift.store.entities import Entities
from memsift.store.evidence import EvidenceLinks, ObservationLinks
from memsift.store.history import Actions, Changes, Checks, Erasures, ReviewItems, Rulings
from memsift.store.inspections import Appraisals, Audits, Inspected, Queue
from memsift.store.jobs import Jobs
from memsift.store.keys import Keys
from memsift.store.llm import Errands, LlmRequests
from memsift.store.memories import Memories
from memsift.store.mental_models import Directives, MentalModels, ModelSources, ModelVersions
from memsift.store.passages import Passages
from memsift.store.sources import Documents, Episodes, Parts
from memsift.store.webhooks import Deliveries, Webhooks
from memsift.store.whole_bank import WholeBank
from memsift.store.whole_store import WholeStore


class Transaction:
    def __init__(self, connection: sa.Connection) -> None:
        self.banks = Banks(connection)
        self.documents = Documents(connection)
        self.parts = Parts(connection)
        self.passages = Passages(connection)
        self.episodes = Episodes(connection)
        self.memories = Memories(connection)
        self.evidence = EvidenceLinks(connection)
        self.observations = ObservationLinks(connection)
        self.actions = Actions(connection)
        self.changes = Changes(connection)
        self.rulings = Rulings(connection)
        self.erasures = Erasures(connection)
        self.reviews = ReviewItems(connection)
        self.queue = Queue(connection)
        self.appraisals = Appraisals(connection)
        self.audits = Audits(connection)
        self.inspected = Inspected(connection)
        self.checks = Checks(connection)
        self.jobs = Jobs(connection)
        self.keys = Keys(connection)
        self.browsing = Browsing(connection)
        self.webhooks = Webhooks(connection)
        self.deliveries = Deliveries(connection)
        self.entities = Entities(connection)
        self.llm_requests = LlmRequests(connection)
        self.errands = Errands(connection)
        self.mental_models = MentalModels(connection)
        self.model_versions = ModelVersions(connection)
        self.model_sources = ModelSources(connection)
        self.directives = Directives(connection)
        self.whole_bank = WholeBank(connection)
        self.whole_store = WholeStore(connection)


class Store:
    def __init__(self, path: Path, before_migrating: Callable[[], object] = lambda: None) -> None:
        self.path = path
        # SQLite's own lock makes waiters sleep and poll. This one hands over at once.
        self._writing = threading.RLock()
        try:
            self._engine = sqlite.open_engine(path)
            with self._begin(sqlite.BEGIN_WRITE) as connection:
                migrations.bring_up_to_date(connection, before_migrating)
        except (OSError, sa.exc.DBAPIError, StoreError) as error:
            raise StoreError(f"cannot open the store at {path}: {getattr(error, 'orig', error)}") from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._begin(sqlite.BEGIN_READ) as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One writer at a time. An exception undoes all that it did."""
        with self._writing, self._begin(sqlite.BEGIN_WRITE) as connection:
            yield Transaction(connection)

    def scrub(self) -> None:
        with self._writing:
            sqlite.scrub(self._engine)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep every other thread from writing."""
        with self._writing:
            yield

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _begin(self, statement: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(statement)
                yield connection
        except sa.exc.DatabaseError as error:
            # A damaged file raises the base class. Its other subclasses are faults of ours, and must look like it.
            if type(error) not in (sa.exc.DatabaseError, sa.exc.OperationalError):
                raise
            raise StoreError(f"the store refused: {error.orig}") from error
