import pytest

from tests.platforms import installs


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return installs.build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def wine(wheel, shared):
    return installs.under_wine(wheel, shared)


@pytest.fixture
def away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # uv compiles nothing, and without this each command would compile torch again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
