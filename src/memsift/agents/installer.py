"""Installing memsift's hooks and MCP server in an agent, and removing them. Both are idempotent."""

import json
import os
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from memsift.agents import hook
from memsift.agents.common.settings import Settings as HookSettings
from memsift.agents.common.settings import SettingsError, settings_file, state_folder
from memsift.agents.config_files import ConfigFile
from memsift.domain.errors import InvalidError
from memsift.settings import Settings

NAME = "memsift"
HOOK_SECONDS = 15
CHECK_SECONDS = 120
# With -P, Python imports nothing from the working folder, which is whatever repository the user has opened.
_PYTHON = [sys.executable, "-P", "-m"]


class Installer(ABC):
    """What differs between agents: where their settings are, and how a hook is written in them."""

    name: ClassVar[str]
    next_step: ClassVar[str]

    def __init__(self, home: Path | None) -> None:
        self.home = (home or self.default_home()).expanduser().absolute()

    @staticmethod
    @abstractmethod
    def default_home() -> Path: ...

    @abstractmethod
    def add(self) -> list[ConfigFile]:
        """The agent's settings with memsift in them, not yet saved."""

    @abstractmethod
    def remove(self) -> list[ConfigFile]:
        """The agent's settings without memsift, not yet saved."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def warnings(self) -> list[str]:
        """What would stop the agent from running the hook."""

    @abstractmethod
    def has_history(self) -> bool: ...

    def install(self, settings: HookSettings, now: datetime) -> list[Path]:
        """Returns the backups that it made."""
        with user_errors():
            files = self.add()
            settings.save(self.home)
            self._check_hook()
            return [backup for file in files if (backup := file.save(now))]

    def uninstall(self, now: datetime) -> list[Path]:
        """Memories, memsift's settings and undelivered turns stay. Returns the backups that it made."""
        with user_errors():
            return [backup for file in self.remove() if (backup := file.save(now))]

    @property
    def hook_command(self) -> list[str]:
        return [*_PYTHON, hook.__name__, self.name, str(self.home)]

    @property
    def mcp_server(self) -> dict[str, Any]:
        """It reads the server's key from memsift's own file, since people publish their agents' settings."""
        command, *arguments = [*_PYTHON, "memsift.agents.mcp", str(self.home)]
        return {"command": command, "args": arguments}

    def _check_hook(self) -> None:
        event = json.dumps({"hook_event_name": hook.CHECK})
        ran = subprocess.run(self.hook_command, input=event, capture_output=True, text=True, timeout=CHECK_SECONDS)
        if hook.CHECK not in ran.stdout:
            raise InvalidError(f"the hook does not load, so nothing was changed: {ran.stderr.strip()[-300:]}")


def set_hooks(file: ConfigFile, command: list[str], matchers: Mapping[str, str | None]) -> None:
    """Make these events, and no others, run memsift's hook. Claude Code and Codex nest their hooks alike."""
    line = shlex.join([Path(command[0]).as_posix(), *command[1:]])
    wanted = {
        event: ({"matcher": matcher} if matcher else {})
        | {"hooks": [{"type": "command", "command": line, "timeout": 3 if event == "SessionEnd" else HOOK_SECONDS}]}
        for event, matcher in matchers.items()
    }
    for event in dict.fromkeys([*(file.get("hooks") or ()), *wanted]):
        groups = file.section("hooks").get(event) or []
        if not isinstance(groups, list):
            raise InvalidError(f"{file.path}: `hooks.{event}` must be a list, so the file was left alone")
        if event in wanted and wanted[event] in groups:
            continue  # Codex trusts a hook by its place in the list.
        edited = [*_without_our_hook(groups), *([wanted[event]] if event in wanted else [])]
        if edited:
            file.section("hooks")[event] = edited
        elif groups:
            file.remove("hooks", event)


def has_hook(file: ConfigFile) -> bool:
    return hook.__name__ in str(file.get("hooks"))


def _without_our_hook(groups: list[Any]) -> Iterator[Any]:
    for group in groups:
        if hook.__name__ not in str(group):
            yield group
        elif others := [handler for handler in group["hooks"] if hook.__name__ not in str(handler)]:
            yield group | {"hooks": others}


def hook_settings(agent_home: Path, bank: str | None, first_bank: str | None = None) -> HookSettings:
    """The settings of an earlier install, unless the environment or `bank` overrides them.

    `first_bank` replaces the usual bank as the default of a first install.
    """
    with user_errors():
        earlier = HookSettings.load(agent_home)
    settings = Settings.load(home=earlier.home or None)
    if not (settings_file(agent_home).exists() or os.environ.get("MEMSIFT_BANK")):
        earlier = replace(earlier, bank=first_bank or settings.bank)
    chosen = replace(
        earlier,
        url=earlier.url or settings.url or "",
        api_key=earlier.api_key or (settings.api_key.get_secret_value() if settings.api_key else ""),
        bank=bank or earlier.bank,
        command=[sys.executable, "-m", "memsift"],
        home=str(settings.home),
        port=settings.port if "port" in settings.model_fields_set else earlier.port,
    )
    others = {name: value for name, value in os.environ.items() if name.startswith("MEMSIFT_") and value}
    others = {"MEMSIFT_MODEL_CACHE": str(settings.model_cache)} | earlier.server_environment | others
    return replace(
        chosen, server_environment={name: others[name] for name in others if name not in chosen.environment()}
    )


def count_undelivered(agent_home: Path) -> int:
    return len(list((state_folder(agent_home) / "spool").glob("*.json")))


@contextmanager
def user_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SettingsError, subprocess.TimeoutExpired) as error:
        raise InvalidError(str(error)) from None
