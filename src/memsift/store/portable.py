"""The rows of a bank as an archive holds them: without what can be worked out again, and checked on the way back."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any, get_type_hints

import sqlalchemy as sa
from pydantic import AfterValidator, AwareDatetime, Field, TypeAdapter, ValidationError

from memsift.domain.errors import InvalidError
from memsift.domain.memory import Memory
from memsift.domain.time import EARLIEST, LATEST
from memsift.store import tables
from memsift.store.memories import search_columns
from memsift.store.records import Records
from memsift.text.editing import edit_strings
from memsift.text.normalize import clean, fold

Row = dict[str, Any]

CARRIED = {table.name: table for table in tables.schema.sorted_tables if table.info["carried"]}
ARCHIVED = {name: table for name, table in CARRIED.items() if table is not tables.appraisals}  # That is a cache.
_DERIVED = frozenset({"bank", "revision", "folded", "terms", "encoder", "vector"})


def columns_of(table: sa.Table) -> list[sa.Column[Any]]:
    return [column for column in table.c if column.name not in _DERIVED]


def checked_row(table: str, given: Any, where: str) -> Row:
    """Each value must suit its column, and the field of the record that it will be read into."""
    if table not in ARCHIVED or (isinstance(given, dict) and not given.keys() <= _checks(table).keys()):
        raise InvalidError(f"{where}: it holds data that this memsift does not know; upgrade memsift")
    if not isinstance(given, dict):
        raise InvalidError(f"{where}: expected a JSON object")
    row = {}
    for name, check in _checks(table).items():
        try:
            row[name] = check.validate_python(given.get(name))
        except ValidationError as error:
            raise InvalidError(f"{where}: {name}: {error.errors()[0]['msg']}") from None
    return row


def derived(table: sa.Table, row: Row, revision: int) -> Row:
    """The columns that an archive leaves out and a row cannot do without. Vectors are made later."""
    if table is tables.memories:
        memory = Memory(**{name: value for name, value in row.items() if name in Memory.__dataclass_fields__})
        return search_columns(memory) | {"revision": revision}
    return {"folded": fold(row["text"])} if table is tables.passages else {}


@cache
def _checks(name: str) -> dict[str, TypeAdapter[Any]]:
    table = ARCHIVED[name]
    records = [queries.record for queries in Records.__subclasses__() if queries.table is table]
    hints = get_type_hints(records[0]) if records else {}
    return {column.name: TypeAdapter(_type_of(column, hints.get(column.name))) for column in columns_of(table)}


def _type_of(column: sa.Column[Any], hint: Any) -> Any:
    kind: Any
    if isinstance(column.type, tables.Instant):
        kind = Annotated[AwareDatetime, AfterValidator(_within_range)]
    elif isinstance(column.type, sa.Integer):
        bound = 2**63 if isinstance(column.type, sa.BigInteger) else 2**31
        kind = Annotated[int, Field(gt=-bound, lt=bound)]
    else:
        plain = dict[str, Any] | list[Any] if isinstance(column.type, sa.JSON) else column.type.python_type
        kind = Annotated[hint or plain, AfterValidator(lambda value: edit_strings(value, clean))]
    return kind | None if column.nullable else kind


def _within_range(moment: datetime) -> datetime:
    if not EARLIEST <= moment < LATEST.replace(year=9500):  # An expiry may lie a century past the latest time.
        raise ValueError("the time is out of range")
    return moment
