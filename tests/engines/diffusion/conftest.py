import pytest

from tests.tiny_diffusion import write_tiny_diffusion


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The checkpoint and model options of each major version."""
    return {version: write_tiny_diffusion(tmp_path_factory.mktemp("sd"), version) for version in (1, 2)}
