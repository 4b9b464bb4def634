"""A real PostgreSQL server of our own, on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def find_programs():
    """POSTGRES_BIN names them. One that happens to be on the path seldom has pgvector."""
    return Path(folder).absolute() if (folder := os.environ.get("POSTGRES_BIN")) else None


class Cluster:
    """Runs inside a `with` block. It does not sync to disk unless `durable`. `settings` are the server's own."""

    def __init__(self, within=None, *, durable=False, **settings):
        self._programs = find_programs()
        assert self._programs, "set POSTGRES_BIN to the bin folder of a PostgreSQL that has pgvector"
        self.folder = Path(tempfile.mkdtemp(prefix="memsift-postgres-", dir=within))
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        self._settings |= {"fsync": "on" if durable else "off", **settings}
        self._numbers = itertools.count()

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "memsift", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "-w", "-m", mode, "stop")

    def url(self, database="postgres", user="memsift"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, like=None):
        """The URL of an empty database, or of a copy of the one at `like`."""
        name = f"store{next(self._numbers)}"
        run(self.url(), f"CREATE DATABASE {name}" + (f" TEMPLATE {like.rpartition('/')[2]}" if like else ""))
        return self.url(name)

    def drop(self, url):
        run(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def table_files(url):
    """The files of every table and index that is not PostgreSQL's own, brought up to date."""
    run(url, "CHECKPOINT")
    paths = "SELECT current_setting('data_directory'), pg_relation_filepath(oid) FROM pg_class WHERE oid >= 16384"
    return [Path(folder, path) for folder, path in run(url, paths) if path]


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
