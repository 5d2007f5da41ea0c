import re

import pytest

from tests.commands import QUICK, refusal, upreel, upreel_json
from tests.videos import make_video
from upreel.storage.fleet import open_fleet
from upreel.storage.sql import backlog, transaction
from upreel.storage.sql.claims import Planned
from upreel.version import __version__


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
    assert re.search(rf"w1 +cpu +{__version__} +\w+ +segment 0 of", upreel("status", "--workers").stdout)
    samples = dict(line.split() for line in upreel("metrics").stdout.splitlines() if not line.startswith("#"))
    wanted = {
        "backlog_frames": 800,
        "backlog_seconds": 200,
        'jobs{state="running"}': 1,
        'workers{device="cpu"}': 1,
        f'worker_version{{worker="w1",version="{__version__}"}}': 1,
        "redis_up": 0,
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


def test_status_says_when_redis_cannot_be_reached_unless_there_is_no_fleet(
    redis_server, tmp_path, monkeypatch
):
    job_id = upreel("submit", make_video(tmp_path / "a.mkv", 2), *QUICK).stdout.strip()
    open_fleet().roster.check_in("w1", "cpu")
    assert "Redis" not in upreel("status").stdout and upreel_json("metrics")["redis_up"] == 1
    redis_server.stop()
    said = upreel("status").stdout
    assert "Redis at" in said and "waiting for Redis" in said and redis_server.password not in said
    upreel("cancel", job_id)
    open_fleet().roster.check_out("w1")
    monkeypatch.delenv("UPREEL_BROKER_URL")
    monkeypatch.setattr("upreel.workers.broker.Broker", None)
    assert "Redis" not in upreel("status").stdout and upreel_json("metrics")["redis_up"] is None


def test_a_job_is_running_and_its_time_passes_only_while_a_step_runs(job_id, monkeypatch):
    fleet, clock = open_fleet(), [0]
    for module in (transaction, backlog):
        monkeypatch.setattr(module, "now", lambda connection: clock[0])

    def after(seconds):
        clock[0] += seconds
        (job,) = upreel_json("status", job_id)
        assert (
            upreel_json("metrics")["jobs"][job["state"]]
            == len(upreel_json("status", "--state", job["state"]))
            == 1
        )
        return job["state"], job["work_seconds"]

    plan(fleet, job_id)
    assert after(1000) == ("queued", 0)
    step = claim_next(fleet, job_id)
    assert after(5) == ("running", 0)
    fleet.claims.renew(step, 1, None)
    assert after(59) == ("running", 5)
    assert after(2) == ("queued", 5), "its worker has died, and no other is there to notice"


def test_a_local_job_stops_running_with_its_process(yard):
    job = yard.add("a", local=True)
    with yard.fleet.lock_of(job.id):
        yard.fleet.claims.claim_next(job.id, "worker", "cpu")
        assert upreel_json("status")[0]["state"] == "running"
    assert upreel_json("status")[0]["state"] == "queued"


def test_restore_says_whose_job_it_replaces(yard, tmp_path):
    output = tmp_path / "out.mkv"
    queued = yard.add("a", local=True, output=str(output))
    assert (
        f"job {queued.id} is cancelled"
        in upreel("restore", make_video(tmp_path / "b.mkv", 2), "-o", output, *QUICK).stderr
    )
    old, new = upreel_json("status")
    assert (old["replaced_by"], new["replaced_by"]) == (new["id"], None)
    assert f"replaced by job {new['id']}" in refusal("wait", queued.id)


def test_an_unknown_job_is_one_line():
    assert "no such job" in refusal("status", "abc")


def test_submitting_again_can_make_a_job_urgent(job_id, tmp_path):
    fleet = open_fleet()
    (before,) = fleet.backlog.tickets_of([job_id])
    upreel("submit", tmp_path, *QUICK, "--priority", "urgent")
    (after,) = fleet.backlog.tickets_of([job_id])
    assert after.lane.rank < before.lane.rank
