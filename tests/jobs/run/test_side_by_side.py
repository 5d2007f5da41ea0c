"""Several of a local job's segments at once: how many, what a fault does, and which frames they give."""

import threading

import numpy as np
import psutil
import pytest

from tests.commands import upreel
from tests.fake_machine import install_machine
from tests.fleet import stand_in
from tests.videos import make_video, read_planes
from upreel.jobs.run import side_by_side
from upreel.jobs.run.local import run_local
from upreel.machine.helper import Helper
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.storage.sql.claims import Planned


@pytest.fixture
def three_at_once(yard, monkeypatch):
    monkeypatch.setenv("UPREEL_STEPS_AT_ONCE", "3")


@pytest.fixture(scope="module")
def dvd(tmp_path_factory):
    source = make_video(tmp_path_factory.mktemp("dvd") / "dvd.mkv", frames=2, size=(720, 480))
    return Pipeline("cpu").plan(source, Options(container="mkv"), lambda frames: None)


@pytest.mark.parametrize(
    ("cores", "free_gb", "segments", "frames", "counts"),
    [
        (2, 64, 20, 600, [1]),
        (16, 64, 20, 600, [4]),
        (64, 256, 20, 600, [16]),
        (64, 16, 20, 600, [3, 4, 5]),
        (64, 2, 20, 600, [1]),
        (64, 256, 2, 600, [2]),
        (64, 256, 20, 10, [1]),
    ],
)
def test_cores_memory_and_work_each_bound_the_count(
    yard, monkeypatch, dvd, cores, free_gb, segments, frames, counts
):
    monkeypatch.delenv("UPREEL_STEPS_AT_ONCE")
    install_machine(monkeypatch, cores, free_gb)
    job, spans = yard.add("a", local=True), [(n * frames, (n + 1) * frames) for n in range(segments)]
    step = yard.fleet.claims.claim_next(job.id, "test", "cpu").step
    yard.fleet.claims.finish_plan(step, Planned(dvd.model_dump_json(), spans, "any", None))
    assert side_by_side.segments_at_once(yard.fleet, yard.now(job), Pipeline("cpu")) in counts


def test_a_segment_that_is_held_up_is_passed_and_progress_stays_in_the_callers_thread(
    yard, run_here, three_at_once
):
    job, seen = yard.add("a", 5, local=True), []
    yard.trap("segment a 0", "gate")

    def watch(progress):
        seen.append((threading.current_thread(), progress))
        if yard.journal.count("after finish_segment") == 4 and (yard.traps / "segment a 0.sprung").exists():
            yard.lift("segment a 0")

    run_here(job, watch)
    yard.assert_done(job)
    done = [progress.frames_done for _, progress in seen if progress.stage == "segment"]
    assert done == sorted(done) and done[-1] == 50
    assert {thread for thread, _ in seen} == {threading.current_thread()}


def test_ctrl_c_hands_back_every_segment_and_the_job_resumes(yard, run_here, three_at_once):
    job, held = yard.add("a", 5, local=True), [f"segment a {index}" for index in (1, 2, 3)]
    for point in held:
        yard.trap(point, "gate")

    def interrupt(progress):
        if all((yard.traps / f"{point}.sprung").exists() for point in held):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_here(job, interrupt)
    assert yard.steps(job, "state") == ["done", "done", *["queued"] * 4, "held"]
    assert "crew" not in [thread.name for thread in threading.enumerate()]
    seen = []
    run_here(job, seen.append)
    yard.assert_done(job)
    assert (seen[0].frames_done, set(yard.steps(job, "failures"))) == (10, {0})


@pytest.mark.parametrize(("fault", "state"), [("bug", "done"), ("refusal", "failed")])
def test_a_crash_is_tried_again_and_a_refusal_stops_the_others(yard, run_here, three_at_once, fault, state):
    job = yard.add("a", 4, local=True)
    yard.trap("segment a 1", fault)
    if state == "failed":
        yard.trap("segment a 0", "gate")
    assert run_here(job).state == state


def test_no_segment_is_begun_once_the_caller_says_to_stop(yard, run_here, three_at_once):
    job = yard.add("a", 5, local=True)

    def go_on():
        return yard.steps(job, "attempt").count(1) < 3

    assert run_local(yard.fleet, job.id, stand_in.Pipeline(), go_on=go_on).live
    assert yard.steps(job, "state") == [*["done"] * 3, *["queued"] * 3, "held"]


def test_two_at_once_give_the_same_frames_as_one(tmp_path, monkeypatch):
    source, helpers, call = make_video(tmp_path / "in.mkv", frames=24, cuts=[13]), set(), Helper.call
    monkeypatch.setattr(Helper, "call", lambda helper, *rest: helpers.add(helper) or call(helper, *rest))
    children = psutil.Process().children()
    for count in "12":
        monkeypatch.setenv("UPREEL_STEPS_AT_ONCE", count)
        upreel(
            "restore", source, "-o", tmp_path / f"{count}.mkv", "--codec", "ffv1", "--segment-seconds", 0.3
        )
    assert len(helpers) == 2 and psutil.Process().children() == children
    for ours, theirs in zip(read_planes(tmp_path / "1.mkv"), read_planes(tmp_path / "2.mkv"), strict=True):
        assert all(map(np.array_equal, ours, theirs))
