"""A real server, which can be stopped, killed and started again on the same store."""

import os
import re
import subprocess
import sys
import threading
import time

import httpx2

TIMEOUT_SECONDS = 300
# Root ignores the permissions of files, unless it gives that right up.
_UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []


def until(condition, what):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain until {what}")
        time.sleep(0.1)
    return outcome


class Process:
    """Each keyword is a setting. The log is that of all its runs."""

    def __init__(self, *flags, heeds_permissions=False, **settings):
        self.http = httpx2.Client(trust_env=False, timeout=TIMEOUT_SECONDS)
        self.log, self.running = [], None
        prefix = _UNPRIVILEGED if heeds_permissions else []
        self._command = [*prefix, sys.executable, "-m", "memsift", "serve", "--port", "0", *flags]
        self._environment = {f"MEMSIFT_{name.upper()}": str(value) for name, value in settings.items() if value}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.running:
            self.kill()
        self.http.close()

    def launch(self):
        environment = os.environ | self._environment
        self.running = subprocess.Popen(self._command, env=environment, stderr=subprocess.PIPE, encoding="utf-8")
        self._reader = threading.Thread(target=self._read, args=(self.running.stderr,))
        self._reader.start()

    def start(self):
        """Launch it, and wait until it is healthy. If it ends first, raise its last words."""
        seen = len(self.log)
        self.launch()

        def url():
            if not self._reader.is_alive():
                raise ChildProcessError(f"exit {self.wait()}: {self.log[-1].strip()}")
            return re.search(r"Serving .* at (http://[^\s\"]+)", "".join(self.log[seen:]))

        self.http.base_url = until(url, "the server listens")[1]
        until(lambda: self.http.get("/health").is_success, "the server is healthy")
        return self

    def kill(self):
        self.running.kill()
        self.wait()

    def stop(self):
        self.running.terminate()
        return self.wait()

    def wait(self):
        self._reader.join(TIMEOUT_SECONDS)
        return self.running.wait(TIMEOUT_SECONDS)

    def _read(self, stream):
        with stream:
            for line in stream:
                self.log.append(line)
