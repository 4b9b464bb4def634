"""What tells a store from another that has taken its place."""

from dataclasses import dataclass, field
from datetime import datetime

from memsift.domain.memory import new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """It goes with the store into every backup, and comes back with a restore."""

    key: int = 0
    id: str = field(default_factory=new_id)
    began_at: datetime
    confirmed: bool = False
    """A person has said that this is the store that is meant to be here, whatever was here before."""
