"""A model that loads in the background, and that callers can do without."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, Literal, TypeVar

from memsift.domain.errors import ModelError

log = logging.getLogger(__name__)

Model = TypeVar("Model")
Status = Literal["idle", "loading", "ready", "unavailable"]


class OnDemand(Generic[Model]):
    def __init__(self, purpose: str, load: Callable[[], Model], retry_seconds: float) -> None:
        self.status: Status = "idle"
        self.problem: str | None = None
        self._purpose = purpose
        self._load = load
        self._retry_seconds = retry_seconds
        self._model: Model | None = None
        self._next_try = self._last_used = 0.0
        self._lock = threading.Lock()
        self._settled = threading.Event()

    def get(self, wait: float | None = None) -> Model | None:
        """The model, or None if it is not loaded within `wait` seconds. Only the first load attempt is waited for."""
        with self._lock:
            self._last_used = time.monotonic()
            if self._model is None and self._last_used >= self._next_try:
                self._next_try = float("inf")
                if self.status == "idle":
                    self.status = "loading"
                threading.Thread(target=self._attempt, name="load", daemon=True).start()
        self._settled.wait(wait)
        return self._model

    def require(self) -> Model:
        if (model := self.get()) is None:
            raise ModelError(f"{self._purpose} is missing: {self.problem}")
        return model

    def give_up(self, error: ModelError) -> None:
        """Mark the model unavailable until the retry delay has passed."""
        with self._lock:
            if self.problem != str(error):
                log.warning("Working without %s for now: %s", self._purpose, error)
            self._model, self.status, self.problem = None, "unavailable", str(error)
            self._next_try = time.monotonic() + self._retry_seconds
            self._settled.set()

    def unload_if_idle(self, seconds: float) -> None:
        with self._lock:
            if self._model is not None and time.monotonic() - self._last_used > seconds:
                self._model, self.status, self._next_try = None, "idle", 0.0
                self._settled.clear()

    def _attempt(self) -> None:
        try:
            model = self._load()
        except ModelError as error:
            self.give_up(error)
        except Exception as error:
            # Whatever went wrong, waiting threads must be released.
            log.exception("Loading %s failed", self._purpose)
            self.give_up(ModelError(type(error).__name__))
        else:
            with self._lock:
                self._model, self.status, self.problem = model, "ready", None
                self._settled.set()
