"""A team's installation on loopback: its own PostgreSQL and Redis, the API, and separate workers."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis

from driftmap.store.base import new_id
from tests.support.required import require
from tests.support.server import Server, eventually, launch, terminate


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    """Debian keeps PostgreSQL's programs off the PATH, and nginx off an ordinary user's."""
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    found = found or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return str(require(found, f"{name} is not installed"))


class Postgres:
    def __init__(self):
        self.control = program("pg_ctl")
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="driftmap-postgres-")), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("init", "-o", "--no-sync --auth=trust --username=driftmap --encoding=UTF8 --locale=C.UTF-8")

    def _run(self, *arguments):
        command = [self.control, "--silent", "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("start", "-o", options, "-l", self.folder / "log")

    def stop(self):
        """At once, as in a crash."""
        self._run("stop", "-m", "immediate")

    def new_database(self):
        name, address = f"test_{new_id()}", f"postgresql://driftmap@127.0.0.1:{self.port}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"


class Redis:
    """It saves nothing, so a restart loses whatever it held."""

    def __init__(self):
        self.command, self.port = program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen([self.command, *options], stdout=subprocess.DEVNULL)
        eventually(self._answers, 30)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def subscribers(self):
        with redis.Redis.from_url(self.url) as client:
            return len(client.client_list("pubsub"))

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()


class Team(Server):
    def __init__(self, folder, postgres, **settings):
        self.postgres, self.redis, self.workers = postgres, Redis(), []
        self.database_url = postgres.new_database()
        super().__init__(folder, database_url=self.database_url, broker_url=self.redis.url, **settings)

    def add_workers(self, count=1, threads=1, options=()):
        """Start workers, and wait until each has a heartbeat."""
        arguments = ["worker", "--threads", str(threads), *options]
        return self.adopt(*(launch(arguments, self.env, self.log) for _ in range(count)))

    def adopt(self, *added):
        """Wait for the heartbeats of workers that were started in any way, and stop them with the rest."""
        self.workers += added
        eventually(
            lambda: (
                {worker.pid for worker in added} <= {pid for (pid,) in self.query("SELECT pid FROM workers")}
            )
        )
        return added

    def remove_workers(self):
        while self.workers:
            terminate(self.workers.pop())

    def query(self, sql):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(sql).fetchall()


@contextmanager
def running_postgres():
    database = Postgres()
    try:
        database.start()
        yield database
    finally:
        if (database.folder / "data" / "postmaster.pid").exists():
            database.stop()
        shutil.rmtree(database.folder)


@contextmanager
def running_team(folder, postgres, workers=1, threads=2, **settings):
    team = Team(folder, postgres, **settings)
    with ExitStack() as running:
        team.redis.start()
        running.callback(team.redis.stop)
        running.callback(team.stop)
        running.callback(team.remove_workers)
        team.start().add_workers(workers, threads)
        yield team


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as database:
        yield database


@pytest.fixture(scope="session")
def team_server(tmp_path_factory, postgres):
    """Like ``server``, on PostgreSQL and Redis."""
    with running_team(tmp_path_factory.mktemp("team"), postgres) as team:
        yield team


@pytest.fixture(scope="session", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def any_server(request):
    """Runs a test on both databases."""
    return request.getfixturevalue("server" if request.param == "sqlite" else "team_server")
