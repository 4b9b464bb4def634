"""The dependencies that all use cases share: settings, clock, models, store and workers."""

from collections import deque
from functools import partial

from memsift.domain.errors import StoreError
from memsift.domain.time import Clock, system_clock
from memsift.jobs.worker import Worker
from memsift.models.judge import Judge, relations
from memsift.models.llm import connect
from memsift.models.registry import Models
from memsift.settings import Settings
from memsift.store.backups import STORE_FILE, Backups
from memsift.store.indexes import Indexes
from memsift.store.recent_secrets import RecentSecrets
from memsift.store.store import Store, database_at

MODEL_WAIT_SECONDS = 5  # Enough to load a model from disk.


class Services:
    def __init__(
        self,
        settings: Settings,
        clock: Clock = system_clock,
        models: Models | None = None,
        *,
        wait_for_models: bool = False,
        brief: bool = False,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.models = models or Models(settings)
        self.judge: Judge = partial(relations, models=self.models)
        self.model_wait = None if wait_for_models else MODEL_WAIT_SECONDS
        """How long a recall waits for a model. A single command has no later chance, so it waits for a download."""
        self.is_brief = brief
        """The process serves a single command, so it starts no work that it might not finish."""
        url = settings.database_url and settings.database_url.get_secret_value()
        self.backups = Backups(database_at(url or settings.home / STORE_FILE), settings.backups, settings.backups_kept)
        self.store = Store(self.backups.store, lambda: self.backups.create_automatic("migration", clock()))
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot make the home folder, {settings.home}: {error.strerror}") from error
        self.backups.drop_unfinished()
        self.indexes = Indexes()
        self.worker = Worker(self.store, clock)
        self.llm_worker = Worker(self.store, clock)
        self.webhook_worker = Worker(self.store, clock)
        """The LLM and webhook workers wait on the network, so each has its own thread and delays no retain."""
        self.search_worker = Worker(self.store, clock)
        """The search worker has its own thread too, since indexing a large bank takes minutes."""
        self.llm = connect(settings)
        self.recalled: deque[int] = deque(maxlen=100_000)
        """The keys of recalled memories, buffered until a chore counts them, so that no recall waits for a write."""
        self.recent_secrets = RecentSecrets(self.store.database)
