"""Installing the plugin in a Hermes profile, and uninstalling it. Both are idempotent."""

import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memsift.agents.common.files import read_json, write_json
from memsift.agents.common.settings import Settings as PluginSettings
from memsift.agents.common.settings import state_folder
from memsift.agents.hermes import schedule
from memsift.agents.hermes.activation import active_provider, set_provider
from memsift.agents.hermes.home import profile_name
from memsift.agents.hermes.program import Hermes
from memsift.agents.installer import NAME, hook_settings, user_errors
from memsift.domain.errors import InvalidError, StoreError
from memsift.store.hermes_history import open_history

MOST_ASKED = 5

_AGENTS = Path(__file__).parents[1]
# Hermes takes a folder for a memory plugin only if its __init__.py has the word "MemoryProvider".
_ENTRY = '"""memsift as a MemoryProvider."""\n\nfrom .hermes.plugin import register\n'


def plugin_settings(home: Path, bank: str | None) -> PluginSettings:
    """Profiles are kept apart on purpose, so each has a bank of its own."""
    profile = profile_name(home)
    return hook_settings(home, bank, None if profile == "default" else f"hermes-{profile}")


def install(home: Path, settings: PluginSettings, now: datetime, *, weekly: bool) -> Path | None:
    """Install the plugin, and return the backup of config.yaml if that was changed."""
    hermes = schedule.require_hermes(home) if weekly else None
    with user_errors():
        settings.save(home)
        _remove_plugin(home)
        _copy_plugin(plugin_folder(home))
        if (displaced := active_provider(home)) != NAME:
            write_json(_displaced_file(home), {"provider": displaced})
        backup = set_provider(home, NAME, now)
        if hermes:
            schedule.schedule(hermes, settings.command)
        elif schedule.scheduled_jobs(home):
            schedule.write_script(home, settings.command)  # memsift may have moved.
    return backup


def chat_users(home: Path) -> list[tuple[str, str]]:
    """The platform and id of the users who have talked to this profile most."""
    if (path := home / "state.db").is_file():
        with suppress(StoreError), open_history(path) as history:
            return history.chat_users()[:MOST_ASKED]
    return []


def is_checked_by_hermes(home: Path) -> bool:
    """Check that Hermes loads the plugin, since it silently skips one that fails. False if Hermes is not found."""
    hermes = Hermes.find(home)
    if hermes is None:
        return False
    status = " ".join(hermes.run("memory", "status").split())
    if f"Provider: {NAME} " not in status or "Status: available" not in status:
        raise InvalidError("the plugin is in place, but Hermes does not load it; see `hermes memory status`")
    return True


def uninstall(home: Path, now: datetime) -> Path | None:
    """Remove the plugin and restore the previous provider. Memories, settings and undelivered turns stay."""
    with user_errors():
        is_active = active_provider(home) == NAME
        schedule.unschedule(home)
        backup = set_provider(home, read_json(_displaced_file(home)).get("provider", ""), now) if is_active else None
        _remove_plugin(home)
    return backup


def plugin_folder(home: Path) -> Path:
    return home / "plugins" / NAME


def _displaced_file(home: Path) -> Path:
    return state_folder(home) / "displaced.json"


def _copy_plugin(folder: Path) -> None:
    """Copy the plugin and the code that it shares, laid out as they are here, since their imports are relative."""
    for part in ("common", "hermes/plugin"):
        shutil.copytree(_AGENTS / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "hermes/plugin/plugin.yaml").rename(folder / "plugin.yaml")
    (folder / "hermes/__init__.py").touch()
    (folder / "__init__.py").write_text(_ENTRY, "utf-8")


def _remove_plugin(home: Path) -> None:
    folder = plugin_folder(home)
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
