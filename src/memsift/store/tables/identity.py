"""The one row that says which store this is."""

from sqlalchemy import Boolean, Text

from memsift.store.tables.columns import Instant, required, table

identity = table(
    "identity",
    required("id", Text),
    required("began_at", Instant),
    required("confirmed", Boolean),
    of_bank=False,
)
