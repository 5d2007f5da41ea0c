"""Publishing replaces and removes only what is ours to, and several outputs survive an interruption."""

from pathlib import Path

import pytest

from upreel.options import Options
from upreel.storage.files import buckets, paths
from upreel.storage.sql.transaction import JobTransaction

BESIDE = {"beside": ["a.share.mp4", "a.sha256"]}


@pytest.fixture(params=["disk", "s3"])
def folder(request, yard):
    return request.getfixturevalue("s3") if request.param == "s3" else yard.outputs.as_posix()


@pytest.fixture
def put(yard, folder):
    def put(name, text="mine"):
        (yard.folder / "file").write_text(text)
        paths.copy(str(yard.folder / "file"), f"{folder}/{name}")

    return put


def contents(folder):
    return {name: paths.read(f"{folder}/{name}").decode() for name in paths.files_below(folder)}


def stills_job(yard, folder):
    return yard.add("a", local=True, overwrite=True, output=f"{folder}/a", options=Options(container="png"))


def test_stills_replace_a_longer_earlier_output_whole(yard, run_here, folder, put):
    earlier = run_here(stills_job(yard, folder))
    put("a/frame000009.png")
    with yard.fleet.database.writing() as connection:
        JobTransaction(connection, earlier.id).set_job(output_stat=paths.stat(earlier.output))
    assert run_here(stills_job(yard, folder)).state == "done"
    assert list(contents(folder)) == ["a/frame000001.png"]


@pytest.mark.parametrize("name", ["wedding.mkv", "portrait.png", "scans/frame000001.png", "frame000009.png"])
def test_stills_never_remove_a_file_that_upreel_did_not_write(yard, run_here, folder, put, name):
    put(f"a/{name}")
    assert name in run_here(stills_job(yard, folder)).error
    assert contents(folder) == {f"a/{name}": "mine"}


def test_a_longer_folder_of_someone_s_frames_is_refused_before_any_frame_is_made(yard, run_here):
    (yard.outputs / "a").mkdir()
    for number in range(1, 22):
        (yard.outputs / "a" / f"frame{number:06}.png").touch()
    assert "frame000021.png" in run_here(stills_job(yard, yard.outputs)).error
    assert yard.work_begun == ["plan a"]


def test_side_outputs_are_published_and_replace_only_upreel_s_own(yard, run_here, folder, put):
    def run():
        paths.remove(f"{folder}/a.mkv")
        return run_here(yard.add("a", local=True, asks=BESIDE, output=f"{folder}/a.mkv"))

    assert run().state == run().state == "done"
    assert contents(folder) == {"a.mkv": "0\n1\n", "a.sha256": "a.sha256", "a.share.mp4": "a.share.mp4"}
    put("a.share.mp4")
    assert "a.share.mp4: appeared or changed" in run().error
    assert contents(folder) == {"a.sha256": "a.sha256", "a.share.mp4": "mine"}


@pytest.mark.parametrize("staging_lost", [False, True])
def test_an_interruption_between_two_renames_is_made_good(yard, run_here, staging_lost):
    job = yard.add("a", local=True, asks=BESIDE)
    yard.trap("after _rename", "ctrl-c")
    with pytest.raises(KeyboardInterrupt):
        run_here(job)
    assert [path.name for path in yard.outputs.glob("a.*")] == ["a.sha256"]
    if staging_lost:
        paths.remove(str(Path(yard.now(job).staged).parent))
    assert run_here(job).state == "done"
    assert list(contents(str(yard.outputs))) == ["a.mkv", "a.sha256", "a.share.mp4"]
    assert [event for event in yard.journal if event.startswith("committed _rename")][-1].endswith("a.mkv")
    assert yard.work_begun.count("assemble a") == 1 + staging_lost


def test_no_staging_folder_is_left_above_an_output_folder_that_publishing_made(yard, run_here):
    job = yard.add("a", local=True, asks=BESIDE, output=str(yard.outputs / "new/a.mkv"))
    yard.trap("after _rename", "ctrl-c")
    with pytest.raises(KeyboardInterrupt):
        run_here(job)
    assert run_here(job).state == "done"
    assert [path.name for path in yard.outputs.iterdir()] == ["new"]


def test_segments_that_are_folders_pass_through_a_bucket(yard, run_here, s3, monkeypatch):
    monkeypatch.setenv("UPREEL_STORAGE_URL", f"{s3}/store")
    yard.assert_done(run_here(yard.add("a", local=True, asks=BESIDE)))


@pytest.mark.parametrize(("bad_uploads", "left"), [(1, {"a.mkv": "0\n1\n"}), (3, {})])
def test_an_upload_that_the_server_garbles_is_no_success(yard, run_here, s3, monkeypatch, bad_uploads, left):
    upload, garbled = buckets.upload, [[b"0\n9\n"]] * bad_uploads
    monkeypatch.setattr(
        buckets, "upload", lambda url, content, size: upload(url, garbled.pop() if garbled else content, size)
    )
    job = run_here(yard.add("a", local=True, output=f"{s3}/a.mkv"))
    assert (job.state, contents(s3)) == ("done" if left else "failed", left)


def test_an_output_that_cannot_be_written_fails_its_job_before_the_plan(yard, run_here, s3):
    for output in (f"{s3}-mistyped/a.mkv", f"{yard.outputs}/{'long' * 100}/a.mkv"):
        assert "cannot be written" in run_here(yard.add("a", local=True, output=output)).error
    assert yard.work_begun == []
