"""The Dockerfile, the compose file and the manual's systemd units. They are read and checked, not run."""

import configparser
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.needs import lacking
from tests.platforms.project import EXTRAS, PYTHONS, ROOT

DOCKER_PLUGINS = ["/usr/libexec/docker/cli-plugins", "/usr/local/lib/docker/cli-plugins"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
MANUAL = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
UNITS = dict(re.findall(r"```ini\n# /etc/systemd/system/(\S+)\n(.*?)```", MANUAL, re.DOTALL))


def test_the_image_has_a_compiler_for_triton():
    (packages,) = re.findall(r"apt-get install (.*)", DOCKERFILE)
    assert {"gcc", "libc6-dev"} <= set(packages.split())


def test_the_image_has_a_supported_python_and_every_extra():
    assert re.search(r"FROM python:([\d.]+)", DOCKERFILE)[1] in PYTHONS
    assert set(re.search(r"/source\[(.*)]", DOCKERFILE)[1].split(",")) == set(EXTRAS)


def test_a_gpu_container_is_given_nvenc():
    (device,) = SERVICES["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert set(device["capabilities"]) == {"gpu", "compute", "utility", "video"}
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility,video" in DOCKERFILE  # for `docker run --gpus`


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - {"upreel"}))
def test_a_service_comes_back_after_a_reboot_though_it_exited_cleanly(name):
    assert SERVICES[name]["restart"] == "unless-stopped"


def test_a_step_that_runs_out_of_memory_does_not_stop_the_service():
    unit = configparser.ConfigParser()
    unit.read_string(UNITS["upreel-worker.service"])
    assert (unit["Service"]["OOMPolicy"], unit["Service"]["KillMode"]) == ("continue", "mixed")


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
@pytest.mark.parametrize("name", sorted(UNITS))
def test_systemd_accepts_the_unit(tmp_path, name):
    analyze = shutil.which("systemd-analyze") or lacking("systemd is not installed")
    (tmp_path / name).write_text(UNITS[name].replace("/opt/upreel/bin", str(Path(sys.executable).parent)))
    checked = subprocess.run([analyze, "verify", tmp_path / name], capture_output=True, text=True)
    # A misspelt key is only a warning, and the machine's own units may have some.
    assert (checked.returncode, name in checked.stderr) == (0, False), checked.stderr


@pytest.mark.matrix
def test_compose_accepts_the_file():
    program = shutil.which("docker-compose", path=os.pathsep.join([*os.get_exec_path(), *DOCKER_PLUGINS]))
    command = [program or lacking("Docker Compose is not installed"), "--profile", "*", "config", "--quiet"]
    subprocess.run(command, cwd=ROOT, check=True)
