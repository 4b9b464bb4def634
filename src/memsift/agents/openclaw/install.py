"""Installing memsift in OpenClaw, as a plugin that runs the shared hook."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from memsift.agents.config_files import JSON5, ConfigFile
from memsift.agents.installer import CHECK_SECONDS, NAME, Installer
from memsift.agents.openclaw.memory_files import default_home

_SOURCE = Path(__file__).with_name("plugin")


class OpenClawInstaller(Installer):
    name = "openclaw"
    next_step = "Restart the gateway if one is running. To share memories with your chat, add --owner YOUR_CHAT_ID."
    default_home = staticmethod(default_home)

    def add(self) -> list[ConfigFile]:
        config = self._config()
        config.section("plugins", "entries", NAME).update(enabled=True, config={"command": self.hook_command})
        config.section("plugins", "entries", NAME, "hooks")["allowConversationAccess"] = True
        if (allowed := config.get("plugins", "allow")) and NAME not in allowed:
            allowed.append(NAME)
        config.section("mcp", "servers", NAME).update(self.mcp_server)
        shutil.copytree(_SOURCE, self._plugin_folder, dirs_exist_ok=True)
        return [config]

    def remove(self) -> list[ConfigFile]:
        config = self._config()
        config.remove("plugins", "entries", NAME)
        config.remove("mcp", "servers", NAME)
        # An empty list would allow every plugin.
        if NAME in (allowed := config.get("plugins", "allow") or []) and len(allowed) > 1:
            allowed.remove(NAME)
        if self._plugin_folder.exists():
            shutil.rmtree(self._plugin_folder)
        return [config]

    def is_installed(self) -> bool:
        return self._plugin_folder.exists()

    def warnings(self) -> list[str]:
        program = shutil.which("openclaw")
        if program is None:
            return ["`openclaw` is not on the PATH, so it was not asked whether it loads the plugin"]
        command = [program, "plugins", "inspect", NAME, "--runtime", "--json"]
        environment = os.environ | {"OPENCLAW_STATE_DIR": str(self.home)}
        with suppress(OSError, ValueError, LookupError, subprocess.TimeoutExpired):
            ran = subprocess.run(command, env=environment, capture_output=True, timeout=CHECK_SECONDS)
            if {"before_prompt_build", "agent_end"} <= {each["name"] for each in json.loads(ran.stdout)["typedHooks"]}:
                return []
        return [f"OpenClaw does not load the plugin; see `openclaw plugins inspect {NAME} --runtime`"]

    def has_history(self) -> bool:
        return any(self.home.glob("agents/*/agent/*.sqlite")) or any(self.home.glob("agents/*/sessions/*.jsonl"))

    @property
    def _plugin_folder(self) -> Path:
        return self.home / "extensions" / NAME

    def _config(self) -> ConfigFile:
        path = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or self.home / "openclaw.json")
        return ConfigFile(path.expanduser(), JSON5)
