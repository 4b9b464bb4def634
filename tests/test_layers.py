"""What import-linter cannot see: `services` hands out the store without an import."""

import re
from pathlib import Path

from memsift import server

OPENS_TRANSACTION = re.compile(r"\bstore\.(read|write|queue|search_tables|paused|database\.(read|write))|\bjournaled\(")


def test_the_server_opens_no_transaction():
    folder = Path(server.__file__).parent
    files = [*folder.rglob("*.py"), *folder.rglob("*.html")]
    assert files
    assert [file for file in files if OPENS_TRANSACTION.search(file.read_text(encoding="utf-8"))] == []
