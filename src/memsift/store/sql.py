"""The few expressions that SQLite and PostgreSQL spell differently."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _Among(FunctionElement[bool]):
    inherit_cache = True


class _Position(FunctionElement[int]):
    type = sa.Integer()
    inherit_cache = True


class _Elements(FunctionElement[Any]):
    name = "elements"
    inherit_cache = True


def _spell(function: type, dialect: str, template: str) -> None:
    @compiles(function, dialect)
    def spelled(call: FunctionElement[Any], compiler: SQLCompiler, **options: Any) -> str:
        return template.format(*(compiler.process(argument, **options) for argument in call.clauses))


_spell(_Among, "sqlite", "{} IN (SELECT value FROM json_each({}))")
_spell(_Among, "postgresql", "{} = ANY({})")
_spell(_Position, "sqlite", "instr({}, {})")
_spell(_Position, "postgresql", "strpos({}, {})")
_spell(_Elements, "sqlite", "json_each({})")
_spell(_Elements, "postgresql", "json_array_elements_text({})")


def among(column: sa.ColumnElement[Any], values: list[Any] | str) -> sa.ColumnElement[bool]:
    """`IN`, with no limit on the number of values. A string names a parameter that will hold them."""
    kind = sa.JSON().with_variant(sa.ARRAY(column.type), "postgresql")
    array = sa.bindparam(values, type_=kind) if isinstance(values, str) else sa.literal(values, kind)
    return _Among(column, array).as_comparison(1, 2)


def differs(column: sa.ColumnElement[str], value: str) -> sa.ColumnElement[bool]:
    """`!=`, written so that it can use an index."""
    return (column < value) | (column > value)


def raw(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """A time as the number that is stored; any other column as it is."""
    is_time = isinstance(column.type, sa.TypeDecorator)
    return sa.type_coerce(column, sa.BigInteger).label(column.name) if is_time else column


def elements(array: sa.ColumnElement[Any]) -> sa.TableValuedAlias:
    """A JSON array of strings as rows, in the column `value`."""
    return _Elements(array).table_valued("value", joins_implicitly=True)


def holds(text: sa.ColumnElement[str], words: str) -> sa.ColumnElement[bool]:
    return _Position(text, words) > 0


def holds_in_any_case(text: sa.ColumnElement[str], words: str) -> sa.ColumnElement[bool]:
    """A substring test that ignores case, for ids and names. The database lowers both, so that its rules agree."""
    return _Position(sa.func.lower(text), sa.func.lower(words)) > 0
