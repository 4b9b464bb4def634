"""Export."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

from typer import Argument, BadParameter, Option, Typer

from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import say, show
from memsift.cli.progress import naming, progress
from memsift.domain.errors import MemsiftError

commands = Typer()


@commands.command()
def export(
    path: Annotated[Path, Argument(help="A .zip holds everything and imports without loss; a .md is for reading.")],
    force: Annotated[bool, Option("--force", help="Overwrite an existing file.")] = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Write a bank to a file."""
    if path.suffix.lower() not in (".zip", ".md", ".markdown") or path.is_dir():
        raise BadParameter("name a file that ends in .zip or .md", param_hint="PATH")
    if path.exists() and not force:
        raise MemsiftError(f"{path} exists; --force overwrites it")
    path = path.resolve()
    # The file is opened first, so that an export that could not be written is not recorded as a copy.
    with naming(str(path)), _replacing(path) as file, connect(bank) as api, progress() as stage:
        stage("Exporting")
        url = api.send("POST", "~/transfer/export", name=str(path))["download_url"]
        size = file.write(api.request("GET", url).content)
    done = f"Wrote the bank '{api.bank}' to {path} ({size:,} bytes). An erasure cannot reach this copy."
    show({"bank_id": api.bank, "path": str(path), "bytes": size}, as_json, lambda _: say(done))


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, renamed into place once it is complete."""
    with NamedTemporaryFile(dir=path.parent, prefix=".memsift-", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).replace(path)
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)
