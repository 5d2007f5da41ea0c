"""The same work on each Python, with the newest and the lowest libraries, and on Windows."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import av
import pytest
import requests
import torch

from tests.networks import random_weights
from tests.platforms import installs
from tests.platforms.project import PYTHONS, ROOT
from tests.videos import ffmpeg, make_video, read_numbers, read_planes, read_times
from upreel.storage.files import paths

pytestmark = pytest.mark.usefixtures("away_from_the_checkout")

FOUND = [version for version in PYTHONS if installs.find_python(version)]
# The oldest Python gets older libraries, so it can never stand for the newest.
NEWEST = FOUND[-1] if FOUND[1:] else PYTHONS[-1]
FRAMES = list(range(12))


def entry(name, mark=pytest.mark.matrix):
    return pytest.param(name, marks=mark, id=f"{name}-newest" if name == NEWEST else name)


@pytest.fixture(
    scope="module",
    params=[*map(entry, [*PYTHONS, "lowest", "git"]), entry("wine", pytest.mark.wine)],
)
def install(request, wheel):
    match request.param:
        case "lowest":
            return installs.with_lowest(wheel)
        case "git":
            return installs.from_git(NEWEST)
        case "wine":
            return request.getfixturevalue("wine")
        case version:
            return installs.with_newest(version, wheel)


@pytest.fixture
def has_extras(request):
    return request.node.callspec.params["install"] != "git"


def test_every_module_is_in_the_wheel_and_imports(install, has_extras):
    if not has_extras:
        pytest.skip("some modules need an extra")
    files = [file.relative_to(ROOT) for file in (ROOT / "upreel").rglob("*.py")]
    modules = [".".join(file.with_suffix("").parts) for file in files if "migrations" not in file.parts]
    program = "import importlib, sys; list(map(importlib.import_module, sys.argv[1:]))"
    names = [module.removesuffix(".__init__") for module in modules]
    subprocess.run([*install.python, "-c", program, *names], check=True)


def test_a_phone_clip_is_restored_with_its_sound_and_tags(install):
    tags = ["-metadata", "creation_time=2020-05-06T07:08:09Z", "-metadata", os.fsdecode(b"title=F\xeate")]
    plain = make_video("plain.mp4", len(FRAMES), audio=True)
    ffmpeg("-i", plain, "-c", "copy", "-movflags", "use_metadata_tags", *tags, "Fête 1994.mov")
    install.run("restore", "Fête 1994.mov", "--segment-seconds", "0.25")
    assert read_numbers("Fête 1994.upreel.mp4") == FRAMES
    with av.open("Fête 1994.upreel.mp4") as result:
        assert (result.streams.video[0].codec_context.width, len(result.streams.audio)) == (192, 1)
        assert result.metadata["creation_time"].startswith("2020-05-06T07:08:09")
        assert result.metadata["title"] == "F\ufffdte"
    assert json.loads(install.run("compare", "Fête 1994.upreel.mp4", "Fête 1994.upreel.mp4", "--json"))


def test_every_stage_runs(install):
    make_video("tape.mkv", len(FRAMES))
    stages = ["--deinterlace", "field", "--repair", "tape,dust,flicker,shake,fade", "--fps", "60"]
    install.run("restore", "tape.mkv", *stages, "--grain", "0.3", "--report", "--also", "share", "-o", "out")
    assert len(read_times("out/tape.mkv")) == len(read_times("out/tape.share.mp4")) == 29
    assert "data:image/" in Path("out/tape.report.html").read_text("utf-8")


def test_the_web_page_is_served(install):
    make_video("videos/tape.mkv", 2)
    with (
        install.started("serve", "videos", "--port", "0", "--local") as server,
        requests.Session() as browser,
    ):
        url = server.stdout.readline().strip()
        assert "tape.mkv" in browser.get(url).text
        assert browser.get(urljoin(url, "/api/v1/openapi.json")).json()["paths"]


def test_a_community_checkpoint_is_previewed(install):
    """In torch's old format, which many of them are in, and which torch treats differently by version."""
    torch.save(random_weights(), "compact.pth", _use_new_zipfile_serialization=False)
    make_video("tape.mkv", len(FRAMES))
    install.run("preview", "tape.mkv", "--model", "compact.pth", "-o", "preview")
    assert "data:image/" in next(Path("preview").glob("*.html")).read_text()


def test_a_worker_restores_what_was_submitted(install, has_extras, redis_server, request, monkeypatch):
    source, output = make_video("tape.mkv", len(FRAMES)), "restored.mkv"
    if has_extras:
        request.getfixturevalue("postgres")
        bucket = request.getfixturevalue("s3")
        monkeypatch.setenv("UPREEL_STORAGE_URL", f"{bucket}/store")
        output = f"{bucket}/{output}"
    with Path("worker.log").open("w") as log, install.started("worker", "--device", "cpu", log=log) as worker:
        install.run("submit", source, "-o", output, "--segment-seconds", "0.25", "--wait")
        (found,) = json.loads(install.run("status", "--workers", "--json"))
        install.run("drain", found["name"])
        assert worker.wait() == 0
    paths.copy(output, "fetched.mkv")
    assert read_numbers("fetched.mkv") == FRAMES
    assert read_planes("fetched.mkv")[0][0].shape == (128, 192)
