"""What is particular to Windows, with upreel.exe driven from outside: names, kills and Ctrl-C."""

import json
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from tests.commands import QUICK, files_in
from tests.media_checker import faults_in
from tests.platforms.installs import python_processes, signal_all, windows_drive
from tests.servers import until
from tests.videos import make_video, read_numbers

pytestmark = [pytest.mark.wine, pytest.mark.usefixtures("away_from_the_checkout")]

SHORT_SEGMENTS = ("--segment-seconds", "0.2", *QUICK)


@pytest.fixture
def videos(wine):
    """An empty C:\\Videos."""
    shutil.rmtree(folder := windows_drive() / "Videos", ignore_errors=True)
    folder.mkdir()
    return folder


@pytest.fixture
def attach(wine, tmp_path_factory):
    """Make an empty drive, such as "e:", or a share, such as "unc/nas/tapes"."""

    def attach(device):
        link = windows_drive().parent / "dosdevices" / device
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(folder := tmp_path_factory.mktemp("drive"))
        return folder

    return attach


def test_real_footage_is_restored_beside_its_source(wine, videos, shared):
    source = shutil.copy(shared / "media" / "real" / "edit_list_bframes.mp4", videos / "Fête 1994.mp4")
    wine.run("restore", r"C:\Videos\Fête 1994.mp4")
    assert files_in(videos) == ["Fête 1994.mp4", "Fête 1994.upreel.mp4"]
    assert faults_in(shared, source, videos / "Fête 1994.upreel.mp4") == []


def test_a_whole_drive_is_restored_to_a_share_and_only_once(wine, attach):
    card, share = attach("e:"), attach("unc/nas/tapes")
    make_video(card / "祭り.mkv", 3), make_video(card / "DCIM" / "100 A" / "b.mkv", 3)
    for _ in range(2):
        wine.run("restore", "E:\\", "-o", "\\\\nas\\tapes\\", *QUICK)
    assert files_in(share) == ["DCIM/100 A/b.mkv", "祭り.mkv"]
    jobs = json.loads(wine.run("status", "--json"))
    assert sorted(job["output"] for job in jobs) == ["//nas/tapes/DCIM/100 A/b.mkv", "//nas/tapes/祭り.mkv"]
    assert "祭り.mkv" in wine.run("status")


def test_a_drop_folder_on_a_share_is_ingested_to_the_root_of_a_drive(wine, attach):
    disk, share = attach("e:"), attach("unc/nas/tapes")
    make_video(share / "drop" / "Fête 1994.mkv", 3)
    command = ("ingest", r"\\nas\tapes\drop", "-o", "E:\\", "--local", "--settle", "0", *QUICK)
    assert "Fête 1994.mkv" in wine.run(*command)
    assert wine.run(*command) == ""
    assert files_in(disk) == ["Fête 1994.mkv"]


def test_a_drive_that_is_not_there_is_refused(wine, videos):
    make_video(videos / "a.mkv", 3)
    with wine.started("restore", r"C:\Videos\a.mkv", "-o", r"Q:\restored", *QUICK) as process:
        (line,) = process.communicate()[1].splitlines()
    assert line.startswith("error: Q:/restored/a.mkv: cannot be written")


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_job_resumes_with_its_finished_segments(wine, videos, home, stop):
    make_video(videos / "Fête 1994.mkv", 100)
    command = ("restore", r"C:\Videos\Fête 1994.mkv", *SHORT_SEGMENTS)
    with wine.started(*command) as process:
        until(lambda: any(home.glob("store/jobs/*/000002-*")), 300)
        signal_all(signal.Signals[stop])
        _, said = process.communicate()
    if stop == "SIGINT":
        assert (process.returncode, "same command" in said, "Traceback" in said) == (130, True, False)
    assert files_in(videos) == ["Fête 1994.mkv"]
    wine.run(*command)
    assert read_numbers(videos / "Fête 1994.upreel.mkv") == list(range(100))
    (job,) = json.loads(wine.run("status", "--json"))
    steps = json.loads(wine.run("status", job["id"], "--json"))[0]["steps"]
    assert [step["attempts"] for step in steps[:3]] == [1, 1, 1]


def test_a_worker_outlasts_a_crash_and_hands_its_step_back_at_the_second_ctrl_c(wine, videos, redis_server):
    make_video(videos / "a.mkv", 400, (320, 240))
    job_id = wine.run("submit", r"C:\Videos\a.mkv").strip()
    log = Path("worker.log")
    with log.open("w") as file, wine.started("worker", log=file) as worker:
        until(lambda: "step=segment segment=0 attempt=1" in log.read_text(), 300)
        max(python_processes(), key=psutil.Process.create_time).kill()
        until(lambda: "step=segment segment=0 attempt=2" in log.read_text(), 300)
        signal_all(signal.SIGINT)
        until(lambda: "draining" in wine.run("status", "--workers"))
        signal_all(signal.SIGINT)
        assert worker.wait() == 0
    segment = json.loads(wine.run("status", job_id, "--json"))[0]["steps"][1]
    assert (segment["state"], segment["attempts"], segment["failures"]) == ("queued", 2, 1)
    assert "Traceback" not in log.read_text()
