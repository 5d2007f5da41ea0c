"""The steps run in one process, as `restore` runs them, with the stand-in's work."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.fleet import stand_in
from tests.servers import until
from upreel.errors import UnreachableError, WorkerError
from upreel.jobs.run.local import Progress
from upreel.jobs.run.runner import StepRunner
from upreel.storage.files import paths
from upreel.storage.files.store import thumbnail_key


def at_segment(act, frames_done=10):
    """A progress callback that acts once, when the first segment has been made."""
    pending = [act]
    return lambda progress: progress == Progress("segment", frames_done, 20) and pending and pending.pop()()


@pytest.mark.posix
def test_a_job_ends_with_its_output_and_nothing_else(yard, run_here):
    job = yard.add("a", local=True, output=str(yard.outputs / "new" / "folder" / os.fsdecode(b"caf\xe9.mkv")))
    seen = []
    done = run_here(job, seen.append)
    yard.assert_done(job)
    assert [path for path in yard.outputs.rglob("*") if "upreel" in path.name] == []
    assert yard.stored(job) == []
    assert (done.frames_done, done.frames_total, done.output_stat) == (20, 20, paths.stat(job.output))
    assert [step.frames_done for step in seen if step.stage == "segment"] == [0, 10, 10, 20]


def test_the_first_segment_settles_the_tile_and_a_running_job_has_a_thumbnail(yard, run_here):
    job, thumbnails = yard.add("a", local=True), []
    run_here(job, at_segment(lambda: thumbnails.append(yard.fleet.store.read(thumbnail_key(job.id)))))
    assert [event for event in yard.journal if event.startswith("tile")] == ["tile 100", "tile 100"]
    assert thumbnails == [b"jpeg"]


@pytest.mark.parametrize("point", ["plan a", "segment a 1", "assemble a", "before _rename", "after _rename"])
def test_ctrl_c_leaves_a_job_that_resumes_without_redoing_finished_steps(yard, run_here, point):
    job = yard.add("a", local=True)
    yard.trap(point, "ctrl-c")
    with pytest.raises(KeyboardInterrupt):
        run_here(job)
    assert yard.now(job).state == "queued" and not yard.fleet.is_running(job.id)
    run_here(job)
    yard.assert_done(job)
    assert len(yard.work_begun) == 4 + (not point.endswith("_rename"))
    assert set(yard.steps(job, "failures")) == {0}
    assert list(yard.outputs.iterdir()) == [Path(job.output)]


def test_a_step_left_running_by_a_killed_process_is_taken_over_at_once(yard, run_here):
    job = yard.add("a", local=True)
    yard.fleet.claims.claim_next(job.id, "killed", "cpu")
    assert run_here(job).state == "done"
    assert yard.steps(job, "failures") == [0, 0, 0, 0]


def test_a_second_run_of_one_job_waits_for_the_first(yard, run_here, caplog):
    job = yard.add("a", local=True)
    yard.trap("segment a 0", "gate")
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(run_here, job)
        yard.sprung("segment a 0")
        second = pool.submit(run_here, job)
        until(lambda: "another process" in caplog.text)
        yard.lift("segment a 0")
    assert first.result().state == second.result().state == "done"
    assert yard.steps(job, "attempt") == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("fault", "tries", "error"),
    [
        ("refusal", 1, "the model refuses"),
        ("disk-full", 1, "free some space"),
        ("bug", 3, "a bug"),
        ("no-memory", 3, "ran out of memory"),
    ],
)
def test_a_failed_job_leaves_no_folder_and_a_retry_keeps_its_segments(yard, run_here, fault, tries, error):
    job = yard.add("a", local=True, output=str(yard.outputs / "new" / "a.mkv"))
    yard.trap("assemble a", f"{fault} always")
    failed = run_here(job)
    assert failed.state == "failed" and error in failed.error
    assert yard.work_begun.count("assemble a") == tries
    assert list(yard.outputs.iterdir()) == []
    (yard.traps / "assemble a").unlink()
    yard.fleet.record.retry(job.id)
    run_here(job)
    yard.assert_done(job)


@pytest.mark.parametrize(
    ("change", "error"),
    [(lambda source: source.write_text('{"segments": 22}'), "changed"), (Path.unlink, "moved or deleted")],
)
@pytest.mark.parametrize("frames_done", [10, 20])
def test_a_source_that_changes_or_goes_fails_its_job(yard, run_here, change, error, frames_done):
    job = yard.add("a", local=True)
    failed = run_here(job, at_segment(lambda: change(Path(job.source)), frames_done))
    assert failed.state == "failed" and f"a.json: {'was ' * ('moved' in error)}{error}" in failed.error
    assert list(yard.outputs.iterdir()) == []


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_that_appears_at_the_output_is_replaced_only_if_that_was_asked(yard, run_here, overwrite):
    job = yard.add("a", local=True, overwrite=overwrite)
    ended = run_here(job, at_segment(lambda: Path(job.output).write_text("mine")))
    assert (ended.state, Path(job.output).read_text()) == (
        ("done", "0\n1\n") if overwrite else ("failed", "mine")
    )


def test_a_lost_share_stops_the_run_and_is_not_written_to(yard, run_here):
    job = yard.add("a", local=True)

    def unmount():
        yard.outputs.rename(yard.folder / "away")
        yard.outputs.mkdir()

    with pytest.raises(UnreachableError, match="out cannot be reached"):
        run_here(job, at_segment(unmount))
    yard.outputs.rmdir()
    (yard.folder / "away").rename(yard.outputs)
    run_here(job)
    yard.assert_done(job)


def test_a_cancel_from_elsewhere_ends_a_local_run(yard, run_here):
    job = yard.add("a", local=True)
    yard.trap("segment a 1", "gate")
    threading.Thread(target=lambda: yard.sprung("segment a 1") or yard.fleet.record.cancel(job.id)).start()
    assert run_here(job).state == "cancelled"
    assert yard.stored(job) == ["000000-1.segment", "thumbnail.jpg"]


def test_a_job_too_large_for_its_disk_is_warned_of(yard, run_here, caplog):
    done = run_here(yard.add("a", local=True, asks={"bytes": 10**18}))
    assert "GB is free" in done.warnings[0] and done.warnings[0] in caplog.text


@pytest.mark.parametrize(
    ("self_test", "result", "state", "failures"),
    [
        (None, "failed", "failed", 1),
        (WorkerError("no FFmpeg"), "handed back", "queued", 0),
        (OSError(), "crashed", "queued", 1),
    ],
)
def test_only_a_sound_machine_may_fail_a_job(yard, run_here, self_test, result, state, failures):
    job = yard.add("a", local=True)
    yard.trap("plan a", "refusal")
    runner = StepRunner(yard.fleet, stand_in.Pipeline(), self_test=Mock(side_effect=self_test))
    assert runner.run(yard.fleet.claims.claim_next(job.id, "worker", "cpu")).result == result
    assert (yard.now(job).live, yard.steps(job, "failures")) == (state == "queued", [failures])
