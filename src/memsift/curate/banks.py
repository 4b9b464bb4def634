"""Setting up, clearing, cloning and deleting banks."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.errors import ConflictError, InvalidError, TooLargeError
from memsift.domain.history import Actor
from memsift.domain.job import Job
from memsift.domain.memory import STATES
from memsift.domain.selection import MemoryFilter
from memsift.retain.journal import Journal
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.text.editing import edit_strings
from memsift.text.normalize import digest
from memsift.text.secrets import mask_secrets

_SETTLE_SECONDS = 120
LARGEST_SETTING = 200_000  # Characters. Every request to the bank reads it.
_PREFIX = "hindsight_api_"
_LARGE = 50  # Memories. A larger bank is backed up before it is cleared or deleted.


def configure(
    services: Services,
    bank_id: str,
    updates: dict[str, Any] | None,
    actor: Actor,
    *,
    name: str | None = None,
    seen: Mapping[str, str] | None = None,
) -> Bank:
    """Merge settings into a bank, creating it if needed. A null removes a setting; `updates=None` removes all.

    `seen` has the `version_of` each setting as the caller read it. One that has changed since is not overwritten.
    """
    checked = _checked(updates or {})
    with services.store.write(bank_id) as tx:
        now = services.clock()
        bank = tx.banks.find_or_add(bank_id, now)
        overrides = {} if updates is None else _merged(bank.overrides, checked)
        changed = replace(bank, name=name or bank.name, overrides=overrides, updated_at=now)
        for key, version in (seen or {}).items():
            if version_of(bank, key) not in (version, version_of(changed, key)):
                raise ConflictError(f"{key}: it was changed elsewhere after you read it; reload it")
        tx.banks.update(bank.key, name=changed.name, overrides=overrides, updated_at=now)
        for stage in ("process", "reference"):
            if by := (changed.config.lifetime(stage) or timedelta()) - (bank.config.lifetime(stage) or timedelta()):
                tx.memories.shift_expiry(bank.key, stage, by)
        if overrides != bank.overrides:
            Journal.begin(tx, changed, "configure", actor, now)
    return changed


def version_of(bank: Bank, setting: str) -> str:
    return digest(bank.config.model_dump_json(include={setting}))


def merged_settings(overrides: dict[str, Any], updates: dict[str, Any]) -> dict[str, Any]:
    """The settings with `updates` applied. Raises if they, or any retain strategy among them, are invalid."""
    return _merged(overrides, _checked(updates))


def _merged(overrides: dict[str, Any], checked: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in (overrides | checked).items() if value is not None}
    config = BankConfig.of(merged)
    for strategy in config.retain_strategies or {}:
        config.for_strategy(strategy)
    return merged


def _checked(updates: dict[str, Any]) -> dict[str, Any]:
    given = {key.lower().removeprefix(_PREFIX): value for key, value in updates.items()}
    for key, value in given.items():
        if key not in BankConfig.model_fields:
            raise InvalidError(f"{key[:100]}: no such bank setting")
        if len(json.dumps(value, ensure_ascii=False)) > LARGEST_SETTING:
            raise TooLargeError(f"{key}: it may hold at most {LARGEST_SETTING} characters")
    return {key: edit_strings(value, mask_secrets) for key, value in given.items()}


def extend_mission(services: Services, bank_id: str, paragraph: str, actor: Actor) -> Bank:
    while True:
        now = services.clock()
        bank = find(services, bank_id) or Bank(id=bank_id, name=bank_id, created_at=now, updated_at=now)
        said, seen = bank.config.reflect_mission or "", {"reflect_mission": version_of(bank, "reflect_mission")}
        mission = said if f"\n\n{paragraph}\n\n" in f"\n\n{said}\n\n" else f"{said}\n\n{paragraph}".strip()
        with suppress(ConflictError):
            return configure(services, bank_id, {"reflect_mission": mission}, actor, seen=seen)


def clear(services: Services, bank_id: str, memory_type: str | None, actor: Actor) -> int:
    """Delete the memories of one type, or all memories and documents. Settings and rulings' hashes stay."""
    if _size_after_backup(services, bank_id) is None:
        return 0
    with journaled(services, bank_id, "clear", actor) as journal:
        tx, bank = journal.tx, journal.bank.key
        if memory_type:
            matched = tx.memories.page(bank, MemoryFilter(states=STATES, types=(memory_type,)), journal.now).items
            for memory in matched:
                journal.remove(memory.key)
            return len(matched)
        keys = tx.memories.keys(bank)
        tx.mental_models.forget(model.key for model in tx.mental_models.page(bank).items)
        journal.removed = tx.memories.remove(bank, keys)
        tx.rulings.forget_orphans(bank)
        tx.documents.clear(bank)
    services.indexes.forget(bank)
    return journal.removed


def delete(services: Services, bank_id: str) -> int:
    size = _size_after_backup(services, bank_id)
    with services.store.write(bank_id) as tx:
        if bank := tx.banks.find(bank_id):
            tx.banks.delete([bank.key])
            services.indexes.forget(bank.key)
    return size or 0


def clone(services: Services, bank_id: str, target_id: str, actor: Actor, *, data: bool, config: bool) -> Job:
    """Copy a bank, with its rulings and the same memory ids, so that an action can be rehearsed."""
    settle(services, bank_id)
    with journaled(services, bank_id, "clone", actor, target_id) as journal:
        tx, source, now = journal.tx, journal.bank, journal.now
        if tx.banks.find(target_id):
            raise InvalidError(f"target_bank_id: the bank '{target_id}' already exists")
        if tx.jobs.unfinished(source.key):
            raise ConflictError("the bank has work in progress; clone it when that is done")
        target = tx.banks.find_or_add(target_id, now)
        settings = source.overrides if config else {}
        tx.banks.update(target.key, overrides=settings, salt=source.salt, revision=source.revision)
        if data:
            tx.whole_bank.copy(source.key, target.key)
            tx.actions.update(journal.action.key, copy=target_id)
        return tx.jobs.add(Job.new(source.key, "clone_bank", now, status="completed", completed_at=now))


def settle(services: Services, bank_id: str, seconds: float = _SETTLE_SECONDS) -> bool:
    """Wait for a bank's background work, and say whether it ended."""

    def is_idle() -> bool:
        with services.store.read() as tx:
            return not tx.jobs.unfinished(tx.banks.named(bank_id).key)

    return services.worker.wait(is_idle, seconds)


def _size_after_backup(services: Services, bank_id: str) -> int | None:
    with services.store.read() as tx:
        bank = tx.banks.find(bank_id)
        size = len(tx.memories.keys(bank.key)) if bank else None
    if size and size > _LARGE:
        services.backups.create_automatic("bulk", services.clock())
    return size


def find(services: Services, bank_id: str) -> Bank | None:
    with services.store.read() as tx:
        return tx.banks.find(bank_id)


def get(services: Services, bank_id: str) -> Bank:
    with services.store.read() as tx:
        return tx.banks.named(bank_id)
