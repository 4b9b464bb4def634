"""The store, and the transactions through which all else reads and writes it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa

from memsift.domain.errors import StoreError
from memsift.store.banks import Banks
from memsift.store.database import Database
from memsift.store.entities import Entities
from memsift.store.evidence import Citations, EvidenceLinks, ObservationLinks
from memsift.store.feedback import FeedbackQueries
from memsift.store.history import Actions, Changes, Checks, Erasures, Rulings
from memsift.store.inspections import Audits, CachedAnswers, Inspected
from memsift.store.jobs import Jobs
from memsift.store.keys import Keys, Sessions
from memsift.store.large.search_tables import SearchTables
from memsift.store.llm import LlmRequests
from memsift.store.memories import Memories
from memsift.store.mental_models import Directives, MentalModels, ModelSources, ModelVersions
from memsift.store.passage_entries import PassageEntries
from memsift.store.passages import Passages
from memsift.store.reviews import ReviewItems
from memsift.store.sources import Documents, Episodes, Parts
from memsift.store.sqlite import Sqlite
from memsift.store.webhooks import Deliveries, Webhooks
from memsift.store.whole_bank import WholeBank
from memsift.store.whole_store import WholeStore

NO_BANK = ""
"""What a write names for rows that belong to no bank, such as keys. No bank has this id."""


class Transaction:
    def __init__(self, connection: sa.Connection) -> None:
        self.banks = Banks(connection)
        self.documents = Documents(connection)
        self.parts = Parts(connection)
        self.passages = Passages(connection)
        self.passage_entries = PassageEntries(connection)
        self.episodes = Episodes(connection)
        self.memories = Memories(connection)
        self.evidence = EvidenceLinks(connection)
        self.citations = Citations(connection)
        self.observations = ObservationLinks(connection)
        self.actions = Actions(connection)
        self.changes = Changes(connection)
        self.rulings = Rulings(connection)
        self.erasures = Erasures(connection)
        self.reviews = ReviewItems(connection)
        self.cached_answers = CachedAnswers(connection)
        self.audits = Audits(connection)
        self.inspected = Inspected(connection)
        self.feedback = FeedbackQueries(connection)
        self.checks = Checks(connection)
        self.jobs = Jobs(connection)
        self.keys = Keys(connection)
        self.sessions = Sessions(connection)
        self.webhooks = Webhooks(connection)
        self.deliveries = Deliveries(connection)
        self.entities = Entities(connection)
        self.llm_requests = LlmRequests(connection)
        self.mental_models = MentalModels(connection)
        self.model_versions = ModelVersions(connection)
        self.model_sources = ModelSources(connection)
        self.directives = Directives(connection)
        self.whole_bank = WholeBank(connection)
        self.search_tables = SearchTables(connection)
        self.whole_store = WholeStore(connection)


def database_at(place: Path | str) -> Database:
    """A file is SQLite's, and a string is a PostgreSQL URL. Nothing is opened yet."""
    if isinstance(place, Path):
        return Sqlite(place)
    try:
        from memsift.store.postgres.server import Postgres
    except ImportError as error:
        raise StoreError("PostgreSQL needs the `postgres` extra; install memsift again with it") from error
    return Postgres(place)


class Store:
    def __init__(self, place: Path | str | Database, before_migrating: Callable[[], object] = lambda: None) -> None:
        self.database = database_at(place) if isinstance(place, Path | str) else place
        self.path = self.database.file
        """None on PostgreSQL."""
        try:
            self.database.open(before_migrating)
        except (OSError, StoreError) as error:
            self.close()
            raise StoreError(f"cannot open the store at {self.database.name}: {error}") from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self, *banks: int | str) -> Iterator[Transaction]:
        """One writer at a time in a bank, among all processes. An exception undoes all that it did.

        Name the banks to be written: one by its key, or any by their ids. With none, the whole store is locked.
        """
        with self.database.write(*banks) as connection:
            yield Transaction(connection)

    @contextmanager
    def queue(self) -> Iterator[Jobs]:
        """For taking a job and keeping it. On PostgreSQL that waits for no other writer."""
        with self.database.write_rows() as connection:
            yield Jobs(connection)

    @contextmanager
    def search_tables(self) -> Iterator[SearchTables]:
        """For keeping the search tables of large banks up to date, which holds up no writer."""
        with self.database.write_rows() as connection:
            yield SearchTables(connection)

    def scrub(self) -> list[str]:
        """Clear deleted text out of the files, and name the places where some may be left.

        Not while `paused`: it waits for older transactions to end, and those of other processes wait for the pause.
        """
        try:
            return self.database.scrub()
        except StoreError as error:
            raise StoreError(
                f"the change is made, but deleted text may remain in the store's files: {error}. "
                "Any later erase tries again, even of a text that matches nothing"
            ) from error

    def paused(self) -> AbstractContextManager[None]:
        """Keep every other thread and process from writing."""
        return self.database.paused()

    def close(self) -> None:
        self.database.close()
