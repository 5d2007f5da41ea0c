"""Steering real workers: order, routing, cancel, pause and drain."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.servers import Redis, until
from upreel.options import Options

pytestmark = pytest.mark.usefixtures("redis_server")

slow = pytest.mark.soak


def test_jobs_finish_one_after_another_by_priority_and_local_jobs_are_left_alone(yard):
    local = yard.submit("local", local=True)
    priorities = {"last": "background", "second": "normal", "third": "normal", "first": "urgent"}
    jobs = [yard.submit(name, priority=priority) for name, priority in priorities.items()]
    worker = yard.worker()
    yard.assert_done(*jobs)
    assert [event.split()[1] for event in yard.work_begun] == [
        name for name in ("first", "second", "third", "last") for _ in range(4)
    ]
    assert yard.steps(local, "attempt") == [0]
    assert f"job={jobs[0].id} step=segment segment=1 attempt=1" in worker.log


def test_cancel_stops_a_running_segment_and_pause_holds_its_retry(yard):
    yard.trap("segment a 1", "gate")
    job = yard.submit("a", segments=3)
    worker = yard.worker()
    yard.sprung("segment a 1")
    assert json.loads(yard.run("cancel", "--all", "--json").stdout) == {"cancelled": [job.id]}
    until(lambda: "fenced" in worker.log)
    assert list(yard.outputs.iterdir()) == []

    yard.run("pause")
    yard.run("retry", job.id)
    worker.reconciles(2)
    assert yard.work_begun == ["plan a", "segment a 0", "segment a 1"]
    yard.run("resume")
    yard.assert_done(job)
    assert yard.steps(job, "attempt") == [1, 1, 2, 1, 1]


@pytest.mark.parametrize(
    "way", ["sigterm", pytest.param("drain", marks=slow), pytest.param("ctrl-c", marks=slow)]
)
def test_a_draining_worker_finishes_its_segment_takes_no_other_and_exits(yard, way):
    yard.trap("segment a 0", "gate")
    job = yard.submit("a")
    worker = yard.worker()
    yard.sprung("segment a 0")
    (seen,) = yard.fleet.roster.all()
    assert (seen.device, seen.step.name, seen.alive) == ("cpu", "segment 0", True)
    if way == "drain":
        assert yard.run("drain", seen.name[:-2]).exit_code == 0
    elif way == "sigterm":
        worker.process.terminate()
    else:
        os.killpg(worker.pid, signal.SIGINT)
    until(lambda: yard.fleet.roster.is_draining(seen.name))
    yard.lift("segment a 0")
    assert worker.exit_status() == 0
    assert yard.steps(job, "state") == ["done", "done", "queued", "held"]
    assert set(yard.steps(job, "failures")) == {0}
    assert not yard.fleet.roster.get(seen.name).alive


@pytest.mark.parametrize("way", ["twice", "every process"])
@slow
def test_a_worker_stopped_in_haste_hands_its_segment_back(yard, way):
    yard.trap("segment a 0", "gate")
    job = yard.submit("a")
    worker = yard.worker()
    yard.sprung("segment a 0")
    if way == "twice":
        worker.process.terminate()
        until(lambda: yard.fleet.roster.all()[0].state == "draining")
        worker.process.terminate()
    else:
        worker.signal_all(signal.SIGTERM)
    assert worker.exit_status() == 0
    assert yard.steps(job, "state") == ["done", "queued", "queued", "held"]
    assert set(yard.steps(job, "failures")) == {0}


@slow
def test_a_worker_drains_while_the_queue_is_paused_or_redis_is_down(yard, redis_server):
    yard.run("pause")
    yard.submit("a")
    paused, cut_off = yard.worker().ready(), yard.worker().ready()
    paused.process.terminate()
    assert paused.exit_status() == 0
    redis_server.stop()
    until(lambda: "cannot be reached" in cut_off.log)
    cut_off.process.terminate()
    assert cut_off.exit_status() == 0
    assert yard.work_begun == []


@slow
def test_gpu_segments_wait_without_duplicates_until_gpu_workers_join(yard, redis_server):
    heavy, light = yard.submit("heavy", asks={"gpu": True}), yard.submit("light")
    cpu = yard.worker()
    yard.assert_done(light)
    cpu.reconciles(4)
    assert yard.steps(heavy, "state") == ["done", "queued", "queued", "held"]
    assert "resent" not in cpu.log

    host = yard.worker("all", FLEET_TEST_DEVICES="cuda:0 cuda:1", CUDA_VISIBLE_DEVICES="5,7").ready(devices=2)
    yard.assert_done(heavy)
    assert set(yard.steps(heavy, "device")[1:3]) <= {"cuda:0", "cuda:1"}
    cards = {
        worker.device: {
            child.environ()["CUDA_VISIBLE_DEVICES"] for child in psutil.Process(worker.pid).children()
        }
        for worker in yard.fleet.roster.all()
    }
    assert cards == {"cpu": {"-1"}, "cuda:0": {"5"}, "cuda:1": {"7"}}
    host.process.terminate()
    assert host.exit_status() == 0


@slow
def test_the_supervisor_replaces_a_worker_that_is_killed(yard):
    host = yard.worker("all", FLEET_TEST_DEVICES="cuda:0 cuda:1").ready(devices=2)
    os.kill(yard.fleet.roster.all()[0].pid, signal.SIGKILL)
    host.ready(devices=3)
    assert [worker.device for worker in yard.fleet.roster.all()] == ["cuda:0", "cuda:0", "cuda:1"]


def test_a_worker_with_another_database_says_so(yard, tmp_path):
    job = yard.submit("a")
    stranger = yard.worker(UPREEL_HOME=str(tmp_path / "elsewhere"))
    assert stranger.exit_status() == 1
    assert "serves another fleet" in stranger.log and "secret" not in stranger.log
    assert not Path(job.output).exists()


@slow
def test_a_worker_with_another_redis_says_so(yard, tmp_path):
    yard.worker().ready()
    with Redis(tmp_path) as other:
        stranger = yard.worker(UPREEL_BROKER_URL=other.url)
        assert stranger.exit_status() == 1
    assert "workers do not use Redis" in stranger.log


def test_a_job_that_needs_nvenc_goes_only_to_a_worker_that_has_it(yard):
    job = yard.submit("a", options=Options(codec="av1_nvenc"))
    yard.worker("cuda:0", FLEET_TEST_ENCODERS="h264_nvenc")
    yard.assert_done(yard.submit("b", options=Options(codec="h264_nvenc")))
    assert yard.steps(job, "attempt") == [0]
    assert "a worker with the encoder av1_nvenc" in yard.run("status").stdout


def test_a_cards_further_workers_take_all_but_large_models(yard):
    heavy = yard.submit("heavy", asks={"gpu": True})
    yard.trap("segment heavy 0", "gate")
    host = yard.worker("cuda:0", UPREEL_STEPS_AT_ONCE="2")
    yard.sprung("segment heavy 0")
    yard.assert_done(yard.submit("light"))
    assert yard.steps(heavy, "state") == ["done", "running", "queued", "held"]
    host.process.terminate()
    yard.lift("segment heavy 0")
    assert host.exit_status() == 0
