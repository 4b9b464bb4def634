"""Who wrote a turn, and so whose memories it reads and makes."""

from dataclasses import dataclass
from typing import Any

BOT_GREETING = "Message from 🤖 "
"""How Hermes begins a message from another agent."""


@dataclass(frozen=True)
class Author:
    owner: str
    is_bot: bool = False


def author_of(user: Author, author_id: Any, name: Any, is_bot: Any) -> Author:
    """The author that Hermes names for a turn. If it names nobody, as 0.19.0 never does, it is the session's user."""
    if is_bot:
        return Author(f"bot:{str(author_id or name or '').removeprefix('bot:')}", is_bot=True)
    if author_id:
        return Author(str(author_id))
    return Author(f"name:{name}") if name else user  # Anyone can choose a name that is another's id.
