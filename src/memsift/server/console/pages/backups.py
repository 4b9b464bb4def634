"""Backups, which are of the whole store."""

from starlette.responses import Response

from memsift.curate.backups import preview_restore, restore
from memsift.curate.loss import confirm_store
from memsift.domain.errors import InvalidError
from memsift.server.console.routing import action, page
from memsift.server.console.visit import Visit, link


@page("/backups", "admin")
def list_backups(visit: Visit) -> Response:
    backups = visit.services.backups
    return visit.show("backups", backups=backups.all(), folder=backups.folder)


@action("/backups", "admin")
def create_backup(visit: Visit) -> Response:
    visit.services.backups.create("manual", visit.now)
    return visit.go(link("/backups", said="backed_up"))


@action("/backups/delete", "admin")
def delete_backup(visit: Visit) -> Response:
    visit.services.backups.delete(visit.required("name"))
    return visit.go(link("/backups", said="backup_deleted"))


@page("/backups/restore", "admin")
def show_losses(visit: Visit) -> Response:
    backup = visit.services.backups.named(visit.required("name"))
    lost = preview_restore(visit.services, backup.path, visit.paging)
    return visit.show("restore", backup=backup, banks=lost.banks, sheet=visit.sheet(lost.memories))


@action("/backups/restore", "admin")
def restore_backup(visit: Visit) -> Response:
    backup = visit.services.backups.named(visit.required("name"))
    if not visit.text("confirmed"):
        raise InvalidError("Tick the box to confirm that every bank is replaced.")
    restored = restore(visit.services, backup.path)
    return visit.go(link("/backups", said="restored_but_for_ledger" if restored.unreadable else "restored"))


@action("/backups/start-afresh", "admin")
def start_afresh(visit: Visit) -> Response:
    confirm_store(visit.services)
    return visit.go(visit.back)
