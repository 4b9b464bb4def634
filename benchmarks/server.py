"""A server under measurement: memsift or Hindsight, which take the same requests."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx2
import psutil


@dataclass
class Server:
    url: str
    process: psutil.Process | None = None
    start_seconds: float | None = None

    def megabytes(self):
        """Resident memory of the server and its children, if it was started here."""
        if self.process:
            return sum(each.memory_info().rss for each in (self.process, *self.process.children(recursive=True))) / 1e6
        return None

    def llm(self):
        """memsift's account of its LLM, if it has one."""
        reply = _PROBE.get(f"{self.url}/v1/default/status")
        return reply.json()["llm"] if reply.is_success else None

    def peak_megabytes(self):
        """The most that the server's own process has held. Only Linux says."""
        status = Path(f"/proc/{self.process.pid}/status")
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6 if status.exists() else None

    @contextmanager
    def bank(self, **config):
        """A new bank, deleted afterwards."""
        base = f"{self.url}/v1/default/banks/benchmark-{uuid4().hex[:8]}"
        with httpx2.Client(timeout=1200, trust_env=False) as http:
            bank = Bank(http, base)
            bank.call("PATCH", "/config", {"updates": config})
            try:
                yield bank
            finally:
                bank.call("DELETE", "")


@dataclass
class Bank:
    http: httpx2.Client
    base: str

    @property
    def id(self):
        return self.base.rpartition("/")[2]

    def call(self, method, path, body=None, **parameters):
        return self.http.request(method, self.base + path, json=body, params=parameters).raise_for_status().json()

    def retain(self, items):
        for start in range(0, len(items), 100):
            self.call("POST", "/memories", {"items": items[start : start + 100]})
        self.settle()

    def recall(self, query, **options):
        return self.call("POST", "/memories/recall", {"query": query, **options})["results"]

    def settle(self):
        while any(self.call("GET", "/operations", status=status)["total"] for status in ("pending", "processing")):
            time.sleep(0.02)


@contextmanager
def started(command, url, environment=None):
    """Run a server, and time it until it says that it is healthy."""
    began = time.perf_counter()
    process = psutil.Popen(command, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL)
    try:
        while not _is_healthy(url):
            if process.poll() is not None:
                raise SystemExit(f"{command[0]} ended before it served")
            time.sleep(0.02)
        yield Server(url, process, time.perf_counter() - began)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def memsift(home=None, python=sys.executable):
    """A server on a scratch store. It is started twice, so that no download or first set-up is timed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, url = [python, "-m", "memsift", "serve", "--port", str(port)], f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"MEMSIFT_HOME": str(home or f"{scratch}/home"), "MEMSIFT_BACKUP_DIR": f"{scratch}/backups"}
        environment |= {"MEMSIFT_BACKUPS_KEPT": "0"} if home else {}
        with started(command, url, environment):
            pass
        with started(command, url, environment) as server:
            yield server


_PROBE = httpx2.Client(trust_env=False)


def _is_healthy(url):
    with suppress(httpx2.TransportError):
        return _PROBE.get(f"{url}/health").is_success
    return False
