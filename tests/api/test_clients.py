"""Hindsight's own clients, unchanged. They check every reply against their models."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import missing

PROGRAM = Path(__file__).with_name("client_program.py")


@pytest.fixture
def old_client(pytestconfig):
    folder = pytestconfig.cache.mkdir("hindsight-client-0.6.1")
    if not (folder / "hindsight_client").exists():
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, "hindsight-client==0.6.1"]
        if (pip := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            missing(f"pip cannot install hindsight-client 0.6.1: {pip.stderr[-200:]}")
    return folder


def drive(url, **variables):
    command = [sys.executable, PROGRAM, url]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-3000:]
    return run.stdout.strip()


def test_client_1_1_0(url):
    assert drive(url) == importlib.metadata.version("hindsight-client") == "1.1.0"


def test_client_0_6_1(url, old_client):
    assert drive(url, PYTHONPATH=str(old_client)) == "0.6.1"
