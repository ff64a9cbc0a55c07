"""The compose file, as the compose tool reads it, with its commands run as plain processes.

Only what a container would supply is replaced: service names and ports become loopback ports, and volumes
become folders.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
import psycopg
import pytest
import yaml
from psycopg import sql

import driftmap
from tests.support.required import require
from tests.support.server import eventually, terminate
from tests.support.team import free_port, program, running_postgres

ROOT = Path(__file__).resolve().parents[1]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "DRIFTMAP_TOKEN": "the-administrators-token"}


def compose_config(secrets):
    tool = require(shutil.which("docker-compose"), "docker-compose is not installed")
    with NamedTemporaryFile() as no_settings:  # in place of the checkout's own .env
        command = [tool, "--env-file", no_settings.name, "--file", ROOT / "docker-compose.yml", "config"]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, text=True
        )


def require_password(postgres, user, password):
    """What the postgres image does with its settings at first start."""
    with psycopg.connect(
        f"postgresql://{user}@127.0.0.1:{postgres.port}/postgres", autocommit=True
    ) as database:
        database.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(user)))
        database.execute(sql.SQL("ALTER USER {} PASSWORD {}").format(sql.Identifier(user), password))
        (postgres.folder / "data" / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        database.execute("SELECT pg_reload_conf()")


@pytest.fixture(scope="module")
def services():
    resolved = compose_config(SECRETS)
    assert resolved.returncode == 0, resolved.stderr
    return yaml.safe_load(resolved.stdout)["services"]


@pytest.mark.slow
@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    refused = compose_config({name: value for name, value in SECRETS.items() if name != secret})
    assert refused.returncode != 0
    assert secret in refused.stderr


def test_only_the_api_has_a_port_so_workers_scale(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert all("healthcheck" in service for name, service in services.items() if name != "migrate")
    assert "\nUSER driftmap\n" in (ROOT / "Dockerfile").read_text()


@pytest.mark.slow
def test_its_commands_and_settings_run_a_job(services, tmp_path, fluxes):
    with ExitStack() as running:
        database = services["postgres"]["environment"]
        postgres = running.enter_context(running_postgres())
        require_password(postgres, database["POSTGRES_USER"], database["POSTGRES_PASSWORD"])
        port = str(free_port())
        outside = {
            "@postgres:": "@127.0.0.1:",
            "//redis:": "//127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "/data": str(tmp_path),
            "5432": str(postgres.port),
            "6379": str(free_port()),
            "8000": port,
        }
        pattern = re.compile("|".join(map(re.escape, outside)))
        path = os.pathsep.join(
            [str(Path(sys.executable).parent), str(Path(program("pg_ctl")).parent), os.defpath]
        )

        def local(text):
            return pattern.sub(lambda found: outside[found[0]], text)

        def start(name, command=None):
            settings = {key: local(value) for key, value in services[name].get("environment", {}).items()}
            arguments = [local(word) for word in command or services[name]["command"]]
            if name == "redis" and not command:
                arguments += ["--bind", "127.0.0.1"]
            process = subprocess.Popen(arguments, env={"PATH": path, "DRIFTMAP_DEMO": "none", **settings})
            running.callback(terminate, process)
            return process

        def healthy(name):
            return start(name, services[name]["healthcheck"]["test"][1:]).wait() == 0

        start("redis")
        eventually(lambda: healthy("postgres") and healthy("redis"), 30)
        assert start("migrate").wait() == 0
        assert not healthy("worker")
        for name in ("api", "worker", "worker"):
            start(name)
        eventually(lambda: healthy("api") and healthy("worker"), 120)

        url = f"http://127.0.0.1:{port}"
        assert httpx.get(f"{url}/api/v1/ready", trust_env=False).status_code == 200
        with driftmap.Client(url, SECRETS["DRIFTMAP_TOKEN"], progress=False) as client:
            eventually(lambda: len(client.request("GET", "/status")["workers"]) == 2, 60)
            assert client.request("GET", "/status")["database"] == "postgresql"
            assert client.map(client.run(client.upload(fluxes))).notnull().any()
