"""Whether the libraries can be had, as wheels, on platforms where no test can run."""

import os
import subprocess

import pytest
from uv import find_uv_bin

from tests.platforms.project import FLOORS, PYTHONS, REQUIREMENTS

pytestmark = pytest.mark.matrix


def conflict(requirements, python, platform):
    """Why they cannot be installed, or nothing if they can."""
    target = ["--python-version", python, "--python-platform", platform, "--only-binary", ":all:"]
    resolved = subprocess.run(
        [find_uv_bin(), "pip", "compile", "--quiet", *target, "-"],
        input="\n".join(requirements),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    return resolved.stderr if resolved.returncode else ""


def test_the_lower_bounds_go_together():
    assert all("==" in floor for floor in FLOORS), "every library needs a lower bound"
    assert not conflict(FLOORS, PYTHONS[0], "x86_64-manylinux_2_28")


@pytest.mark.parametrize("platform", ["aarch64-apple-darwin", "aarch64-manylinux_2_28", "windows"])
@pytest.mark.parametrize("python", [PYTHONS[0], PYTHONS[-1]])
def test_each_platform_in_the_manual_has_wheels(python, platform):
    assert not conflict(REQUIREMENTS, python, platform)


def test_an_intel_mac_has_no_torch_as_the_manual_says():
    (torch,) = (each for each in REQUIREMENTS if each.startswith("torch>"))
    assert "torch" in conflict([torch], PYTHONS[0], "x86_64-apple-darwin")
