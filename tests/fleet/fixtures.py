import pytest

from tests.fleet import stand_in
from tests.fleet.yard import Yard
from upreel.jobs.run.local import run_local


@pytest.fixture
def yard(home, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_TEST_FOLDER", str(tmp_path))
    monkeypatch.setenv("UPREEL_LEASE_SECONDS", "3")
    monkeypatch.setenv("UPREEL_STEPS_AT_ONCE", "1")  # however large the machine that runs the tests
    yard = Yard(tmp_path)
    yield yard
    yard.close()


@pytest.fixture
def run_here(yard, monkeypatch):
    """Runs a local job in the test's own process, with the stand-in's work."""
    stand_in.install(monkeypatch.setattr)
    return lambda job, *on_progress: run_local(yard.fleet, job.id, stand_in.Pipeline(), *on_progress)
