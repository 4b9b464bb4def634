import json
import subprocess
import sys

import pytest

PROGRAM = """
import logging, warnings
from memsift.server.api.logs import start_logging
from memsift.domain.errors import StoreError
from memsift.settings import Settings

start_logging(Settings.load(log_format={!r}))
memory = "under the " + "fern"
for error in (KeyError(memory), ExceptionGroup(memory, [KeyError(memory)]), StoreError("the disk is full")):
    try:
        raise error from ValueError(memory)
    except Exception:
        logging.getLogger("uvicorn.error").exception("A request failed")
logging.getLogger("some.parser").warning("cannot read %s", memory)
warnings.warn(memory)
"""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_what_a_library_or_its_error_quotes_is_left_out(log_format):
    log = subprocess.run([sys.executable, "-c", PROGRAM.format(log_format)], capture_output=True, text=True).stderr
    assert "fern" not in log
    assert all(kept in log for kept in ("KeyError", "StoreError: the disk is full", "some.parser", "line 11"))
    if log_format == "json":
        assert [json.loads(line)["level"] for line in log.splitlines()] == ["error"] * 3 + ["warning"] * 2
