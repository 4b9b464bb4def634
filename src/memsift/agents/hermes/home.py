"""Finding the folder of a Hermes profile, and reading its config.yaml."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError, YAMLWarning
from ruamel.yaml.resolver import VersionedResolver

from memsift.domain.errors import InvalidError

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class _AsHermesReads(VersionedResolver):
    """YAML 1.1, in which `no` and `off` are false."""

    processing_version = (1, 1)


def find_home(given: Path | None, profile: str | None = None) -> Path:
    """The folder of the profile that Hermes would use with HERMES_HOME=`given`: that profile, or the active one."""
    home = (given or _from_environment()).expanduser().absolute()
    if not home.is_dir():
        raise InvalidError(f"{home} is not a folder; run Hermes once, or name its home folder")
    is_profile = home.parent.name == "profiles"
    if is_profile and profile is None:
        return home
    root = home.parent.parent if is_profile else home
    name = (profile or _active_profile(root)).lower()
    if name in ("", "default"):
        return root
    if not (_PROFILE_NAME.fullmatch(name) and (root / "profiles" / name).is_dir()):
        raise InvalidError(f"Hermes has no profile '{name[:64]}' in {root}")
    return root / "profiles" / name


def profile_name(home: Path) -> str:
    return home.name if home.parent.name == "profiles" else "default"


def read_config(home: Path) -> dict[str, Any]:
    """The settings in config.yaml; none if there is no such file."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver = _AsHermesReads
    with warnings.catch_warnings(action="ignore", category=YAMLWarning):
        return load_config(home, yaml)


def memory_settings(home: Path, config: dict[str, Any]) -> dict[str, Any]:
    section = config.get("memory")
    if not isinstance(section, dict | None):
        raise InvalidError(f"{home / 'config.yaml'}: `memory` must hold settings, such as `provider: memsift`")
    return section or {}


def load_config(home: Path, yaml: YAML) -> dict[str, Any]:
    path = home / "config.yaml"
    try:
        config = yaml.load(path.read_text("utf-8-sig")) if path.exists() else None
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InvalidError(f"{path} is not valid YAML{_whereabouts(error)}") from None
    if not isinstance(config, dict | None):
        raise InvalidError(f"{path} must hold settings as `name: value` lines")
    return {} if config is None else config


def _whereabouts(error: Exception) -> str:
    """The line and cause of a YAML error. The parser's own message quotes values, which may hold a key."""
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or ""
    return f" at line {mark.line + 1}: {problem.partition(' with value')[0]}" if mark else ""


def _from_environment() -> Path:
    if named := os.environ.get("HERMES_HOME", "").strip():
        return Path(named)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def _active_profile(root: Path) -> str:
    try:
        return (root / "active_profile").read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError):
        return ""
