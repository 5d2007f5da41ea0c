"""What earlier releases stored must open whole. `freeze.py` made each numbered folder beside this file."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import text

from tests.commands import files_in, refusal, start_upreel, upreel, upreel_json
from tests.formats.freeze import CHECKPOINT, FINISHED, HALF_DONE, PAGE_PRESET, REPORTS, ROOT
from tests.videos import read_planes, read_times
from upreel.engines.loader import load_engine
from upreel.presets import resolve_options
from upreel.storage.fleet import open_fleet
from upreel.version import PICTURES_REVISION

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*/"))

since_format_2 = pytest.mark.parametrize("frozen", FORMATS[1:], ids=lambda folder: folder.name, indirect=True)


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def frozen(request, tmp_path, monkeypatch):
    """Thaws a release's files and home into the working folder, and gives the folder that they came from."""
    folder = request.param
    shutil.copytree(folder / "files", tmp_path, dirs_exist_ok=True)
    for name, mtime_ns in json.loads((folder / "mtimes.json").read_text()).items():
        os.utime(tmp_path / name, ns=(mtime_ns, mtime_ns))
    with closing(sqlite3.connect(tmp_path / "home" / "upreel.db")) as database:
        database.executescript(
            (folder / "upreel.sql").read_text().replace(ROOT.as_posix(), tmp_path.as_posix())
        )
    monkeypatch.setenv("UPREEL_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return folder


def stored_json(frozen, name):
    stored = (frozen / "json" / f"{name}.json").read_text()
    return json.loads(stored.replace(ROOT.as_posix(), Path.cwd().as_posix()))


def job_of(name):
    (job,) = (job for job in upreel_json("status") if job["output"].endswith(f"out/{name}.mkv"))
    return upreel_json("status", job["id"])[0]


def flags(options):
    """Python's options as a command's words."""
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            yield "--" + name.replace("_", "-") + ("" if each is True else f"={each}")


def differences(made, expected):
    """For each plane of each frame, how far every sample is from the expected one."""
    assert read_times(made) == read_times(expected)
    frames = zip(read_planes(made), read_planes(expected), strict=True)
    return [np.abs(a.astype(int) - b) for planes in frames for a, b in zip(*planes, strict=True)]


def keys_in(value, path=""):
    """Every key of a JSON value, at any depth, by its path."""
    if isinstance(value, list):
        return {path}.union(*(keys_in(item, path) for item in value))
    if isinstance(value, dict):
        return {path}.union(*(keys_in(item, f"{path}.{key}") for key, item in value.items()))
    return {path}


def test_every_job_is_listed_as_it_was(frozen):
    lasting = ("id", "state", "source", "output", "frames_total", "error", "priority", "local", "created_at")
    then, now = (
        [[job[key] for key in lasting] for job in jobs]
        for jobs in (stored_json(frozen, "status"), upreel_json("status"))
    )
    assert {state for _, state, *_ in then} == {"queued", "running", "done", "failed", "cancelled"}
    # No step of a half-done job is running any longer.
    assert now == [[id, state.replace("running", "queued"), *rest] for id, state, *rest in then]
    assert all(job["work_seconds"] > 0 for job in upreel_json("status", "--state", "done"))


def finish(name):
    """Run a half-done job's command again. Returns the job, and whether it kept its finished segments."""
    before = job_of(name)
    kept = [step for step in before["steps"] if step["kind"] == "segment" and step["state"] == "done"]
    upreel("restore", f"in/{name}.mkv", "-o", "out", *flags(HALF_DONE[name]))
    after = job_of(name)
    assert (after["id"], after["state"], after["options"]) == (before["id"], "done", before["options"])
    assert kept and read_times(f"out/{name}.mkv") == read_times(f"expected/{name}.mkv")
    return after, all(step in after["steps"] for step in kept)


@since_format_2
def test_a_half_done_job_whose_code_and_weights_are_here_keeps_its_segments(frozen):
    with open_fleet().database.writing() as connection:
        connection.execute(text(f"UPDATE jobs SET pictures_revision = {PICTURES_REVISION}"))
        hashed = "UPDATE plans SET json = json_set(json, '$.weights_sha256', :today)"
        connection.execute(text(hashed), {"today": load_engine("lite").sha256})
    job, kept_segments = finish("half-done")
    assert kept_segments and not job["warnings"]
    assert differences("out/half-done.mkv", "expected/half-done.mkv")[0].max() == 0


def test_a_half_done_job_whose_code_or_weights_are_gone_is_made_afresh_with_its_own_options(frozen):
    job, kept_segments = finish("half-done")
    assert not kept_segments and "planned again" in job["warnings"][0]
    as_then = {"repair": "off", "deinterlacer": "bwdif"} if frozen.name == "1" else {}
    upreel("restore", "in/half-done.mkv", "-o", "fresh.mkv", *flags(HALF_DONE["half-done"] | as_then))
    assert max(map(np.max, differences("out/half-done.mkv", "fresh.mkv"))) == 0


@since_format_2
def test_the_half_mended_tape_is_made_afresh_at_its_new_rate_with_its_viewing_copy(frozen):
    job, kept_segments = finish("tape")
    assert not kept_segments and "planned again" in job["warnings"][0]
    upreel("restore", "in/tape.mkv", "-o", "fresh.mkv", *flags(HALF_DONE["tape"]))
    assert max(map(np.max, differences("out/tape.mkv", "fresh.mkv"))) == 0
    assert read_times("out/tape.share.mp4") == read_times("expected/tape.share.mp4")


@since_format_2
@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_job_is_skipped_and_keeps_every_file(frozen, name):
    def contents(folder):
        return {file: (folder / file).read_bytes() for file in files_in(folder)}

    words = (word.partition("@")[0] for word in flags(FINISHED[name]))  # Models have no versions now.
    result = upreel("restore", f"in/{name}.mkv", "-o", "out", *words)
    assert "done already" in result.stderr
    assert contents(Path("out")) == contents(frozen / "files" / "out")


@since_format_2
def test_the_report_still_verifies_its_outputs(frozen):
    assert [report["problems"] for report in upreel_json("verify", "out/archived.mkv")] == [[]]
    Path("out/archived.share.mp4").write_bytes(b"another")
    (report,) = upreel_json("verify", "out/archived.mkv", status=1)
    assert [(Path(each["path"]).name, each["trouble"]) for each in report["problems"]] == [
        ("archived.share.mp4", "changed")
    ]


@since_format_2
def test_the_page_s_preset_means_what_was_typed(frozen):
    assert resolve_options({"preset": "from-page"}) == resolve_options(PAGE_PRESET)
    upreel("restore", "in/done.mkv", "-o", "from-page.mp4", "--preset", "from-page")
    assert read_planes("from-page.mp4")[0][0].shape[0] == 60


@since_format_2
def test_a_user_s_checkpoint_makes_the_pictures_that_it_made(frozen):
    upreel("restore", "in/done.mkv", "-o", "trained.mkv", "--model", CHECKPOINT, "--codec", "ffv1")
    upreel("restore", "in/done.mkv", "-o", "plain.mkv", "--model", "lanczos", "--codec", "ffv1")
    # Motion and blur are measured a little differently now.
    own, plain = (
        max(map(np.mean, differences(f"{name}.mkv", "expected/trained.mkv"))) for name in ("trained", "plain")
    )
    assert own < 0.15 * plain


def test_finished_jobs_are_skipped(frozen):
    if frozen.name == "1":
        Path("in/done.srt").write_text("1\n00:00:00,000 --> 00:00:00,100\nRelease 0.1 passed this over\n")
    (passed_over := Path("drop/dropped.mkv.srt")).write_text("1\n00:00:00,000 --> 00:00:00,100\nOld\n")
    os.utime(passed_over, (1, 1))
    assert "done already" in upreel("restore", "in/done.mkv", "-o", "out").stderr
    assert upreel("ingest", "drop", "-o", "out/dropped", "--local", "--settle", "0", "--redo").output == ""
    assert len(upreel_json("status")) == len(stored_json(frozen, "status"))


def test_an_options_file_that_a_finished_job_ignored_is_obeyed_only_with_overwrite(frozen):
    Path("in/upreel.toml").write_text("scale = 1")
    command = ("restore", "in/done.mkv", "-o", "out/done.mkv")
    said = upreel(*command).stderr
    assert "done already" in said and "without upreel.toml" in said
    upreel(*command, "--overwrite")
    assert read_planes("out/done.mkv")[0][0].shape == read_planes("in/done.mkv")[0][0].shape
    assert "without upreel.toml" not in upreel(*command).stderr


@pytest.mark.parametrize("frozen", FORMATS[:1], indirect=True)
def test_a_finished_job_is_made_again_only_when_that_is_asked_for(frozen):
    command = ("restore", "in/done.mkv", "-o", "out")
    assert "other weights; --overwrite" in upreel(*command).stderr
    assert "exists already" in refusal(*command, "--repair", "auto")
    assert "done already" not in upreel(*command, "--overwrite").stderr
    assert upreel(*command, "--overwrite").stderr.endswith("done.mkv: done already\n")


def test_a_worker_does_the_queued_job_and_the_cancelled_one_once_it_is_retried(frozen, redis_server):
    upreel("retry", job_of("cancelled")["id"])
    with start_upreel("worker", "--device", "cpu") as worker:
        try:
            upreel("wait")
        finally:
            worker.terminate()
    assert read_planes("out/queued.mkv")[0][0].shape == (72, 96)
    assert read_planes("out/cancelled.mkv")[0][0].shape == (128, 128)


@pytest.mark.parametrize("name", [*REPORTS, "status-job"])
def test_json_keeps_every_key(frozen, name):
    command = REPORTS.get(name) or ["status", job_of("half-done")["id"]]
    # The doctor fails for want of a Redis.
    then = keys_in(stored_json(frozen, name)) - {".versions"}  # The changelog says that models have none.
    assert then <= keys_in(upreel_json(*command, status=int(name == "doctor")))
