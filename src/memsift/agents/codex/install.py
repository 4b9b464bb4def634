"""Installing memsift in Codex."""

from memsift.agents.codex.memory_files import default_home
from memsift.agents.config_files import JSON, TOML, ConfigFile
from memsift.agents.installer import NAME, Installer, has_hook, set_hooks

_MATCHERS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"))


class CodexInstaller(Installer):
    name = "codex"
    next_step = "Start Codex, type /hooks, and trust memsift's hooks. Codex skips them until you do."
    default_home = staticmethod(default_home)

    def add(self) -> list[ConfigFile]:
        hooks, config = self._hooks(), self._config()
        set_hooks(hooks, self.hook_command, _MATCHERS)
        config.section("mcp_servers", NAME).update(self.mcp_server)
        return [hooks, config]

    def remove(self) -> list[ConfigFile]:
        hooks, config = self._hooks(), self._config()
        set_hooks(hooks, self.hook_command, {})
        config.remove("mcp_servers", NAME)
        return [hooks, config]

    def is_installed(self) -> bool:
        return has_hook(self._hooks())

    def warnings(self) -> list[str]:
        config = self._config()
        off = [name for name in ("hooks", "codex_hooks") if config.get("features", name) is False]
        return [f"no hook runs while {config.path} has `{name} = false`" for name in off]

    def has_history(self) -> bool:
        return any(self.home.glob("sessions/**/rollout-*"))

    def _hooks(self) -> ConfigFile:
        return ConfigFile(self.home / "hooks.json", JSON)

    def _config(self) -> ConfigFile:
        return ConfigFile(self.home / "config.toml", TOML)
