"""The program that an agent runs at each event: `python -m memsift.agents.hook AGENT AGENT_HOME`.

It reads Claude Code's hook payload, which Codex shares and the OpenClaw plugin imitates. It always exits with 0, since
another status would block the prompt or show an error. It imports little, because every prompt waits for it.
"""

import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from memsift.agents.common import prompts
from memsift.agents.common.files import Json
from memsift.agents.common.known_store import KnownStore
from memsift.agents.common.open_turn import OpenTurn, end_abandoned_turns
from memsift.agents.common.project import find_project
from memsift.agents.common.server import Server
from memsift.agents.common.session import NO_BRIEFING, Session, forget_old_sessions
from memsift.agents.common.settings import Settings, state_folder
from memsift.agents.common.spool import Spool
from memsift.agents.common.text import LONGEST_MESSAGE, ends_of, failure_text

CHECK = "MemsiftCheck"
"""The event that an installer sends, to see that the hook loads."""
START_SECONDS, STOP_SECONDS = 10, 2
LONGEST_ERROR = 2000


class Hook:
    """One event of one session. Each method returns the text to give to the model."""

    def __init__(self, agent: str, agent_home: Path, event: Json) -> None:
        self._agent, self._event, self._folder = agent, event, state_folder(agent_home)
        self._settings = Settings.load(agent_home)
        self._server = Server(self._settings, self._folder, agent)
        self._spool = Spool(self._folder / "spool", self._server)
        self._owner = event.get("user_id") or ""
        # In a shared chat, each person is given memories of their own.
        self._session = Session.load(self._folder, event["session_id"] + self._owner)
        self._turn = OpenTurn(self._folder, event["session_id"])
        self._document_id = f"{agent}:{event['session_id']}"
        folder = Path(event.get("cwd") or agent_home)
        # OpenClaw makes its own workspace a repository, but that is no project.
        is_workspace = agent == "openclaw" and folder.is_relative_to(agent_home)
        has_project = event.get("cwd") and not is_workspace
        self._project = find_project(folder, self._settings.home_folder) if has_project else None

    def on_session_start(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        forget_old_sessions(self._folder)
        end_abandoned_turns(self._folder, self._spool)
        self._session.preferences, source = None, self._event.get("source")
        if source != "compact":  # That may happen in the middle of a turn.
            self._turn.end(self._spool)
        given = dict(self._session.known) if source == "resume" else {}  # A resumed session still has them.
        if source != "resume":
            self._session.forget_blocks()
        self._deliver(START_SECONDS / 2)
        preferences = [each for each in self._preferences(deadline) if given.get(each["id"]) != each["version"]]
        is_up = self._session.preferences is not None
        loss = KnownStore(self._folder, self._server).loss(deadline - time.monotonic()) if is_up else None
        self._session.save(self._folder)
        return prompts.session_block(preferences, loss)

    def on_prompt(self) -> str:
        typed: str = import_module(f"memsift.agents.{self._agent.replace('-', '_')}.prompts").typed(
            self._event["prompt"]
        )
        if not typed or self._event.get("agent_id"):  # A subagent's prompt is its parent's words.
            return ""
        deadline = time.monotonic() + self._settings.recall_seconds
        self._retain("user", typed)
        self._deliver(self._settings.recall_seconds / 4)  # Earlier turns may have waited out an outage.
        preferences = self._preferences(deadline) if self._session.preferences is None else []
        briefing = self._briefing(deadline, message=ends_of(typed, LONGEST_MESSAGE), document_id=self._document_id)
        return prompts.turn_block(briefing, [], preferences)

    def on_tool_failure(self) -> str:
        """Recall what fixed this error before."""
        if self._event.get("is_interrupt"):
            return ""
        command, error = self._event["tool_input"].get("command", ""), self._event["error"]
        if subagent := self._event.get("agent_id"):  # It has seen nothing that its parent was given.
            self._session = Session.load(self._folder, f"{self._session.id}-{subagent}")
        else:
            self._retain("tool", failure_text(command, error))
        message = f"{ends_of(command, LONGEST_ERROR)}\n```\n{ends_of(error, LONGEST_ERROR)}\n```"
        briefing = self._briefing(time.monotonic() + self._settings.recall_seconds, message=message)
        return prompts.turn_block(briefing, [], [])

    def on_answers(self) -> str:
        """Store what the user answered to the AskUserQuestion tool, since no prompt carries it."""
        for question, answer in self._event["tool_response"]["answers"].items():
            self._retain("assistant", question)
            self._retain("user", answer)
        return ""

    def on_stop(self) -> str:
        if reply := self._event.get("last_assistant_message"):
            self._retain("assistant", reply)
        self._turn.end(self._spool)
        self._deliver(STOP_SECONDS)
        return ""

    def on_session_end(self) -> str:
        self._turn.end(self._spool)  # An interrupted turn has had no Stop.
        self._deliver(STOP_SECONDS / 2)
        return ""

    def _retain(self, role: str, text: str) -> None:
        item = {
            "document_id": self._document_id,
            "update_mode": "append",
            "tags": [f"session:{self._event['session_id']}"],
            "metadata": {"platform": self._agent} | ({"user_id": self._owner} if self._owner else {}),
            "project": self._project,
        }
        self._turn.add(role, text, item)

    def _deliver(self, seconds: float) -> None:
        if self._spool.waiting():
            self._spool.flush()
            self._spool.wait(seconds)

    def _preferences(self, deadline: float) -> list[Json]:
        path = "~/agent/preferences"
        reply = self._server.ask(deadline, "GET", path, owner=self._owner, project=self._project or "")
        return [] if reply is None else self._session.take_preferences(reply)

    def _briefing(self, deadline: float, **request: Any) -> Json:
        request |= {"owner": self._owner, "project": self._project or "", "known": self._session.known}
        briefing = self._session.take_in(self._server.ask(deadline, "POST", "~/agent/briefing", request) or NO_BRIEFING)
        self._session.save(self._folder)
        return briefing


HANDLERS = {
    "SessionStart": Hook.on_session_start,
    "UserPromptSubmit": Hook.on_prompt,
    "PostToolUseFailure": Hook.on_tool_failure,
    "PostToolUse": Hook.on_answers,
    "Stop": Hook.on_stop,
    "SessionEnd": Hook.on_session_end,
}


def answer(agent: str, agent_home: Path, event: Json) -> str:
    if event["hook_event_name"] == CHECK:
        Settings.load(agent_home)
        return CHECK
    if "session_id" not in event:  # Cursor runs Claude Code's hooks too, with payloads of its own.
        return ""
    return HANDLERS[event["hook_event_name"]](Hook(agent, agent_home, event))


def main(agent: str, agent_home: str) -> None:
    try:
        event = json.loads(sys.stdin.buffer.read())
        if text := answer(agent, Path(agent_home), event):
            output = {"hookEventName": event["hook_event_name"], "additionalContext": text}
            print(json.dumps({"hookSpecificOutput": output}))
    except Exception as error:  # noqa: BLE001
        print(f"memsift: {type(error).__name__}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # Python's own shutdown would add a tenth to the wait.
