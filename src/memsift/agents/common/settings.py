"""An agent's settings for memsift: `memsift/config.json` in its home, overridden by the environment."""

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from .files import write_json

_FROM_ENVIRONMENT = ("url", "api_key", "bank", "home")


class SettingsError(Exception):
    """The settings file cannot be used."""


@dataclass(frozen=True)
class Settings:
    url: str = ""
    """The server's URL. If empty, the server that runs on `home` is used."""
    api_key: str = field(default="", repr=False)
    bank: str = "default"
    retain_every_n_turns: int = 1
    recall_seconds: float = 4.0
    start_server: bool = True

    # How to start a server. The installer writes these, since the agent may have another PATH and environment.
    command: list[str] = field(default_factory=lambda: ["memsift"])
    home: str = ""
    port: int = 8888
    server_environment: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def _saved(cls, agent_home: Path) -> Self:
        path = settings_file(agent_home)
        try:
            given = json.loads(path.read_text("utf-8-sig")) if path.exists() else {}
            if not isinstance(given, dict):
                raise ValueError("expected a JSON object")
            return cls(**{name: _checked(name, value) for name, value in given.items() if value is not None})
        except (OSError, ValueError) as error:
            raise SettingsError(f"cannot use {path}: {error}") from None

    @classmethod
    def load(cls, agent_home: Path, *, with_environment: bool = True) -> Self:
        environment = dict(os.environ) if with_environment else {}
        named: dict[str, Any] = {name: environment.get(f"MEMSIFT_{name.upper()}") for name in _FROM_ENVIRONMENT}
        settings = replace(cls._saved(agent_home), **{name: value.strip() for name, value in named.items() if value})
        try:
            _ = urlsplit(settings.server_url).port
        except ValueError:
            raise SettingsError("the server's URL is not valid; expected one such as http://127.0.0.1:8888") from None
        return settings

    @property
    def server_url(self) -> str:
        url = self.url.rstrip("/")
        return url if "://" in url or not url else f"http://{url}"

    @property
    def home_folder(self) -> Path:
        return Path(self.home).expanduser()

    def save(self, agent_home: Path) -> None:
        write_json(settings_file(agent_home), asdict(self))

    def environment(self) -> dict[str, str]:
        """The variables that give the `memsift` program the same server and bank."""
        values = {name: getattr(self, name) for name in _FROM_ENVIRONMENT}
        return {f"MEMSIFT_{name.upper()}": value for name, value in values.items() if value}


def state_folder(agent_home: Path) -> Path:
    return agent_home / "memsift"


def settings_file(agent_home: Path) -> Path:
    return state_folder(agent_home) / "config.json"


def _checked(name: str, value: Any) -> Any:
    if name not in (each.name for each in fields(Settings)):
        raise ValueError(f"there is no setting '{name}'")
    default = getattr(Settings(), name)
    if type(value) is not type(default) and not (type(default) is float and type(value) is int):
        raise ValueError(f"'{name}' must be a value such as {json.dumps(default)}")
    if name in ("retain_every_n_turns", "recall_seconds") and not value > 0:
        raise ValueError(f"'{name}' must be more than 0")
    if name in ("bank", "command") and not value:
        raise ValueError(f"'{name}' must not be empty")
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"each value in '{name}' must be in quotes")
    return value
