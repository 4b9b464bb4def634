"""Every error that memsift raises on purpose. A message is written for the user and holds no memory text."""


class MemsiftError(Exception):
    """The base class of memsift's errors."""


class InvalidError(MemsiftError):
    """The request is well formed but breaks a rule."""


class TooLargeError(InvalidError):
    """The request exceeds a documented limit."""


class NotFoundError(MemsiftError):
    """Something does not exist. Takes its kind and name, or a complete message."""

    def __init__(self, what: str, name: object = ...) -> None:
        super().__init__(what if name is ... else f"{what} '{name}' not found")

    def is_for(self, what: str, name: object) -> bool:
        return str(self) == str(NotFoundError(what, name))


class AccessError(MemsiftError):
    """The key is missing or wrong, or does not allow the request."""


class ConflictError(MemsiftError):
    """The current state does not allow the action."""


class StoreError(MemsiftError):
    """The store cannot be opened, read or written."""


class ModelError(MemsiftError):
    """A model cannot be fetched, loaded or reached."""


STATUSES: dict[type[MemsiftError], tuple[int, ...]] = {
    TooLargeError: (413,),
    InvalidError: (400, 422),
    AccessError: (403, 401, 421),
    NotFoundError: (404,),
    ConflictError: (409,),
}
"""The HTTP statuses of each error class. The server sends the first, and 503 for any other error."""


def status_of(error: Exception) -> int:
    return next((statuses[0] for kind, statuses in STATUSES.items() if isinstance(error, kind)), 503)
