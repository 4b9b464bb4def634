"""Borrowing Hermes's LLM: asking Hermes for its endpoint, and writing that to memsift.toml."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from memsift.agents.common.files import write_text
from memsift.agents.hermes.home import read_config
from memsift.agents.hermes.program import Hermes
from memsift.domain.errors import InvalidError
from memsift.settings import Settings, config_file

_MARK = "# from Hermes"
_OURS = re.compile(rf"^llm_\w+ = .* {_MARK}\r?\n", re.MULTILINE)
# Hermes resolves its own providers. Sign-in tokens are not taken: they soon expire, and only Hermes can renew them.
_ASKING = """
import json
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv()
from hermes_cli.auth import PROVIDER_REGISTRY
from hermes_cli.runtime_provider import resolve_runtime_provider
found = resolve_runtime_provider()
kind = getattr(PROVIDER_REGISTRY.get(found["provider"]), "auth_type", "api_key")
if kind == "api_key" and found["provider"] != "copilot":
    print(json.dumps([found["api_mode"], found["base_url"], found["api_key"]]))
"""


@dataclass(frozen=True, slots=True)
class HermesModel:
    url: str
    name: str
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or self.url


def hermes_model(home: Path) -> HermesModel | None:
    """The profile's LLM, or None unless it has an OpenAI-compatible endpoint with a permanent key or no key."""
    configured, hermes = read_config(home).get("model"), Hermes.find(home)
    name = configured.get("default") or configured.get("model") if isinstance(configured, dict) else configured
    if not (hermes and name and (said := hermes.evaluate(_ASKING).strip()).endswith("]")):
        return None
    mode, url, key = json.loads(said.rpartition("\n")[2])
    model = HermesModel(url.rstrip("/"), str(name), key or "")
    if model.host == "api.anthropic.com" and model.key.startswith("sk-ant-api"):  # It also speaks OpenAI's protocol.
        return HermesModel(f"https://{model.host}/v1", model.name.removeprefix("anthropic/"), model.key)
    return model if mode == "chat_completions" or model.host == "api.openai.com" else None


def is_borrowed(settings: Settings) -> bool:
    return bool(_OURS.search(_read(config_file(settings.home))))


def borrow(settings: Settings, model: HermesModel | None) -> None:
    """Write the borrowed model's settings to memsift.toml, or remove them if `model` is None. Other lines stay."""
    path = config_file(settings.home)
    values = {"llm_url": model.url, "llm_model": model.name, "llm_key": model.key} if model else {}
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)} {_MARK}\n" for name, value in values.items() if value]
    try:
        write_text(path.resolve(), "".join(lines) + _OURS.sub("", _read(path)))
    except OSError as error:
        raise InvalidError(f"cannot write {path}: {error.strerror}") from None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig") if path.exists() else ""
