"""Every error that memsift raises on purpose. A message is written for the user and holds no memory text."""


class MemsiftError(Exception):
    """The root of the tree."""


class InvalidError(MemsiftError):
    """The request is well formed but breaks a rule."""


class TooLargeError(InvalidError):
    """The request is past a stated limit."""


class NotFoundError(MemsiftError):
    def __init__(self, what: str, name: object) -> None:
        super().__init__(f"{what} '{name}' not found")


class ConflictError(MemsiftError):
    """The thing is not in a state that allows the action."""


class StoreError(MemsiftError):
    """The store cannot be opened, read or written."""


class ModelError(MemsiftError):
    """A model cannot be fetched, loaded or reached."""
