"""Hermes Agent's home folder and its databases."""

from memsift.transfer.bundle import Bundle
from memsift.transfer.hermes import read_database
from memsift.transfer.input_path import InputPath

_DATABASES = ("memory_store.db", "state.db")


def files_in(folder: InputPath) -> list[InputPath] | None:
    """The memory files and databases of a home folder. Its other Markdown files are skills and prompts."""
    memories, databases = folder.glob("memories/MEMORY.md", "memories/USER.md"), folder.glob(*_DATABASES)
    is_home = memories or (databases and folder.glob("config.yaml", "SOUL.md", "memory_store.db"))
    return memories + databases if is_home else None


def recognises(file: InputPath) -> bool:
    return file.name in _DATABASES and file.is_database()


def read(file: InputPath) -> Bundle:
    with file.on_disk() as path:
        return read_database(path)
