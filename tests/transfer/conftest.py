import json
from pathlib import Path
from zipfile import ZipFile

import httpx2
import pytest

from tests.support import Bank


@pytest.fixture
def banks(url, clock):
    """Any bank of the server that the command line talks to."""
    with httpx2.Client(base_url=url, trust_env=False, timeout=None) as http:
        yield lambda name: Bank(http, clock, name)


@pytest.fixture
def bank(banks):
    return banks("default").create()


@pytest.fixture
def export():
    """Written by Hindsight itself. Of its four facts one was edited and one invalidated."""
    return Path(__file__).with_name("hindsight-export.zip")


@pytest.fixture
def altered(export, tmp_path):
    """That export with some entries changed. A name maps to a function of the entry's value, or to None to drop it."""

    def write(changes, folder=""):
        path = tmp_path / "altered.zip"
        with ZipFile(export) as source, ZipFile(path, "w") as target:
            for name in dict.fromkeys([*source.namelist(), *changes]):
                if change := changes.get(name, lambda same: same):
                    value = json.loads(source.read(name)) if name in source.namelist() else None
                    target.writestr(folder + name, json.dumps(change(value)))
        return path

    return write
