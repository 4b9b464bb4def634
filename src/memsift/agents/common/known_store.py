"""An agent's own record of which store it uses, to detect a server that was rebuilt without its data."""

from contextlib import suppress
from pathlib import Path

from .clock import now
from .files import read_json, write_json
from .server import Server, ServerError


class KnownStore:
    def __init__(self, folder: Path, server: Server) -> None:
        self._file, self._server = folder / "stores.json", server
        # Records are kept per server, since a different server is expected to have a different store.
        self._place = server.settings.url or server.settings.home

    def loss(self, seconds: float) -> str | None:
        """A warning for the user if the store is not the one used before, or else None."""
        try:
            health = self._server.call("GET", "/health", seconds=seconds)
        except ServerError:
            return None
        if not (store := health.get("store")):
            return None
        if store["lost"]:  # The server has found backups, and names the one to restore.
            return str(health["warning"])
        known = read_json(self._file)
        match known.get(self._place):
            case {"id": same} if same == store["id"]:
                pass
            case {"since": str(since)} if not store["confirmed"]:
                return (
                    f"MEMORY MAY BE LOST: the store at {self._place} is not the one that this agent has used since "
                    f"{since[:10]}. Put its folder or volume back, or run `memsift backup restore PATH` with a backup. "
                    "If you meant to begin again, run `memsift start-afresh`."
                )
            case _:
                with suppress(OSError):
                    write_json(self._file, known | {self._place: {"id": store["id"], "since": now()}})
        return None
