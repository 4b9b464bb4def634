"""Ways to hold a conversation: with the real Hermes, or with the provider's hooks, called in Hermes's order."""

import json
import subprocess
import types
from contextlib import contextmanager
from pathlib import Path

from memsift.agents.hermes import plugin

# One live session, as the terminal and the gateway hold it. It takes a message on each line.
_SESSION = """
import json, sys
from hermes_cli.config import load_config
from run_agent import AIAgent

lines, sys.stdout = sys.stdout, sys.stderr
url = load_config()["model"]["base_url"]
agent = AIAgent(base_url=url, api_key="none", model="mock", enabled_toolsets=["memory", "file"], quiet_mode=True)
history = []
for line in sys.stdin:
    history = agent.run_conversation(json.loads(line), conversation_history=history)["messages"]
    agent._memory_manager.flush_pending()
    print(file=lines, flush=True)
agent.shutdown_memory_provider(history)
"""


class RealHermes:
    def __init__(self, python, environment, model):
        self.python, self.environment, self.model = python, environment, model
        self._options = {"env": environment, "cwd": environment["HOME"], "encoding": "utf-8"}

    def run(self, *arguments):
        command = [Path(self.python).with_name("hermes"), *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300, **self._options)
        assert done.returncode == 0, done
        return done.stdout

    def say(self, message, *calls):
        """A session of one turn, in which the model makes these calls. Returns the model."""
        self.model.calls += calls
        assert "Noted." in self.run("-z", message, "-t", "memory")
        return self.model

    @contextmanager
    def session(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([self.python, "-c", _SESSION], **pipes, **self._options) as process:

            def say(message, *calls):
                self.model.calls += calls
                print(json.dumps(message), file=process.stdin, flush=True)
                assert process.stdout.readline(), "Hermes has stopped"
                return self.model

            yield say
        assert process.returncode == 0


class Agent:
    def __init__(self, profile, session, user_id):
        plugin.register(types.SimpleNamespace(register_memory_provider=lambda found: setattr(self, "hooks", found)))
        self.profile, self.session, self.warnings = profile, session, []
        context = {"hermes_home": str(profile), "user_id": user_id, "warning_callback": self.warnings.append}
        self.hooks.initialize(session_id=session, **context)

    @property
    def system_prompt(self):
        return self.hooks.system_prompt_block()

    def hear(self, message, author=None):
        """Begin a turn, and return the block that goes with the message."""
        self.hooks.on_turn_start(1, message, **{f"author_{name}": value for name, value in (author or {}).items()})
        return self.hooks.prefetch(message)

    def finish(self, message, *work, author=None):
        history = [{"role": "user", "content": message}, *work, {"role": "assistant", "content": "Noted."}]
        named = {"turn_author": author} if author else {}
        self.hooks.sync_turn(message, "Noted.", session_id=self.session, messages=history, **named)

    def say(self, message, *work, author=None):
        block = self.hear(message, author)
        self.finish(message, *work, author=author)
        return block

    def use(self, tool, **arguments):
        return json.loads(self.hooks.handle_tool_call(f"memsift_{tool}", arguments))

    def write(self, *entries, reported=None):
        """Save USER.md as the memory tool does, or as a background review does, which reports nothing."""
        (self.profile / "memories/USER.md").write_text("\n§\n".join(entries), "utf-8")
        if reported is not None:
            self.hooks.on_memory_write("add", "user", reported, metadata={})

    @property
    def spooled(self):
        return sorted((self.profile / "memsift/spool").glob("*.json"))

    def abandon(self):
        """End its retries, which would otherwise outlive the test and its server."""
        for path in self.spooled:
            path.unlink(missing_ok=True)
        self.hooks._spool.flush()
        self.hooks._spool.wait(10)

    def leave(self):
        self.hooks.on_session_end([])
        self.hooks.shutdown()
