"""One bank, from Python."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from memsift.client.records import (
    Answer,
    Audit,
    Changed,
    Cleaning,
    Corrected,
    Erasure,
    Memory,
    Passage,
    Provenance,
    Retained,
    Verification,
)
from memsift.client.requests import EVERY_EXAMPLE, Client, only
from memsift.domain.errors import InvalidError, NotFoundError
from memsift.domain.json import Json

Message = Mapping[str, Any]
"""With a `role` and a `content`, as chat APIs have them."""


class Bank:
    """Wherever they are given, `owner` keeps to one person's memories, and `tags` to those that have them all."""

    def __init__(self, client: Client, keeps_open: object = None) -> None:
        self.name, self._api, self._memsift = client.bank, client, keeps_open

    def retain(
        self,
        content: str | Iterable[Message],
        *,
        document_id: str | None = None,
        replace: bool = False,
        owner: str | None = None,
        tags: Sequence[str] = (),
        context: str | None = None,
        timestamp: datetime | None = None,
        wait: bool = True,
    ) -> Retained:
        """Store a note, which is kept, or messages, of which only what lasts is.

        Give a conversation's turns one `document_id`, so that each is read with those before it. They are added to
        that document, unless they are to `replace` it.
        """
        reply = self._api.retain(
            content if isinstance(content, str) else _transcript(content),
            document_id=document_id,
            append=not replace,
            owner=owner,
            tags=_several(tags),
            context=context,
            timestamp=_time(timestamp),
            wait=wait,
        )
        return Retained.model_validate(reply)

    def recall(
        self,
        query: str,
        *,
        previous: str = "",
        owner: str | None = None,
        tags: Sequence[str] = (),
        as_of: datetime | None = None,
        budget: Literal["low", "mid", "high"] = "mid",
        max_tokens: int = 4096,
    ) -> list[Memory]:
        """The memories that help with a message, best first, or none. `previous` is the user's message before it."""
        times = {"as_of" if as_of else "query_timestamp": _time(as_of)}
        asked = {"query": query, "previous": previous, "budget": budget, "max_tokens": max_tokens, **times}
        return list(map(Memory.model_validate, self._results(self._api.recall, asked, tags, owner)))

    def search(
        self, query: str, *, limit: int = 10, owner: str | None = None, tags: Sequence[str] = ()
    ) -> list[Passage]:
        """Find what was retained, by its words or its meaning, even if it never became a memory."""
        asked = {"query": query, "limit": limit, "around": 0}
        return list(map(Passage.model_validate, self._results(self._api.search, asked, tags, owner)))

    def ask(self, question: str, *, owner: str | None = None, tags: Sequence[str] = ()) -> Answer:
        """Answer from the records, or say that there is none. With no LLM, the records are the answer."""
        reply = self._api.ask(question, **only(_several(tags), owner))
        return Answer.model_validate(reply | reply["based_on"])

    def why(self, memory_id: str) -> Provenance:
        """Where a memory came from, what it replaced, and how it has changed."""
        return Provenance.model_validate(self._api.why(memory_id))

    def correct(self, memory_id: str, text: str, *, reason: str | None = None, mend: bool = False) -> Corrected:
        """Supersede a memory with what holds now. `mend` also corrects the others that carry the old value."""
        return Corrected.model_validate(self._api.correct(memory_id, text, reason=reason, mend=mend))

    def invalidate(self, memory_id: str, *, reason: str | None = None) -> Changed:
        """Take a wrong memory out of recall, and keep it from coming back."""
        return Changed.model_validate(self._api.invalidate(memory_id, reason))

    def undo(self, action_id: str | None = None) -> None:
        """Take back an action; by default the last correction. An erasure cannot be undone."""
        self._api.undo(action_id)

    def erase(
        self,
        text: str | None = None,
        *,
        memory_id: str | None = None,
        document_id: str | None = None,
        preview: bool = False,
        confirm: bool = False,
    ) -> Erasure:
        """Remove words, a memory or a document for good. A large erasure is refused unless you `confirm` it."""
        target = {"text": text, "memory_id": memory_id, "document_id": document_id}
        return Erasure.model_validate(self._api.erase(**target, preview=preview, confirm=confirm))

    def verify(
        self,
        action_id: str | None = None,
        *,
        queries: Sequence[str] = (),
        gone: Sequence[str] = (),
        present: Sequence[str] = (),
    ) -> Verification:
        """Prove that an action worked; by default the last correction or erasure.

        Nothing may hold the words that are `gone`, and the `queries` must recall those that are `present`.
        """
        expected = {"queries": _several(queries), "gone": _several(gone), "present": _several(present)}
        return Verification.model_validate(self._api.verify(action_id, **expected))

    def audit(self) -> Audit:
        """What is wrong with the bank. No memory changes."""
        return Audit.model_validate(self._api.audit())

    def clean(self, plan: Cleaning | None = None, *, apply: bool = False, spare: Sequence[str] = ()) -> Cleaning:
        """Plan a cleaning. With `apply`, carry out that `plan`, or a new one, but for the memories to `spare`."""
        plan = plan or Cleaning.model_validate(self._api.clean(examples=EVERY_EXAMPLE))
        if not apply:
            return plan
        done = self._api.clean(confirm=plan.confirm, spared=_several(spare), examples=EVERY_EXAMPLE)
        return Cleaning.model_validate(done)

    def _results(self, find: Callable[..., Json], asked: Json, tags: Sequence[str], owner: str | None) -> list[Json]:
        """An agent recalls before its first retain has made the bank."""
        try:
            return list(find(**asked, **only(_several(tags), owner))["results"])
        except NotFoundError as error:
            if error.is_for("Bank", self.name):
                return []
            raise


def _transcript(messages: Iterable[Message]) -> str:
    turns = [messages] if isinstance(messages, Mapping) else list(messages)
    if not turns or not all(isinstance(turn, Mapping) and "role" in turn for turn in turns):
        raise InvalidError("content: expected text, or a list of messages that each have a role")
    return json.dumps([dict(turn) for turn in turns], ensure_ascii=False, default=str)


def _several(words: Sequence[str]) -> list[str]:
    """A string is a sequence too, and is never meant letter by letter."""
    return [words] if isinstance(words, str) else list(words)


def _time(moment: datetime | None) -> str:
    """By default now. It is sent with the local offset, unless it has one, since "yesterday" depends on that."""
    return (moment if moment and moment.tzinfo else (moment or datetime.now(UTC)).astimezone()).isoformat()
