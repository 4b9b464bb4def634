"""Hermes's hooks."""

import json
import logging
import os
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider

from ...common import prompts
from ...common.clock import now
from ...common.files import Json, sync_folder
from ...common.known_store import KnownStore
from ...common.project import find_project
from ...common.server import STARTUP_SECONDS, Server, ServerError
from ...common.session import NO_BRIEFING, forget_old_sessions
from ...common.settings import Settings, SettingsError, state_folder
from ...common.spool import Spool
from ...common.text import LONGEST_MESSAGE, ends_of
from .author import BOT_GREETING, Author, author_of
from .builtin import Mirror
from .chat import Chat
from .notes import Notes
from .tools import Tools, schemas
from .turns import exchange_content, exchanges, text_of, time_of, turn_content, turn_texts
from .undo import fingerprint, undone_messages

log = logging.getLogger(__name__)

HERMES_TIMEOUT = 7.5  # Hermes drops a block that takes 8 seconds.
EXIT_SECONDS = 3
_WORKER_SOURCES = ("cron", "kanban", "a2a")
_TERMINALS = ("cli", "tui", "acp")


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


def _has_user(context: Json) -> bool:
    """Whether a person writes the turns. A kanban worker or an agent's peer is a terminal session to its provider."""
    sources = (context.get("platform"), os.environ.get("HERMES_SESSION_SOURCE"))
    is_worker = any(source in _WORKER_SOURCES for source in sources) or os.environ.get("HERMES_KANBAN_TASK")
    return context.get("agent_context", "primary") == "primary" and not is_worker


def _project(platform: str, settings: Settings, profile: Path) -> str:
    """The repository that a terminal session was started in. A chat has none, wherever its gateway runs."""
    folder = Path(os.environ.get("TERMINAL_CWD") or ".").expanduser().absolute()
    is_in_terminal = platform in _TERMINALS and settings.home and not folder.is_relative_to(profile)
    return (is_in_terminal and find_project(folder, settings.home_folder)) or ""


class MemsiftProvider(MemoryProvider):
    name = "memsift"
    pre_compress_checkpoint_api_version = 2

    def is_available(self) -> bool:
        return True  # Hermes asks once, and a server that is down now may be up in a moment.

    def get_tool_schemas(self) -> list[Json]:
        return schemas()

    def initialize(self, session_id: str, **context: Any) -> None:
        self._profile = Path(context["hermes_home"])
        self._folder = state_folder(self._profile)
        self._user = self._author = Author(str(context.get("user_id") or ""))
        self._platform = str(context.get("platform") or "")
        self._has_user = _has_user(context)
        self._is_shared = context.get("chat_type") not in (None, "dm")
        self._warn = context.get("warning_callback") or log.warning
        try:
            self._settings = Settings.load(self._profile, with_environment=_has_launched(self._profile))
        except SettingsError as error:
            # With no server set, turns are still spooled, and are delivered once the file is put right.
            self._warn(f"memsift: {error}")
            self._settings = Settings()
        self._seconds = min(self._settings.recall_seconds, HERMES_TIMEOUT)
        self._server, self._spool, self._mirror = _shared(self._profile, json.dumps(vars(self._settings)))
        self._project = _project(self._platform, self._settings, self._profile)
        self._in_project = {"project": self._project} if self._project else {}
        self._known_store = KnownStore(self._folder, self._server)
        self._tools = Tools(
            self._server, self._spool, self._known_store, self._user.owner, self._item, self._in_project
        )
        self._begun: dict[str, tuple[str, Author]] = {}
        self._recalled = 0
        self._open(Chat.load(self._folder, session_id))
        self._update_mirror(self._user)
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

    def on_turn_start(self, turn_number: int, message: str, **turn: Any) -> None:
        self._author = author_of(self._user, turn.get("author_id"), turn.get("author_name"), turn.get("author_is_bot"))
        self._tools.owner, self._recalled = self._author.owner, 0
        self._is_shared |= self._author != self._user and not self._author.is_bot
        self._begun = dict([*self._begun.items(), (message, (now(), self._author))][-10:])
        self._follow_undo()  # A gateway's /undo does not notify providers.

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        session, deadline = self._session, time.monotonic() + self._seconds
        self._spool.wait(self._seconds / 4)  # The last turn may have been a correction.
        self._notes.check()
        # The system prompt, with its preferences and notes, is that of the session's own user.
        owner, is_user = self._author.owner, self._author == self._user
        preferences = self._preferences(deadline) if is_user and session.preferences is None else []
        session.turn_to(owner)
        message, previous = ends_of(query, LONGEST_MESSAGE), self._previous
        body = {"message": message, "previous": previous, "owner": owner, "known": session.known}
        body["project"] = self._project
        reply = self._server.ask(deadline, "POST", "~/agent/briefing", body)
        briefing = session.take_in(reply or NO_BRIEFING)
        loss = None if reply is None else self._untold_loss(deadline)
        notes = self._notes.take_lapsed(deadline - time.monotonic()) if is_user else []
        session.tell(note["instead"] for note in notes if note["instead"])
        session.notes_checked = self._notes.since
        session.save(self._folder)
        self._recalled = len(preferences) + len(briefing["memories"]) + 2 * len(briefing["conflicts"])
        return prompts.turn_block(briefing, notes, preferences, loss)

    def recall_status(self) -> Any:
        from agent.memory_provider import RecallStatus  # 0.19.0 has none, and never asks.

        return RecallStatus(self.name, self._recalled) if self._recalled else None

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        messages: list[Json] | None = None,
        turn_author: Json | None = None,
    ) -> None:
        self._previous = ends_of(user_content, LONGEST_MESSAGE)
        if not self._has_user:
            return
        # This runs in the background, so another author's turn may have begun.
        named, history = turn_author or {}, list(messages or ())
        author = author_of(self._user, named.get("id"), named.get("name"), named.get("is_bot"))
        began = next((at for said, (at, _) in reversed(self._begun.items()) if user_content in said), now())
        session_id = session_id or self._session.id
        self._append(turn_content(user_content, assistant_content, history, began, author), author, session_id)
        self._session.note_stored(turn_texts(user_content, assistant_content, history))
        notes, self._tools.remembered = self._tools.remembered, []
        self._session.note_turn(
            message=fingerprint(user_content), document=session_id, since=began, until=now(), notes=notes
        )
        self._session.save(self._folder)
        self._update_mirror(author)
        if len(self._spool.waiting()) >= self._settings.retain_every_n_turns:
            self._flush()
            self._notes.check()

    def handle_tool_call(self, tool_name: str, args: Json, **_: Any) -> str:
        return json.dumps(self._tools.run(tool_name, args), ensure_ascii=False)

    def on_memory_write(self, action: str, target: str, content: str, metadata: Json | None = None) -> None:
        if self._update_mirror(self._author, content):
            self._flush()

    def on_pre_compress(self, messages: list[Json], *, require_checkpoint: bool = False) -> str:
        if require_checkpoint:
            self._checkpoint(messages)
        self._flush()
        return ""

    def on_session_end(self, messages: list[Json]) -> None:
        self._flush()

    def on_session_switch(self, new_session_id: str, *, rewound: bool = False, **details: Any) -> None:
        session, reason = self._session, details.get("reason")
        if reason == "resume":
            self._open(Chat.load(self._folder, new_session_id))
        elif details.get("reset"):
            self._open(Chat(new_session_id))
        else:
            session.id = new_session_id
            if rewound:
                self._follow_undo(at_least_one=True)
            if rewound or reason == "compression":
                session.forget_blocks()
                self._open(session)
            session.save(self._folder)

    def shutdown(self) -> None:
        self._update_mirror(self._author)
        self._flush()
        self._spool.wait(EXIT_SECONDS)

    def _open(self, session: Chat) -> None:
        """Start using a session. Hermes freezes its two memory files into the prompt at the same moments."""
        self._session = session
        self._previous = ""
        self._told_loss: str | None = None
        self._notes = Notes(self._profile, self._server, self._spool, self._user.owner, session.notes_checked)

    def _checkpoint(self, messages: list[Json]) -> None:
        """Spool what no finished turn has covered. An error reaches Hermes, which then does not compress."""
        session, said = self._session, exchanges(messages)
        begun = {fingerprint(message): turn for message, turn in self._begun.items()}
        stored = set(session.stored)
        for exchange in said:
            texts = list(map(text_of, exchange))
            turn, is_last = begun.get(fingerprint(texts[0])), exchange is said[-1]
            # Hermes compresses before it names a new message's author, but it keeps that message.
            is_new = is_last and not turn and [each["role"] for each in exchange] == ["user"]
            if is_new or stored.issuperset(map(fingerprint, texts)):
                continue
            began, author = turn or (time_of(exchange[0]) or session.began, self._unnamed_author(texts[0]))
            if not self._has_user:
                author = Author(f"session:{session.id}", is_bot=True)
            # Earlier exchanges are kept apart, or they would be read as replies to the latest turn.
            self._append(
                exchange_content(exchange, began, author), author, session.id, "" if is_last else ":checkpoint"
            )
            session.note_stored(texts)
        sync_folder(self._folder / "spool")
        session.save(self._folder)

    def _unnamed_author(self, message: str) -> Author:
        """The author of a message whose turn this agent did not see begin. In a shared chat it may be anyone."""
        is_bot = message.startswith(BOT_GREETING)
        return Author(f"session:{self._session.id}", is_bot) if is_bot or self._is_shared else self._user

    def _append(self, content: str, author: Author, session_id: str, suffix: str = "") -> None:
        home = {"document_id": session_id + suffix, "update_mode": "append", "tags": [f"session:{session_id}"]}
        self._spool.retain(self._item(content, author) | home | self._in_project)

    def _update_mirror(self, author: Author, written: str = "") -> bool:
        return self._mirror.update(author, partial(self._item, author=author), written)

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
            session.stored = [each for each in session.stored if each not in undone.values()]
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

    def _item(self, content: str, author: Author | None = None) -> Json:
        about = {"user_id": (author or self._author).owner, "platform": self._platform}
        return {
            "content": content,
            "timestamp": now(),
            "metadata": {name: about[name] for name in about if about[name]},
        }

    def _preferences(self, deadline: float) -> list[Json]:
        """Fetch the standing preferences. If that fails for the system prompt, a later block includes them."""
        self._spool.wait(self._seconds / 4)
        reply = self._server.ask(deadline, "GET", "~/agent/preferences", owner=self._user.owner, project=self._project)
        if reply is None:
            return []
        self._session.turn_to(self._user.owner)
        return self._session.take_preferences(reply)
