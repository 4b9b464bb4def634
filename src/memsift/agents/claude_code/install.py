"""Installing memsift in Claude Code."""

import os
from pathlib import Path

from memsift.agents.claude_code.memory_files import default_home
from memsift.agents.config_files import JSON, ConfigFile
from memsift.agents.installer import NAME, Installer, has_hook, set_hooks

_MATCHERS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PostToolUse": "AskUserQuestion",
    "PostToolUseFailure": "Bash|PowerShell",
    "Stop": None,
    "SessionEnd": None,
}


class ClaudeCodeInstaller(Installer):
    name = "claude-code"
    next_step = "Start a new Claude Code session."
    default_home = staticmethod(default_home)

    def add(self) -> list[ConfigFile]:
        settings, state = self._settings(), self._state()
        set_hooks(settings, self.hook_command, _MATCHERS)
        state.section("mcpServers")[NAME] = {"type": "stdio"} | self.mcp_server
        return [settings, state]

    def remove(self) -> list[ConfigFile]:
        settings, state = self._settings(), self._state()
        set_hooks(settings, self.hook_command, {})
        state.remove("mcpServers", NAME)
        return [settings, state]

    def is_installed(self) -> bool:
        return has_hook(self._settings())

    def warnings(self) -> list[str]:
        settings = self._settings()
        return [f"no hook runs while {settings.path} has `disableAllHooks`"] if settings.get("disableAllHooks") else []

    def has_history(self) -> bool:
        return any(self.home.glob("projects/*/*.jsonl"))

    def _settings(self) -> ConfigFile:
        return ConfigFile(self.home / "settings.json", JSON)

    def _state(self) -> ConfigFile:
        """The file that lists MCP servers. It lies beside the default home, but inside one that was moved."""
        is_moved = os.environ.get("CLAUDE_CONFIG_DIR") or self.home != Path.home() / ".claude"
        return ConfigFile((self.home if is_moved else Path.home()) / ".claude.json", JSON)
