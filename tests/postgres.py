"""A PostgreSQL server of a test's own, which the test may crash."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.services import eventually, free_port

# Debian keeps the server's programs off the PATH.
INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)
needs_postgres = pytest.mark.skipif(not INITDB, reason="PostgreSQL is not installed")
# PostgreSQL refuses to run as root.
OWNER = {"user": "nobody", "extra_groups": []} if os.getuid() == 0 else {}


class Postgres:
    """`with Postgres() as server:` runs one on loopback, and deletes it afterwards."""

    def __init__(self, user="sketchsearch", password="only-for-tests", port=None, options=()):
        self.user, self.password, self.port = user, password, port or free_port()
        self._options = options
        self.url = f"postgresql+psycopg://{user}:{password}@127.0.0.1:{self.port}/{user}"

    def __enter__(self):
        # Not under pytest's folder, which another user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if OWNER:
            shutil.chown(self.folder, OWNER["user"])
        (self.folder / "password").write_text(self.password)
        options = "--pgdata data --pwfile password --auth scram-sha-256 --encoding UTF8 --no-sync"
        initdb = self._spawn("initdb", "--username", self.user, "--no-locale", *options.split())
        assert initdb.wait() == 0, self.log()
        self.start()
        with self._connect() as connection:
            connection.execute(f'CREATE DATABASE "{self.user}"')
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        """Returns once the server, after any crash recovery, takes connections."""
        self.process = self._spawn(
            "postgres",
            *("-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""),
            # Shared memory in files, so that none outlives a kill and the folder.
            *("-c", "dynamic_shared_memory_type=mmap"),
            *self._options,
        )

        def answers():
            assert self.process.poll() is None, self.log()
            with suppress(psycopg.OperationalError), self._connect():
                return True

        eventually(answers)

    def kill(self):
        """kill -9 of every process of the server."""
        if self.process.poll() is not None:
            return
        # Each child leads its own process group. Stopped, the parent can start no new one.
        parent = psutil.Process(self.process.pid)
        parent.suspend()
        children = parent.children(recursive=True)
        for each in children:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        eventually(lambda: all(map(_ended, children)))
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def _spawn(self, program, *arguments):
        command = [Path(INITDB).resolve().with_name(program), *arguments]
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **OWNER)

    def _connect(self):
        return psycopg.connect(
            host="127.0.0.1",
            port=self.port,
            user=self.user,
            password=self.password,
            dbname="postgres",
            autocommit=True,
        )


def _ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
