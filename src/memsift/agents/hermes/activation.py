"""Reading and setting `memory.provider` in config.yaml. The comments and every other setting stay."""

import io
import re
from datetime import datetime
from pathlib import Path

from ruamel.yaml import YAML

from memsift.agents.config_files import replace_text
from memsift.agents.hermes.home import load_config, memory_settings, read_config

_NESTED_KEY = re.compile(r"^\w[^\n]*:[ \t]*(?:#[^\n]*)?\n(?:[ \t]*(?:#[^\n]*)?\n)*( +)\w", re.MULTILINE)
_FIRST_ITEM = re.compile(r"^( *)\w[^\n]*:[ \t]*(?:#[^\n]*)?\n(?:[ \t]*(?:#[^\n]*)?\n)*\1( *)- ", re.MULTILINE)


def active_provider(home: Path) -> str:
    return str(memory_settings(home, read_config(home)).get("provider") or "").strip()


def set_provider(home: Path, name: str, now: datetime) -> Path | None:
    """Set `memory.provider`, and return the backup of config.yaml if an existing file was changed."""
    if active_provider(home) == name:
        return None
    path = home / "config.yaml"
    before = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    after = _edited(home, before.replace("\r\n", "\n"), name)
    return replace_text(path, after, now)


def _edited(home: Path, text: str, name: str) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    nested, item = _NESTED_KEY.search(text), _FIRST_ITEM.search(text)
    offset = len(item[2]) if item else 0
    yaml.indent(mapping=len(nested[1]) if nested else 2, sequence=offset + 2, offset=offset)
    config = load_config(home, yaml)
    # A file of comments alone is read as nothing, so they are carried over by hand.
    output = io.StringIO()
    output.write("" if config else "".join(f"{line}\n" for line in text.splitlines() if line.lstrip().startswith("#")))
    config["memory"] = memory_settings(home, config)
    config["memory"]["provider"] = name
    yaml.dump(config, output)
    return output.getvalue()
