import re

import pytest

from tests.commands import QUICK, refusal, upreel, upreel_json
from tests.videos import make_video
from upreel.storage.fleet import open_fleet
from upreel.storage.sql.claims import Planned


@pytest.fixture
def job_id(tmp_path):
    result = upreel("submit", make_video(tmp_path / "[red].mkv", 2), *QUICK)
    assert "will run once Redis and a worker are up" in result.stderr
    return result.stdout.strip()


def claim_next(fleet, job_id):
    ticket = fleet.backlog.tickets_of([job_id])[0]
    return fleet.claims.claim(ticket.step_id, ticket.sent_at, "w1", "cpu").step


def plan(fleet, job_id, queue="any"):
    fleet.roster.check_in("w1", "cpu")
    fleet.claims.finish_plan(claim_next(fleet, job_id), Planned("{}", [(0, 500), (500, 1000)], queue, "abc"))


def test_submitting_again_gives_the_same_job(job_id, tmp_path):
    assert upreel("submit", tmp_path, *QUICK).stdout.split() == [job_id]
    assert job_id in refusal("submit", tmp_path, *QUICK, "--scale", "3")
    assert job_id in refusal("restore", tmp_path, *QUICK)


@pytest.mark.posix
def test_a_name_stays_text(tmp_path):
    job_id = upreel("submit", make_video(tmp_path / "[red]<b>\x1b[2J.mkv", 2), *QUICK).stdout.strip()
    for shown in (upreel("status").stdout, upreel("status", job_id[:5]).stdout):
        assert "[red]<b>\\x1b[2J.mkv" in shown


def test_status_says_what_a_job_is_waiting_for(job_id):
    def waiting_for():
        return upreel_json("status", job_id)[0]["waiting_for"]

    assert "upreel worker" in waiting_for()
    plan(open_fleet(), job_id, "gpu")
    assert "GPU" in waiting_for()
    upreel("pause")
    assert "paused" in waiting_for()
    assert "paused" in upreel("status").stdout


def test_rates_and_time_left_reach_status_and_metrics(job_id):
    fleet = open_fleet()
    plan(fleet, job_id)
    fleet.claims.renew(claim_next(fleet, job_id), 200, 4.0)
    (job,) = upreel_json("status", "--state", "running")
    assert (job["frames_done"], job["frames_per_second"], job["seconds_left"]) == (200, 4, 200)
    assert re.search(r"20% of 1,000 +4\.0 +3 min", upreel("status").stdout)
    assert re.search(r"w1 +cpu +\w+ +segment 0 of", upreel("status", "--workers").stdout)
    samples = dict(line.split() for line in upreel("metrics").stdout.splitlines() if not line.startswith("#"))
    wanted = {
        "backlog_frames": 800,
        "backlog_seconds": 200,
        'jobs{state="running"}': 1,
        'workers{device="cpu"}': 1,
    }
    assert {name: float(samples[f"upreel_{name}"]) for name in wanted} == wanted


@pytest.mark.posix
def test_a_collector_that_has_the_metrics_file_open_reads_it_whole(job_id, tmp_path):
    file = tmp_path / "upreel.prom"
    upreel("metrics", "-o", file)
    with file.open() as collector:
        upreel("pause")
        upreel("metrics", "-o", file)
        assert collector.read().endswith("upreel_paused 0\n")
    assert file.read_text() == upreel("metrics").stdout


def test_wait_fails_for_a_job_that_did_not_end_well(job_id):
    upreel("cancel", job_id)
    assert "cancelled" in refusal("wait", job_id)
    assert upreel_json("status", "--state", "queued") == []


def test_options_are_shown_as_they_are_typed(tmp_path):
    make_video(tmp_path / "a.mkv", 2)
    options = "crop 2:0:4:0", "encoder-option tune=film", "also share"
    flags = [word for option in options for word in f"--{option}".split()]
    shown = upreel("status", upreel("submit", tmp_path / "a.mkv", *flags).stdout.split()[0]).stdout
    assert all(option in shown for option in options) and "{" not in shown


def test_an_unknown_job_is_one_line():
    assert "no such job" in refusal("status", "abc")


def test_submitting_again_can_make_a_job_urgent(job_id, tmp_path):
    fleet = open_fleet()
    (before,) = fleet.backlog.tickets_of([job_id])
    upreel("submit", tmp_path, *QUICK, "--priority", "urgent")
    (after,) = fleet.backlog.tickets_of([job_id])
    assert after.lane.rank < before.lane.rank
