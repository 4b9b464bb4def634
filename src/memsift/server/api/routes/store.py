"""The store as a whole: its status and its backups."""

import os
from pathlib import Path

from memsift import __version__
from memsift.curate.backups import Backup, preview_restore, restore
from memsift.curate.loss import confirm_store, find_loss, volume_warnings
from memsift.curate.stats import count_missing_vectors, outdated_banks
from memsift.domain.json import Json
from memsift.llm import usage
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Paged, Words
from memsift.server.api.shapes import envelope, iso

routes = router("/v1/default", tag="Store")


class RestoreRequest(Body):
    path: Words


@routes.get("/status")
def status(services: App, brief: bool = False) -> Json:
    """With `brief`, only the version, the process id and the home folder, which a hook checks before each prompt."""
    identity = {"version": __version__, "pid": os.getpid(), "home": services.settings.home}
    if brief:
        return identity
    encoder = services.models.encoder
    loaded, missing = encoder.get(wait=0), services.models.problem
    return identity | {
        "store": services.store.database.name,
        "encoder": {"name": loaded and loaded.name, "status": encoder.status, "problem": encoder.problem},
        "vectors_pending": count_missing_vectors(services, loaded.name) if loaded else None,
        "banks_to_clean": outdated_banks(services),
        "last_backup": next(map(_backup, services.backups.all()), None),
        "loss": (loss := find_loss(services)) and str(loss),
        "llm": usage.status(services),
        "warnings": [*volume_warnings(services.settings), *([f"conversations wait: {missing}"] if missing else [])],
    }


@routes.post("/start-afresh")
def start_afresh(services: App) -> Json:
    """Confirm that this store is the intended one, which ends the warning about a lost one. Nothing is deleted."""
    confirm_store(services)
    return {"confirmed": True}


@routes.post("/backups", status_code=201)
def create_backup(services: App) -> Json:
    return _backup(services.backups.create("manual", services.clock()))


@routes.get("/backups")
def list_backups(services: App) -> Json:
    return {"folder": services.backups.folder, "items": list(map(_backup, services.backups.all()))}


@routes.delete("/backups/{name:path}")
def delete_backup(name: str, services: App) -> Json:
    """Delete one of the listed backups, by its name or its path. The ledger of erasures stays."""
    return _backup(services.backups.delete(name))


@routes.post("/backups/preview-restore")
def preview_restoring(body: RestoreRequest, paging: Paged, services: App) -> Json:
    """List the banks and memories that restoring would lose. A memory that is `in_backup` loses only a change."""
    lost = preview_restore(services, services.backups.folder / Path(body.path), paging)
    return {"banks": lost.banks} | envelope(lost.memories.items, lost.memories.total, paging, "memories")


@routes.post("/backups/restore")
def restore_backup(body: RestoreRequest, services: App) -> Json:
    """Replace every bank with those of a backup, named by its path on the server or its name in the backup folder."""
    restored = restore(services, services.backups.folder / Path(body.path))
    warning = "All other changes made after the backup are lost, except in the store that was replaced."
    if restored.unreadable:
        warning += f" Erased text may be back, as lines of the ledger could not be read: {restored.unreadable}."
    return {
        "replaced_store_kept_at": restored.replaced.path,
        "erasures_applied": restored.erasures,
        "warning": warning,
    }


def _backup(backup: Backup) -> Json:
    return {"path": backup.path, "occasion": backup.occasion, "taken_at": iso(backup.taken_at), "bytes": backup.size}
