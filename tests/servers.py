"""Real Redis, PostgreSQL and S3 servers, each on a loopback port of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.needs import lacking


def until(condition, seconds=90):
    """Wait for a condition and return its value. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent), *map(str, folders)])
    return shutil.which(name, path=path) or lacking(f"{name} is not installed")


class Server:
    user = None

    def __init__(self):
        if os.name != "posix":
            pytest.skip("no server is started on Windows")
        self.port = free_port()
        self.process = None

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(list(map(str, self.command())), user=self.user, cwd="/", **quiet)
        until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, f"{self.command()[0]} did not start"

    def stop(self):
        self.process.kill()
        self.process.wait()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Redis(Server):
    """It comes back empty, unless it was told to save."""

    password = "redis-secret"

    def __init__(self, folder):
        import redis

        super().__init__()
        self.folder = folder
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", self.password]
        return [_program("redis-server"), *address, "--dir", self.folder, "--save", ""]


class PostgreSQL(Server):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        if os.geteuid() == 0:  # It refuses to run as root.
            self.user = "nobody"
            shutil.chown(folder, self.user)
        command = [
            self._tool("initdb"),
            "-D",
            folder,
            "-U",
            "upreel",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(command, user=self.user, cwd="/", check=True, capture_output=True)

    def command(self):
        return [self._tool("postgres"), "-D", self.folder, "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def is_ready(self):
        import psycopg

        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        import psycopg

        name = f"fleet_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://upreel:database-secret@127.0.0.1:{self.port}/{name}"

    def _tool(self, name):
        return _program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


class S3(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", self.port]


@pytest.fixture
def redis_server(home, tmp_path_factory, monkeypatch):
    """A Redis of this test's own, which upreel is set to use."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        monkeypatch.setenv("UPREEL_BROKER_URL", server.url)
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder, PostgreSQL(folder) as server:
        yield server


@pytest.fixture
def postgres(home, postgres_server, monkeypatch):
    """An empty database, which upreel is set to use. The test may stop its server."""
    monkeypatch.setenv("UPREEL_DATABASE_URL", postgres_server.new_database())
    yield postgres_server
    if postgres_server.process.poll() is not None:
        postgres_server.start()


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The URL of an empty bucket."""
    import s3fs

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_server.port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    s3fs.S3FileSystem.clear_instance_cache()
    bucket = f"bucket-{secrets.token_hex(4)}"
    s3fs.S3FileSystem().mkdir(bucket)
    return f"s3://{bucket}"
