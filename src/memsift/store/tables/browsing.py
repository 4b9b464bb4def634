"""The console's sign-ins, and the indexes that keep its lists quick."""

from sqlalchemy import Index, Text

from memsift.store.tables.columns import Instant, required, table
from memsift.store.tables.core import documents, jobs

sessions = table(
    "sessions",
    required("digest", Text),
    required("seal", Text),
    required("expires_at", Instant),
    Index("sessions_by_digest", "digest", unique=True),
    of_bank=False,
)

Index("documents_by_time", documents.c.bank, documents.c.updated_at)
Index("jobs_by_bank_and_status", jobs.c.bank, jobs.c.status)
