"""Stopping the server that the agents started, once the last of them is uninstalled."""

import os
import re
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memsift.agents.common.server import STARTED, Server
from memsift.agents.common.settings import Settings, SettingsError, settings_file, state_folder
from memsift.agents.hermes.home import find_home
from memsift.agents.hermes.install import plugin_folder
from memsift.agents.installer import Installer
from memsift.domain.errors import InvalidError

_ANSWER_SECONDS = 5


@dataclass(frozen=True, slots=True)
class SharedServer:
    pid: int | None
    """None if the server is from a release that does not give it."""
    stopped: bool
    used_by: list[str]
    """The homes of the agents that are still installed."""


def stop_if_unused(uninstalled: Path, installers: Iterable[Installer]) -> SharedServer | None:
    """Stop the agent's server, if an agent started it and none is left. None if no server runs on this machine.

    An agent with its home in an unusual place is not seen. Its hook starts the server again.
    """
    settings = _settings_of(uninstalled)
    status = Server(settings, state_folder(uninstalled)).local_status(_ANSWER_SECONDS)
    if status is None:
        return None
    agents = list(_agents_on(settings.home_folder, uninstalled, installers))
    pid, used_by = status.get("pid"), sorted({str(home) for home, is_installed in agents if is_installed})
    started = map(_last_started, {uninstalled, *(home for home, _ in agents)})
    # On Windows the signal would kill it in mid-request.
    if pid and not used_by and pid in started and sys.platform != "win32":
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
            return SharedServer(pid, True, used_by)
    return SharedServer(pid, False, used_by)


def _agents_on(store_home: Path, uninstalled: Path, installers: Iterable[Installer]) -> Iterator[tuple[Path, bool]]:
    """The home of each agent that was ever set up for this home folder, and whether it is still installed."""

    def is_ours(home: Path) -> bool:
        return settings_file(home).exists() and _settings_of(home).home_folder.resolve() == store_home.resolve()

    for installer in installers:
        if is_ours(installer.home):
            try:
                yield installer.home, installer.is_installed()
            except (InvalidError, OSError):  # Settings that cannot be read may well have the hook.
                yield installer.home, True
    for given in (None, uninstalled):
        with suppress(InvalidError):
            root = find_home(given, "default")
            profiles = filter(is_ours, [root, *root.glob("profiles/*")])
            yield from ((home, plugin_folder(home).exists()) for home in profiles)


def _settings_of(agent_home: Path) -> Settings:
    try:
        return Settings.load(agent_home, with_environment=False)
    except SettingsError:
        return Settings()


def _last_started(agent_home: Path) -> int | None:
    with suppress(OSError):
        log = (state_folder(agent_home) / "server.log").read_text("utf-8", errors="replace")
        if pids := re.findall(rf"^{STARTED}(\d+)$", log, re.MULTILINE):
            return int(pids[-1])
    return None
