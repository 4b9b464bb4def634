"""Reaching the server, and starting one on this machine when none answers."""

import json
import logging
import os
import socket
import threading
import time
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit

from .files import Json, read_json, write_json
from .settings import Settings

if TYPE_CHECKING:
    import subprocess

log = logging.getLogger(__name__)

STARTUP_SECONDS = 15
RESTART_SECONDS = 60
STARTED = "Started as process "
"""What precedes a launched server's process id in the agent's `server.log`."""
_BRIEF_STATUS = "/v1/default/status?brief=true"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
# These are set for the agent's Python, and would confuse memsift's.
_NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME")


class ServerError(Exception):
    """A request failed. The status is 0 if there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class AbsentError(ServerError):
    """Nothing listens at the URL. This is not raised for a server that is slow or not yet ready."""


class StrangerError(ServerError):
    """A program other than memsift answered, so its status says nothing about the request."""


class Server:
    """An HTTP client for the memsift server. A path that starts with `~` is relative to the bank."""

    def __init__(self, settings: Settings, folder: Path, agent: str = "hermes") -> None:
        self.settings, self.agent, self._folder = settings, agent, folder
        self._named = settings.server_url
        self._home = settings.home_folder
        self.url = ""
        """The URL at which the server last answered."""
        self._process: subprocess.Popen[bytes] | None = None
        self._launch_record = folder / "launched"
        """It exists from a launch until the server answers, since each hook is a new process."""
        self._starting = threading.Lock()

    def call(self, method: str, path: str, body: Any = None, *, seconds: float, **parameters: str) -> Any:
        path = f"/v1/default/banks/{segment(self.settings.bank)}{path[1:]}" if path.startswith("~") else path
        path += f"?{urlencode(parameters)}" if parameters else ""
        deadline = time.monotonic() + seconds
        if self.url:
            try:
                return self._request(self.url, method, path, body, deadline)
            except AbsentError:
                self.url = ""
        return self._request(self.reach(seconds), method, path, body, deadline)

    def ask(self, deadline: float, method: str, path: str, body: Any = None, **parameters: str) -> Json | None:
        """A call that a turn can go without. None if it failed or timed out, and empty if there is no bank yet."""
        try:
            reply: Json = self.call(method, path, body, seconds=deadline - time.monotonic(), **parameters)
        except ServerError as error:
            if error.status == 404:
                return {}
            log.warning("This turn goes without memsift: %s", error)
            return None
        return reply

    def reach(self, seconds: float) -> str:
        """Return the server's URL, starting the server and waiting for it if necessary."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                self.url = self._find(deadline)
            except AbsentError:
                self._start()
                if not self.is_starting or time.monotonic() >= deadline:
                    raise
                time.sleep(0.1)
            else:
                self._launch_record.unlink(missing_ok=True)
                return self.url

    @property
    def is_starting(self) -> bool:
        """Whether a server was launched a moment ago, by this process or another, and has not answered yet."""
        # If two servers start at once, one exits early, and the other serves both agents.
        has_exited = self._process is not None and self._process.poll() is not None
        return not self.url and self._since_launch() < STARTUP_SECONDS / (3 if has_exited else 1)

    def local_status(self, seconds: float) -> Json | None:
        """The brief status of the server on this machine's home folder, if one answers. None is started."""
        url = self._named or self._left_in_home("server.url")
        if self.settings.home and _is_loopback(url):
            with suppress(ServerError):
                status: Json = self._request(url, "GET", _BRIEF_STATUS, None, time.monotonic() + seconds)
                return status if self._is_home(status.get("home")) else None
        return None

    def _is_home(self, folder: str | None) -> bool:
        return bool(folder and Path(folder).resolve() == self._home.resolve())

    def _since_launch(self) -> float:
        try:
            return abs(time.time() - self._launch_record.stat().st_mtime)
        except OSError:
            return float("inf")

    def _find(self, deadline: float) -> str:
        url = self._named or self._last_local_url()
        if self._named and not (self.settings.home and _is_loopback(url)):
            return url
        try:
            home = self._request(url, "GET", _BRIEF_STATUS, None, deadline).get("home")
        except ServerError as error:
            if error.status != 404 and not isinstance(error, StrangerError):
                raise
            home = None
        if self._is_home(home):
            return url
        if not self._named:
            raise AbsentError(f"{url} is now another program's")
        # It is a container or a tunnel. Starting a server in its place would split the memory in two.
        write_json(self._folder / "elsewhere.json", {"url": url})
        return url

    def _last_local_url(self) -> str:
        if not self.settings.home:
            raise ServerError(f"no server is set; run `memsift {self.agent} install`, or set MEMSIFT_URL")
        if url := self._left_in_home("server.url"):
            return url
        raise AbsentError("no memsift server is running")

    def _left_in_home(self, name: str) -> str:
        try:
            return (self._home / name).read_text("utf-8").strip()
        except OSError:
            return ""

    def _may_start(self) -> bool:
        named = urlsplit(self._named)
        is_ours = named.scheme == "http" and _is_loopback(self._named) and not named.path
        is_ours = is_ours and read_json(self._folder / "elsewhere.json").get("url") != self._named
        return self.settings.start_server and bool(self.settings.home) and (is_ours or not self._named)

    def _start(self) -> None:
        """Start a server that outlives this agent. Its lock ensures that only one runs, however many are started."""
        with self._starting:
            running = self._process is not None and self._process.poll() is None
            if running or self._since_launch() < RESTART_SECONDS or not self._may_start():
                return
            named, port = urlsplit(self._named), self.settings.port
            if self._named:
                address = ["--host", str(named.hostname), "--port", str(named.port or 80)]
            else:
                address = ["--port", str(port if _is_free(port) else 0)]
            self._process = _launch(self.settings, address, self._folder / "server.log")
            self._launch_record.touch()

    def _request(self, url: str, method: str, path: str, body: Any, deadline: float) -> Any:
        headers = {"Content-Type": "application/json", "X-Memsift-Actor": self.agent}
        if key := self.settings.api_key or ("" if self._named else self._left_in_home("server.key")):
            headers["Authorization"] = f"Bearer {key}"
        data = None if body is None else json.dumps(body).encode()
        try:
            request = urllib.request.Request(url + path, data, headers, method=method)
            with _opener(url).open(request, timeout=max(deadline - time.monotonic(), 0.2)) as reply:
                status, content = reply.status, reply.read()
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            kind = AbsentError if isinstance(cause, ConnectionRefusedError) else ServerError
            # A bad header is quoted in its error, and may be the key.
            said = "check the URL and the key" if isinstance(cause, ValueError) else cause
            raise kind(f"memsift does not answer at {url}: {said}") from None
        return _answer(url, status, content)


def segment(name: str) -> str:
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def _launch(settings: Settings, address: list[str], log: Path) -> "subprocess.Popen[bytes]":
    import subprocess  # Only now, since every prompt waits for this module.

    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    try:
        log.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        log.touch(mode=0o600)
        with log.open("a", encoding="utf-8") as output:
            process = subprocess.Popen(
                [*settings.command, "serve", *address],
                env=settings.server_environment | inherited | settings.environment(),
                cwd=log.anchor,  # So that it holds no folder open, and `python -m` imports nothing from the agent's.
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
            print(f"{STARTED}{process.pid}", file=output)
    except OSError as error:
        raise ServerError(f"cannot start memsift ({error}); run its installer again") from None
    return process


def _answer(url: str, status: int, content: bytes) -> Any:
    try:
        answer = json.loads(content)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        said = f"{url} answered {status}, and not as memsift does"
        raise ServerError(said, status) if status == 413 or status >= 500 else StrangerError(said)
    if status >= 300:
        detail = answer.get("detail", status)
        with suppress(TypeError, LookupError):  # Only a list of invalid fields has this shape.
            detail = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in detail)
        raise ServerError(str(detail), status)
    return answer


def _opener(url: str) -> urllib.request.OpenerDirector:
    """A URL opener that follows no redirects, which would leak the key, and uses no proxy for loopback."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if _is_loopback(url) else None))
    opener.add_handler(urllib.request.UnknownHandler())
    opener.add_handler(urllib.request.HTTPSHandler() if url.startswith("https:") else urllib.request.HTTPHandler())
    return opener


def _is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
