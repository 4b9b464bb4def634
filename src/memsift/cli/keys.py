"""Making and revoking keys. These commands open the store itself: no key can make another, and none is needed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

from memsift.cli import output
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Yes
from memsift.cli.output import counted, say, show
from memsift.domain.access import Key, Level
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json

if TYPE_CHECKING:
    from memsift.services import Services

commands = Typer()
keys = group("Manage keys for the API, MCP and console. Run these where the server runs.")
commands.add_typer(keys, name="key")

Name = Annotated[str, Argument(help="The key's name, shown in the audit trail.")]


@keys.command()
def create(
    name: Name,
    banks: Annotated[
        list[str] | None, Option("--bank", "-b", help="A bank that the key can access; by default all. Repeatable.")
    ] = None,
    level: Annotated[
        Level, Option(help="read recalls; write also stores and corrects; admin also configures and erases.")
    ] = "write",
    as_json: AsJson = False,
) -> None:
    """Create a key and print it once. Once any key exists, every request needs one."""
    from memsift.curate import keys
    from memsift.curate.keys import keys_required

    with _store() as services:
        was_open = not keys_required(services)
        key, secret = keys.create(services, name, level, banks or None)
    show(_shown(key) | {"key": secret}, as_json, lambda _: echo(secret))  # Not `say`, which would wrap it.
    say(f"'{name}' has {_reach(_shown(key))}. Keep the key now: it cannot be shown again.", aside=True)
    if was_open:
        output.warn([f"every client of the store in {services.settings.home} now needs a key, as MEMSIFT_API_KEY"])


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, oldest first."""
    with _store() as services, services.store.read() as tx:
        show({"items": list(map(_shown, tx.keys.all()))}, as_json, _print_keys)


@keys.command()
def revoke(name: Name) -> None:
    """Revoke a key on every server. Revoking the last key leaves the server locked."""
    from memsift.curate import keys

    with _store() as services:
        keys.revoke(services, name)
    say(f"Revoked '{name}'.")


@keys.command()
def reset(yes: Yes = False) -> None:
    """Remove every key. After a restart, the server requires no key unless MEMSIFT_API_KEY is set."""
    from memsift.curate import keys

    output.confirm("Remove every key? Anyone who can reach the server may then read and erase every memory.", yes=yes)
    with _store() as services:
        removed = keys.remove_all(services)
    say(f"Removed {counted(removed, 'key')}. A server that is running stays locked until it is restarted.")


@contextmanager
def _store() -> Iterator["Services"]:
    # Imported here, so that `--help` loads none of it.
    from memsift.services import Services
    from memsift.settings import Settings

    settings = Settings.load()
    if settings.url:
        raise InvalidError(
            f"keys are kept in the store, and cannot be managed through {settings.url}: "
            "run this where the server runs, without MEMSIFT_URL"
        )
    services = Services(settings)
    with closing(services.store):
        yield services


def _shown(key: Key) -> Json:
    times = {"created_at": key.created_at.isoformat(), "revoked_at": key.revoked_at and key.revoked_at.isoformat()}
    return {"name": key.name, "level": key.level, "banks": key.banks, **times}


def _reach(key: Json) -> str:
    return f"{key['level']} access to {', '.join(key['banks'] or ['all banks'])}"


def _print_keys(reply: Json) -> None:
    for key in reply["items"]:
        ended = f"  revoked {output.when(key['revoked_at'])}" if key["revoked_at"] else ""
        say(
            (key["name"], "bold"),
            f"  {_reach(key)}",
            (f"  made {output.when(key['created_at'])}", "dim"),
            (ended, "red"),
        )
    if not reply["items"]:
        say("There are no keys.")
