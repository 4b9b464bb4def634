"""The identity of a store, used to detect that the store was replaced."""

from dataclasses import dataclass, field
from datetime import datetime

from memsift.domain.memory import new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """A store's id. Every backup carries it, and a restore brings it back."""

    key: int = 0
    id: str = field(default_factory=new_id)
    began_at: datetime
    confirmed: bool = False
    """A person has confirmed that this is the right store, even if another was here before."""
