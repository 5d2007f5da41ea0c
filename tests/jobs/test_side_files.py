"""Side files count as part of the source, and side outputs as part of the output."""

import json

import pytest

from tests.commands import QUICK, files_in, refusal, upreel, upreel_json
from tests.scans import make_reel, write_cube
from tests.sounds import make_sound, pitches_at
from tests.videos import make_video
from upreel import UpreelError, restore
from upreel.jobs.run.runner import StepRunner
from upreel.pipeline.pipeline import Pipeline
from upreel.storage.files import paths
from upreel.storage.fleet import open_fleet


@pytest.fixture
def tape(tmp_path):
    (tmp_path / "in").mkdir()
    return make_video(tmp_path / "in/tape.mkv", frames=5)


def sound_for(tape, pitch):
    tape.with_suffix(".wav").unlink(missing_ok=True)
    return make_sound(tape.with_suffix(".wav"), [pitch], seconds=0.2)


def test_sound_that_changes_fails_its_job_and_is_new_work_afterwards(tape, tmp_path):
    sound_for(tape, 440)
    with pytest.raises(UpreelError, match=r"tape\.wav: changed during its job"):
        restore(
            tape,
            tmp_path / "out",
            model="nearest",
            on_progress=lambda at: at.frames_done and sound_for(tape, 880),
        )
    command = ("restore", tape, "-o", tmp_path / "out", *QUICK)
    upreel(*command)
    assert "done already" in upreel(*command).stderr
    sound_for(tape, 660)
    assert "exists already" in refusal(*command)


def test_a_side_file_that_is_missing_or_would_be_overwritten_is_refused_at_once(tape, tmp_path):
    assert "no.wav: there is no such file" in refusal("submit", tape, *QUICK, "--audio", tmp_path / "no.wav")
    old = make_video(tmp_path / "b.share.mp4", frames=2, audio=True)
    command = ("submit", tape, "-o", tmp_path / "b.mkv", *QUICK, "--also", "share")
    assert "b.share.mp4: exists already" in refusal(*command)
    assert "would replace" in refusal(*command, "--audio", old, "--overwrite")
    assert upreel_json("status") == []


def test_a_deleted_side_output_is_made_again_and_is_never_taken_for_a_source(tape):
    command = ("restore", tape.parent, "-o", tape.parent, "--model", "nearest", "--container", "mov")
    upreel(*command, "--also", "share")
    assert "done already" in upreel(*command, "--also", "share").stderr
    tape.with_suffix(".share.mp4").unlink()
    upreel(*command, "--also", "share")
    assert files_in(tape.parent) == ["tape.mkv", "tape.mov", "tape.share.mp4"]


def test_a_drop_folder_takes_sound_that_arrives_late_and_keeps_it_when_that_is_removed(tape, tmp_path):
    def scan():
        return upreel("ingest", tape.parent, "-o", tmp_path / "out", "--local", "--settle", 0, *QUICK).stdout

    assert scan()
    sound = sound_for(tape, 440)
    assert scan() and not scan()
    sound.unlink()
    assert not scan()
    assert pitches_at(tmp_path / "out/tape.mkv", [0.05]) == [440]


def test_a_worker_gets_a_reel_s_sound_from_the_bucket_and_its_lut_from_the_store(s3, tmp_path):
    make_reel(tmp_path / "in/reel", 3)
    make_sound(tmp_path / "in/reel/optical.wav", [440], seconds=0.2)
    make_sound(tmp_path / "in/reel.wav", [880], seconds=0.2)
    paths.copy(str(tmp_path / "in"), f"{s3}/in")
    write_cube(lut := tmp_path / "print.cube", lambda rgb: 1 - rgb)
    options = ("--preset", "copy", "--also", "share", "--lut", lut, "--report")
    job_id = upreel("submit", f"{s3}/in/reel", "-o", f"{s3}/out", *options).stdout.strip()
    paths.remove(str(tmp_path / "in"))
    lut.unlink()

    fleet = open_fleet()
    runner = StepRunner(fleet, Pipeline("cpu"))
    while claim := fleet.claims.claim_next(job_id, "worker", "cpu"):
        assert runner.run(claim).error is None
    paths.copy(f"{s3}/out", str(tmp_path / "out"))
    upreel("verify", tmp_path / "out/reel.mkv")
    assert [pitches_at(tmp_path / "out/reel.mkv", [0], track) for track in (0, 1)] == [[440], [880]]
    sources = json.loads((tmp_path / "out/reel.report.json").read_text())["sources"]
    assert [source["name"] for source in sources] == ["reel", "optical.wav", "reel.wav", "print.cube"]
