"""Hermes's hooks."""

import json
import logging
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider

from ...common import prompts
from ...common.clock import now
from ...common.known_store import KnownStore
from ...common.server import STARTUP_SECONDS, Server, ServerError
from ...common.session import Session, forget_old_sessions
from ...common.settings import Settings, SettingsError, state_folder
from ...common.spool import Spool
from .builtin import Mirror
from .notes import Notes
from .tools import Tools, schemas
from .turns import turn_content
from .undo import fingerprint, undone_messages

log = logging.getLogger(__name__)

Json = dict[str, Any]

HERMES_TIMEOUT = 7.5  # Hermes drops a block that takes 8 seconds.
EXIT_SECONDS = 3
LONGEST_MESSAGE = 20_000
_NO_BRIEFING: Json = {"memories": [], "conflicts": [], "lapsed": []}


@cache
def _shared(profile: Path, settings: str) -> tuple[Server, Spool, Mirror]:
    """The server, spool and mirror that a profile's agents share, since a gateway runs many in one process."""
    server = Server(Settings(**json.loads(settings)), state_folder(profile))
    spool = Spool(state_folder(profile) / "spool", server)
    forget_old_sessions(state_folder(profile))
    return server, spool, Mirror(profile, spool)


def _has_launched(profile: Path) -> bool:
    """Whether this profile launched the process. A gateway may serve several, with the launcher's environment."""
    launching = os.environ.get("HERMES_HOME", "").strip()
    return Path(launching).resolve() == profile.resolve() if launching else profile.parent.name != "profiles"


def _ends(message: str) -> str:
    """Shorten a long message to its start and end, since the request may come before or after a paste."""
    half = LONGEST_MESSAGE // 2
    return message if len(message) <= LONGEST_MESSAGE else f"{message[:half]}\n{message[-half:]}"


class MemsiftProvider(MemoryProvider):
    name = "memsift"

    def is_available(self) -> bool:
        return True  # Hermes asks once, and a server that is down now may be up in a moment.

    def get_tool_schemas(self) -> list[Json]:
        return schemas()

    def initialize(self, session_id: str, **context: Any) -> None:
        self._profile = Path(context["hermes_home"])
        self._folder = state_folder(self._profile)
        self._owner = str(context.get("user_id") or "")
        self._metadata = {name: str(context[name]) for name in ("user_id", "platform") if context.get(name)}
        # Hermes asks that the turns of scheduled jobs and subagents be left out: no user said them.
        self._has_user = context.get("agent_context", "primary") == "primary" and context.get("platform") != "cron"
        self._warn = context.get("warning_callback") or log.warning
        try:
            self._settings = Settings.load(self._profile, with_environment=_has_launched(self._profile))
        except SettingsError as error:
            # With no server set, turns are still spooled, and are delivered once the file is put right.
            self._warn(f"memsift: {error}")
            self._settings = Settings()
        self._seconds = min(self._settings.recall_seconds, HERMES_TIMEOUT)
        self._server, self._spool, self._mirror = _shared(self._profile, json.dumps(vars(self._settings)))
        self._known_store = KnownStore(self._folder, self._server)
        self._tools = Tools(self._server, self._spool, self._known_store, self._owner, self._item)
        self._began: dict[str, str] = {}
        self._open(Session.load(self._folder, session_id))
        self._mirror.update(self._owner, self._item)
        self._flush()

    def system_prompt_block(self) -> str:
        with suppress(ServerError):
            self._server.reach(self._seconds)
        if self._server.is_starting:
            with suppress(ServerError):
                self._server.reach(STARTUP_SECONDS)
        self._session.preferences = None
        preferences = self._preferences(time.monotonic() + self._seconds) if self._server.url else []
        self._session.save(self._folder)
        return prompts.system_block(preferences)

    def on_turn_start(self, turn_number: int, message: str, **_: Any) -> None:
        self._follow_undo()  # A gateway's /undo does not notify providers.
        self._began = dict([*self._began.items(), (message, now())][-10:])

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        session, deadline = self._session, time.monotonic() + self._seconds
        self._spool.wait(self._seconds / 4)  # The last turn may have been a correction.
        self._notes.check()
        preferences = self._preferences(deadline) if session.preferences is None else []
        message, previous = _ends(query), self._previous
        body = {"message": message, "previous": previous, "owner": self._owner, "known": session.known}
        reply = self._ask(deadline, "POST", "~/agent/briefing", body)
        briefing = session.take_in(reply or _NO_BRIEFING)
        loss = None if reply is None else self._untold_loss(deadline)
        notes = self._notes.take_lapsed(deadline - time.monotonic())
        session.tell(note["instead"] for note in notes if note["instead"])
        session.notes_checked = self._notes.since
        session.save(self._folder)
        return prompts.turn_block(briefing, notes, preferences, loss)

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", messages: list[Json] | None = None
    ) -> None:
        self._previous = _ends(user_content)
        if not self._has_user:
            return
        began = next((at for said, at in reversed(self._began.items()) if user_content in said), now())
        content = turn_content(user_content, assistant_content, list(messages or ()), began)
        session_id = session_id or self._session.id
        home = {"document_id": session_id, "update_mode": "append", "tags": [f"session:{session_id}"]}
        self._spool.retain(self._item(content) | home)
        notes, self._tools.remembered = self._tools.remembered, []
        self._session.note_turn(
            message=fingerprint(user_content), document=session_id, since=began, until=now(), notes=notes
        )
        self._session.save(self._folder)
        self._mirror.update(self._owner, self._item)
        if len(self._spool.waiting()) >= self._settings.retain_every_n_turns:
            self._flush()
            self._notes.check()

    def handle_tool_call(self, tool_name: str, args: Json, **_: Any) -> str:
        return json.dumps(self._tools.run(tool_name, args), ensure_ascii=False)

    def on_memory_write(self, action: str, target: str, content: str, metadata: Json | None = None) -> None:
        if self._mirror.update(self._owner, self._item, content):
            self._flush()

    def on_pre_compress(self, messages: list[Json]) -> str:
        self._flush()
        return ""

    def on_session_end(self, messages: list[Json]) -> None:
        self._flush()

    def on_session_switch(self, new_session_id: str, *, rewound: bool = False, **details: Any) -> None:
        session, reason = self._session, details.get("reason")
        if reason == "resume":
            self._open(Session.load(self._folder, new_session_id))
        elif details.get("reset"):
            self._open(Session(new_session_id))
        else:
            session.id = new_session_id
            if rewound:
                self._follow_undo(at_least_one=True)
            if rewound or reason == "compression":
                session.forget_blocks()
                self._open(session)
            session.save(self._folder)

    def shutdown(self) -> None:
        self._mirror.update(self._owner, self._item)
        self._flush()
        self._spool.wait(EXIT_SECONDS)

    def _open(self, session: Session) -> None:
        """Start using a session. Hermes freezes its two memory files into the prompt at the same moments."""
        self._session = session
        self._previous = ""
        self._told_loss: str | None = None
        self._notes = Notes(self._profile, self._server, self._spool, self._owner, session.notes_checked)

    def _follow_undo(self, *, at_least_one: bool = False) -> None:
        session = self._session
        undone = undone_messages(self._profile, session.id, session.undone_row) if session.turns else {}
        if undone is None:
            undone = {0: session.turns[-1]["message"]} if at_least_one else {}
        for turn in session.take_undone(undone):
            self._spool.rewind(turn["document"], turn["since"], turn["until"])
            for document_id in turn["notes"]:
                self._spool.delete(document_id)
        if undone:
            session.save(self._folder)
            self._flush()

    def _untold_loss(self, deadline: float) -> str | None:
        """A lost-store warning, once a session. Only the terminal shows warnings, so the model must relay it."""
        loss = self._known_store.loss(deadline - time.monotonic())
        if loss in (None, self._told_loss):
            return None
        self._told_loss = loss
        self._warn(f"memsift: {loss}")
        return loss

    def _flush(self) -> None:
        if self._spool.waiting():
            self._spool.flush()

    def _item(self, content: str) -> Json:
        return {"content": content, "timestamp": now(), "metadata": self._metadata}

    def _preferences(self, deadline: float) -> list[Json]:
        """Fetch the standing preferences. If that fails for the system prompt, a later block includes them."""
        self._spool.wait(self._seconds / 4)
        reply = self._ask(deadline, "GET", "~/agent/preferences", owner=self._owner)
        if reply is None:
            return []
        records: list[Json] = reply.get("memories", [])
        self._session.preferences = [record["id"] for record in records]
        self._session.tell(records)
        return records

    def _ask(self, deadline: float, method: str, path: str, body: Json | None = None, **parameters: str) -> Json | None:
        """Call the server. None if it failed or timed out, and empty if the bank does not exist yet."""
        try:
            reply: Json = self._server.call(method, path, body, seconds=deadline - time.monotonic(), **parameters)
        except ServerError as error:
            if error.status == 404:
                return {}
            log.warning("This turn goes without memsift: %s", error)
            return None
        return reply
