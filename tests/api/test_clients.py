"""Hindsight's own clients, unchanged. They check every reply against their models."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import missing

PROGRAM = Path(__file__).with_name("client_program.py")


def drive(url, python=sys.executable):
    run = subprocess.run([python, PROGRAM, url], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-3000:]
    return run.stdout.strip()


@pytest.mark.slow
def test_client_1_1_0(url):
    assert drive(url) == importlib.metadata.version("hindsight-client") == "1.1.0"


def test_client_0_6_1_which_hermes_uses(url):
    python = os.environ.get("HERMES_PYTHON") or missing("HERMES_PYTHON must name a Python with hindsight-client 0.6.1")
    assert drive(url, python) == "0.6.1"
