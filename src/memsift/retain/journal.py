"""The journal, through which every change to a memory goes. It records the change and updates derived data."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from pydantic import TypeAdapter

from memsift.domain.bank import Bank
from memsift.domain.history import Action, Actor, Change, Question, ReviewItem
from memsift.domain.memory import Memory
from memsift.models.registry import Vector
from memsift.retain.episodes import summarise
from memsift.retain.expiry import expiry
from memsift.store.store import Transaction
from memsift.webhooks import events

AS_JSON = TypeAdapter(Memory)
_SOURCE_FIELDS = frozenset({"passage", "document_id", "position", "episode", "owner", "speaker", "metadata"})
"""Fields that are derived from the evidence, so history omits them and undo leaves them alone."""
_SOURCE_WORDS = frozenset({"text", "context", "entities"})
_REVISING = ("retain", "append", "reprocess")
"""Actions that change a document, whose next version may bring a wrong claim back in other words."""


class Journal:
    """Applies and records one action's changes. On leaving its context, affected observations are rebuilt."""

    def __init__(self, tx: Transaction, bank: Bank, action: Action, now: datetime) -> None:
        self.tx, self.bank, self.action, self.now = tx, bank, action, now
        self.episodes: set[int] = set()
        self.without_vector: set[int] = set()
        self.added = self.removed = 0
        self.gone: dict[str, Memory] = {}
        """The memories that this journal deleted permanently, by id, in their last state."""
        self._observations: Counter[str] = Counter()

    @classmethod
    def begin(cls, tx: Transaction, bank: Bank, name: str, actor: Actor, now: datetime, **about: Any) -> Self:
        action = Action(bank=bank.key, name=name, actor=actor.name, transport=actor.transport, at=now, **about)
        return cls(tx, bank, tx.actions.add(action), now)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if kind is None:
            self.consolidate()
            if self.added or self.removed:
                self.tx.actions.count_up(self.action.key, self.added, self.removed)
            events.consolidated(self.tx, self.action, self._observations, self.now)

    def consolidate(self) -> None:
        while self.episodes:
            self._consolidate(self.episodes.pop())

    def drop_episode(self, key: int) -> None:
        if observation := self.tx.memories.observation_of(key):
            self.remove(observation.key)
        self.tx.episodes.delete([key])

    def expiry(self, memory: Memory, since: datetime) -> datetime | None:
        return expiry(memory, since, self.bank.config)

    def add(self, memory: Memory, vector: Vector | None) -> Memory:
        memory = self.tx.memories.add(memory, vector=vector)
        self.gone.pop(memory.id, None)  # An observation is made again under its old id.
        if vector is None and memory.kind:
            self.without_vector.add(memory.key)
        self.added += memory.type != "observation"
        self._observations["created"] += memory.type == "observation"
        self.tx.changes.add(Change(bank=memory.bank, action=self.action.key, memory=memory.key, before=None, after={}))
        return memory

    def change(self, memory: Memory, why: str | None, **values: Any) -> Memory:
        return self._write(memory, why, values, _SOURCE_FIELDS)

    def follow_source(self, memory: Memory, why: str, **values: Any) -> Memory:
        """Change a memory without recording its old text, since the source of that text may have been deleted."""
        return self._write(memory, why, values, _SOURCE_FIELDS | _SOURCE_WORDS)

    def _write(self, memory: Memory, why: str | None, values: dict[str, Any], unrecorded: frozenset[str]) -> Memory:
        names = {name for name, value in values.items() if getattr(memory, name) != value}
        if not names:
            return memory
        changed = replace(memory, **values, updated_at=self.now)
        self.tx.memories.save(memory, changed)
        self._observations["updated"] += memory.type == "observation"
        if "text" in names:
            self.without_vector.add(memory.key)
        if recorded := names - unrecorded:
            before, after = (AS_JSON.dump_python(each, mode="json", include=recorded) for each in (memory, changed))
            action, key = self.action.key, memory.key
            self.tx.changes.add(
                Change(bank=memory.bank, action=action, memory=key, reason=why, before=before, after=after)
            )
        self._note_episodes(memory)
        is_moved = not self.bank.same_scope(memory, changed) if names & {"tags", "owner"} else False
        if is_moved or names & {"text", "state", "topic", "stage"}:
            self._retire_what_is_above(memory, for_good="text" in names & unrecorded)
        elif not set(memory.tags) <= set(changed.tags):  # A mental model may have selected it by the removed tag.
            self.tx.mental_models.withdraw_built_on(memory.key, self.now)
        return changed

    def revert(self, memory: Memory, change: Change, why: str) -> Memory:
        earlier = AS_JSON.validate_python(AS_JSON.dump_python(memory, mode="json") | (change.before or {}))
        return self.change(memory, why, **{name: getattr(earlier, name) for name in change.before or {}})

    def supersede(self, memory: Memory, successor: Memory, at: datetime, reason: str = "replaced") -> Memory:
        until = max(at, memory.true_from)
        values = {"superseded_by": successor.id, "true_until": until, "retired_at": memory.retired_at or self.now}
        self.tx.reviews.close(memory.key, self.now)
        return self.change(memory, reason, state="superseded", reason=reason, **values)

    def invalidate(self, memory: Memory, reason: str | None) -> Memory:
        return self.change(memory, reason, state="invalidated", reason=reason, retired_at=self.now)

    def reinstate(self, memory: Memory, why: str | None, **values: Any) -> Memory:
        cleared = dict.fromkeys(("reason", "superseded_by", "true_until", "retired_at"))
        return self.change(memory, why, state="valid", **cleared, **values)

    def remove(self, key: int, *, was_true: bool = False) -> None:
        """Delete a memory permanently. The memories that it replaced pass to its successor, or else become valid again.

        With `was_true`, the memory has only aged, so nothing is reinstated.
        """
        memory = self.tx.memories.get(key)
        if memory is None:
            return
        self._note_episodes(memory)
        for earlier in self.tx.memories.replaced_by(memory):
            if was_true or earlier.state != "superseded" or memory.superseded_by not in (None, earlier.id):
                self.change(earlier, "its successor is gone", superseded_by=memory.superseded_by)
            elif any(ruling.verdict == "corrected" for ruling in self.tx.rulings.on([earlier.key])):
                self.change(earlier, "its correction is gone", state="invalidated", superseded_by=None)
            else:
                self.reinstate(earlier, "what replaced it is gone")
        above = self.tx.observations.built_on([key]).get(key, [])
        for each in (key, *above):
            self.tx.mental_models.forget_built_on(each)
        if self.action.name not in _REVISING:
            self.tx.rulings.forget_words([key])
        # An observation's history quotes its facts, so it cannot outlive one of them.
        self.gone |= {each.id: each for each in (memory, *self.tx.memories.by_key(above).values())}
        gone = self.tx.memories.remove(memory.bank, [key, *above])
        self._observations["deleted"] += gone - (memory.type != "observation")
        self.removed += memory.type != "observation"

    def ask(
        self, question: Question, memory: Memory, other: Memory | None = None, confidence: float | None = None
    ) -> None:
        """Queue a review item, unless the same question was asked before."""
        pair = (memory.key, other.key if other else None)
        asked = (item for item in self.tx.reviews.about(memory.key) if item.question == question)
        if all({item.memory, item.other} != set(pair) for item in asked):
            item = ReviewItem(bank=memory.bank, question=question, memory=pair[0], other=pair[1], created_at=self.now)
            self.tx.reviews.add(replace(item, confidence=confidence))
            events.review_created(self.tx, item, self.action)

    def _note_episodes(self, memory: Memory) -> None:
        if memory.episode and memory.type != "observation":
            self.episodes.update(link.episode for link in self.tx.evidence.of_memories([memory.key]) if link.episode)

    def _retire_what_is_above(self, fact: Memory, *, for_good: bool) -> None:
        """Retire the mental models and LLM observations that were built on a fact.

        Only an LLM can remake an observation with no episode, so unless `for_good` it is invalidated, which undo can
        reverse.
        """
        if for_good:
            self.tx.mental_models.forget_built_on(fact.key)
        else:
            self.tx.mental_models.withdraw_built_on(fact.key, self.now)
        above = self.tx.observations.built_on([fact.key]).get(fact.key, [])
        for observation in self.tx.memories.by_key(above).values() if above else ():
            if observation.episode is None and for_good:
                self.remove(observation.key)
            elif observation.episode is None and observation.state == "valid":
                self.invalidate(observation, "a fact under it changed")
                for key in self.tx.observations.sources([observation.key])[observation.key]:
                    self.tx.jobs.defer(fact.bank, "observe", key, self.now)

    def _consolidate(self, episode: int) -> None:
        observation = self.tx.memories.observation_of(episode)
        if (
            observation is None
            and not self.bank.config.enable_auto_consolidation
            and self.action.name != "consolidation"
        ):
            return
        summary = summarise(self.tx, self.bank, episode, self.now)
        if summary is None:
            if observation:
                self.remove(observation.key)
            return
        if observation is None:
            observation = self.add(summary.memory, None)
        elif self.tx.observations.sources([observation.key]).get(observation.key) != summary.sources:
            # Its history would still quote a fact that is no longer a source.
            self.remove(observation.key)
            observation = self.add(replace(summary.memory, id=observation.id), None)
        else:
            derived = ("text", "tags", "entities", "topic", "said_at", "expires_at", "passage", "position", "owner")
            self.change(observation, "a fact under it changed", **{n: getattr(summary.memory, n) for n in derived})
        self.tx.observations.set_sources(self.bank.key, observation.key, summary.sources)
