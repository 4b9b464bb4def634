"""An item to retain, and how it is split into passages."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from memsift.domain.bank import NOBODY
from memsift.domain.config import BankConfig
from memsift.domain.source import Passage, Role
from memsift.text.blocks import INJECTED, blocks
from memsift.text.normalize import digest
from memsift.text.sentences import paragraphs, pieces
from memsift.text.transcripts import Turn, normalise_lines, read_json, read_turns, role_named, write_turns

LONGEST_SIFTED = 200_000

LASTING_TAGS = frozenset({"permanent", "永久", "stage:decision", "stage:knowledge"})
PASSING_TAGS = frozenset({"ephemeral", "temporary", "临时", "臨時", "stage:process"})


@dataclass(frozen=True, slots=True, kw_only=True)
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

    def turns(self) -> list[Turn]:
        """Parse the content into turns. Plain text is one turn, whose role some clients give in metadata or tags."""
        turns = read_turns(self.content, appended=self.append)
        named = [self.metadata.get("role", ""), *(self.tags if "conversation" in self.tags else ())]
        roles: list[Role] = [role for role in map(role_named, named) if role]
        return [Turn(roles[0] if roles else "text", normalise_lines(self.content))] if turns is None else turns

    @property
    def warning(self) -> str | None:
        tags = {tag.casefold() for tag in self.tags}
        if (lasting := tags & LASTING_TAGS) and (passing := tags & PASSING_TAGS):
            return (
                f"the tags '{min(lasting)}' and '{min(passing)}' contradict each other; "
                "tags never set how long a memory lasts, but pinning it does"
            )
        return None


@dataclass(frozen=True, slots=True)
class Cut:
    """A passage that has no place in a document yet."""

    passage: Passage
    has_own_time: bool


def is_bulk(length: int) -> bool:
    """Whether plain text is long enough to count as a file, which is stored as chunks and encoded later."""
    return length > LONGEST_SIFTED


def is_stored_as_is(config: BankConfig, role: Role, length: int) -> bool:
    return config.stores_as_is or (role == "text" and is_bulk(length))


def cut(item: Item, config: BankConfig, now: datetime) -> list[Cut]:
    config = config.for_strategy(item.strategy)
    cuts = []
    for turn in (each for whole in item.turns() for each in _apart_from_harness(whole, config.retain_chunk_size)):
        as_is = is_stored_as_is(config, turn.role, len(item.content))
        split = paragraphs if turn.role == "text" and not as_is else pieces
        said_at = turn.said_at or item.said_at
        for text in split(turn.text, config.retain_chunk_size):
            passage = Passage(
                bank=0,
                document=0,
                part=None,
                position=None,
                role=turn.role,
                speaker=turn.speaker,
                text=text,
                digest=passage_digest(turn.role, text),
                said_at=said_at,
                utc_offset=config.offset_of(said_at),
                recorded_at=now,
                as_is=as_is,
            )
            cuts.append(Cut(passage, turn.said_at is not None))
    return cuts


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


def rewritten(item: Item, cuts: list[Cut]) -> Item:
    """The item with only these of its passages, in the form that it came in."""
    passages = [(piece.passage, piece.has_own_time) for piece in cuts]
    turns = [Turn(each.role, each.text, each.speaker, each.said_at if timed else None) for each, timed in passages]
    return replace(item, content=write_turns(turns, as_json=read_json(item.content) is not None))


def passage_digest(role: str, text: str) -> str:
    return digest(f"{role}\n{text}")
