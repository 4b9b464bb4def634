"""An item to retain, and how it is split into passages."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from memsift.domain.bank import NOBODY
from memsift.domain.config import BankConfig
from memsift.domain.source import Passage, Role
from memsift.text.blocks import INJECTED, blocks
from memsift.text.normalize import digest
from memsift.text.sentences import paragraphs, pieces
from memsift.text.transcripts import Turn, normalise_lines, read_json, read_turns, role_named, write_turns

LONGEST_SIFTED = 200_000
"""In characters. Longer plain text counts as a file."""

LASTING_TAGS = frozenset({"permanent", "永久", "stage:decision", "stage:knowledge"})
PASSING_TAGS = frozenset({"ephemeral", "temporary", "临时", "臨時", "stage:process"})


@dataclass(frozen=True, kw_only=True)
class Item:
    content: str
    said_at: datetime | None
    context: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    entities: dict[str, str] = field(default_factory=dict)
    document_id: str | None = None
    append: bool = False
    strategy: str | None = None

    @property
    def owner(self) -> str:
        return self.metadata.get("user_id", NOBODY)

    @cached_property
    def conversation(self) -> list[Turn] | None:
        """The content parsed as a transcript, or None if it is not one."""
        return read_turns(self.content, appended=self.append)

    @cached_property
    def turns(self) -> list[Turn]:
        """The conversation's turns. Plain text is one turn, whose role some clients give in metadata or tags."""
        if self.conversation is not None:
            return self.conversation
        named = [self.metadata.get("role", ""), *(self.tags if "conversation" in self.tags else ())]
        roles: list[Role] = [role for role in map(role_named, named) if role]
        return [Turn(roles[0] if roles else "text", normalise_lines(self.content))]

    def edited(self, **values: Any) -> "Item":
        """The item with these values. If nothing changes it is the same object, and so is not parsed again."""
        edited = replace(self, **values)
        return self if edited == self else edited

    @property
    def warning(self) -> str | None:
        tags = {tag.casefold() for tag in self.tags}
        if (lasting := tags & LASTING_TAGS) and (passing := tags & PASSING_TAGS):
            return (
                f"the tags '{min(lasting)}' and '{min(passing)}' contradict each other; "
                "tags never set how long a memory lasts, but pinning it does"
            )
        return None


def is_bulk(length: int) -> bool:
    """Whether plain text is long enough to count as a file, which is stored as chunks and encoded later."""
    return length > LONGEST_SIFTED


def is_stored_as_is(config: BankConfig, role: Role, length: int) -> bool:
    return config.stores_as_is or (role == "text" and is_bulk(length))


def passages_of(item: Item, config: BankConfig, now: datetime) -> list[Passage]:
    """The item's passages, which have no place in a document yet."""
    config = config.for_strategy(item.strategy)
    return [
        Passage(
            bank=0,
            document=0,
            part=None,
            position=None,
            role=turn.role,
            speaker=turn.speaker,
            text=text,
            digest=passage_digest(turn.role, text),
            said_at=turn.said_at or item.said_at,
            utc_offset=config.offset_of(turn.said_at or item.said_at),
            recorded_at=now,
            as_is=is_stored_as_is(config, turn.role, len(item.content)),
        )
        for turn, text in _split(item, config)
    ]


def count_passages(item: Item, config: BankConfig) -> int:
    return sum(1 for _ in _split(item, config.for_strategy(item.strategy)))


def _split(item: Item, config: BankConfig) -> Iterator[tuple[Turn, str]]:
    for turn in (each for whole in item.turns for each in _apart_from_harness(whole, config.retain_chunk_size)):
        is_note = turn.role == "text" and not is_stored_as_is(config, turn.role, len(item.content))
        for text in (paragraphs if is_note else pieces)(turn.text, config.retain_chunk_size):
            yield turn, text


def _apart_from_harness(turn: Turn, size: int) -> Iterator[Turn]:
    """Split a long injected summary or skill out of a user's turn. Only its first words identify it as such."""
    is_long = turn.role == "user" and len(turn.text) > size
    at = 0
    for block in blocks(turn.text) if is_long else ():
        if block.kind in INJECTED and len(block.text) > size:
            yield replace(turn, text=turn.text[at : block.start].strip())
            yield replace(turn, role="system", text=block.text)
            at = block.start + len(block.text)
    yield replace(turn, text=turn.text[at:].strip()) if at else turn


def with_only(item: Item, passages: list[Passage]) -> Item:
    """The item with only these of its passages, in the form that it came in."""
    written = {turn.said_at for turn in item.turns}  # Any other time is the item's own.
    turns = [
        Turn(each.role, each.text, each.speaker, each.said_at if each.said_at in written else None) for each in passages
    ]
    return replace(item, content=write_turns(turns, as_json=read_json(item.content) is not None))


def passage_digest(role: str, text: str) -> str:
    return digest(f"{role}\n{text}")
