"""The real agents, run headless in a scratch home against the mock model."""

import json
import os
import subprocess
from pathlib import Path
from uuid import uuid4

from tests.support import missing


class Program:
    name = ""

    def __init__(self, home, model, url):
        programs = os.environ.get("AGENTS_BIN") or missing("AGENTS_BIN must name a folder of the agents and their node")
        self.home, self.model, self.url = home, model, url
        # Nothing of the developer's may reach it. The mock, named as its proxy, refuses its other requests.
        self.environment = {"HOME": str(home), "PATH": programs + os.pathsep + os.defpath, "LANG": "C.UTF-8"}
        self.environment |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        self.set_up()

    def run(self, folder, *command):
        options = {"env": self.environment, "cwd": folder, "stdin": subprocess.DEVNULL, "encoding": "utf-8"}
        done = subprocess.run(command, capture_output=True, timeout=300, **options)
        assert done.returncode == 0, done
        return done.stdout

    def say(self, folder, message, *calls):
        """A new session of one turn, in which the model makes these calls. Returns what the model was last sent."""
        self.model.calls += calls
        assert "Noted." in self.run(folder, *self.command(folder, message))
        return self.model.sent

    def write(self, name, text):
        path = Path(self.home, name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")


class ClaudeCode(Program):
    name = "claude-code"

    def set_up(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def command(self, folder, message):
        return "claude", "-p", message, "--allowedTools", "Bash,mcp__memsift"


class Codex(Program):
    name = "codex"

    def set_up(self):
        config = f"""
            model = "mock"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false

            [model_providers.mock]
            name = "mock"
            base_url = "{self.url}/v1"
            request_max_retries = 0
            stream_max_retries = 0
        """
        self.write(".codex/config.toml", config)

    def command(self, folder, message):
        # A person trusts the hooks with /hooks. This is Codex's own flag for a run that has no person.
        return "codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", message


class OpenClaw(Program):
    name = "openclaw"

    def set_up(self):
        model = {"id": "mock", "name": "mock", "contextWindow": 200_000, "maxTokens": 1000}
        provider = {"baseUrl": f"{self.url}/v1", "apiKey": "none", "api": "openai-completions", "models": [model]}
        config = {
            "models": {"providers": {"mock": provider}},
            "agents": {"defaults": {"model": {"primary": "mock/mock"}}},
            "update": {"checkOnStart": False},
        }
        self.write(".openclaw/openclaw.json", json.dumps(config))

    def command(self, folder, message):
        """Its folder is its workspace, whatever the working directory."""
        config = json.loads((self.home / ".openclaw/openclaw.json").read_text())
        config["agents"]["defaults"] |= {"workspace": str(folder), "skipBootstrap": True}
        self.write(".openclaw/openclaw.json", json.dumps(config))
        return "openclaw", "agent", "--local", "--agent", "main", "--session-id", str(uuid4()), "--message", message
