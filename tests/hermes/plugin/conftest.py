"""A Hermes profile, the real Hermes on it, and the provider alone for what needs no Hermes."""

import json
import os
import sys
import types
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import httpx2
import pytest

from tests.hermes.plugin.agents import Agent, RealHermes
from tests.hermes.plugin.stand_ins import Model, Relay, serving
from tests.support import Bank, Clock, missing


class RealClock(Clock):
    """The plugin stamps turns with the time of day, so the server must keep it too."""

    def __call__(self):
        self.now = datetime.now(UTC)
        return self.now


@pytest.fixture
def clock():
    return RealClock(None)


@pytest.fixture
def bank(url, clock):
    with httpx2.Client(base_url=url, trust_env=False, timeout=None) as http:
        yield Bank(http, clock, "default").create()


@pytest.fixture
def relay(url):
    relay = Relay(url)
    with serving(relay) as relay.url:
        yield relay
        relay.released.set()


@pytest.fixture
def profile(tmp_path):
    """An empty home. The environment is put back afterwards, since `install` adds to it."""
    home = tmp_path / "hermes"
    (home / "memories").mkdir(parents=True)
    with patch.dict(os.environ, HERMES_HOME=str(home), PATH=str(tmp_path), MEMSIFT_HOME=str(tmp_path / "home")):
        yield home


@pytest.fixture
def agent(profile, url, monkeypatch):
    """Starts a session of the provider. All it takes from Hermes is a base class of empty hooks, and a record."""
    monkeypatch.setitem(sys.modules, "agent", types.ModuleType("agent"))
    interface = types.SimpleNamespace(MemoryProvider=object, RecallStatus=lambda label, count: (label, count))
    monkeypatch.setitem(sys.modules, "agent.memory_provider", interface)
    monkeypatch.delenv("MEMSIFT_URL", raising=False)
    (profile / "memsift").mkdir()
    settings = {"url": url, "recall_seconds": 7, "start_server": False}
    started = []

    def start(session="one", user_id=None, **changes):
        settings.update(changes)
        (profile / "memsift/config.json").write_text(json.dumps(settings))
        started.append(Agent(profile, session, user_id))
        return started[-1]

    yield start
    for each in started:
        each.abandon()


@pytest.fixture
def hermes(profile, tmp_path):
    python = os.environ.get("HERMES_PYTHON") or missing("HERMES_PYTHON must name a Python with hermes-agent 0.19.0")
    os.environ["PATH"] = os.pathsep.join([str(Path(python).absolute().parent), os.defpath])
    model = Model()
    with serving(model) as url:
        config = {
            "model": {"provider": "custom", "default": "mock", "base_url": f"{url}/v1", "context_length": 131072},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        (profile / "config.yaml").write_text("".join(f"{name}: {json.dumps(part)}\n" for name, part in config.items()))
        # Nothing of the developer's, such as a key or ~/.hindsight, may reach it.
        environment = {
            "HOME": str(tmp_path),
            "HERMES_HOME": str(profile),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
        }
        # It looks for updates online. The mock, named as its proxy, refuses.
        offline = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        os.environ.update(offline)
        yield RealHermes(python, environment | offline, model)
