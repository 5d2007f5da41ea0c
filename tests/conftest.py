"""Fixtures for every test: a home of its own, and the shared test data."""

import importlib
import os
import signal
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.needs import lacking

pytest_plugins = ["tests.servers", "tests.fleet.fixtures"]

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Tests run side by side, and threads that outnumber the cores only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

if os.name == "nt":  # Wine 8 aborts on this call, and `shutil` manages without it.
    vars(importlib.import_module("_winapi")).pop("CopyFile2", None)


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("posix"):
        pytest.skip("Windows lacks what it needs")


@pytest.fixture(scope="session")
def closed_port():
    """A port that refuses connections. Holding it keeps any server from taking it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, closed_port):
    for name in [name for name in os.environ if name.startswith("UPREEL_") and name != "UPREEL_TEST_DATA"]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("UPREEL_HOME", str(folder))
    # Never the default address: a test must not reach a Redis that it did not start.
    monkeypatch.setenv("UPREEL_BROKER_URL", f"redis://127.0.0.1:{closed_port}/0")
    return folder


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A shell's background jobs ignore Ctrl-C, and so would every process that a test started."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("UPREEL_TEST_DATA", ""))
    if not (folder / "media").is_dir():
        lacking("UPREEL_TEST_DATA does not name the folder of test data")
    return folder.resolve()
