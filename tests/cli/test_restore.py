import os
import shutil
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pytest
import torch
from PIL import Image

from tests.commands import QUICK, files_in, refusal, start_upreel, upreel, upreel_json
from tests.needs import posix_names
from tests.toy_engines import Smear, Stateless, doubled
from tests.videos import make_video, picture, read_numbers, read_planes, read_times, write_video
from upreel import restore
from upreel.engines.loader import Loaded
from upreel.storage.fleet import open_fleet


@pytest.fixture
def clip(tmp_path):
    return make_video(tmp_path / "in" / "clip.mp4", 10, audio=True)


@pytest.fixture
def use_engine(monkeypatch):
    def use(engine):
        monkeypatch.setattr("upreel.pipeline.model_cache.load_engine", lambda *_: Loaded(engine, (), "toy"))
        return engine

    return use


def test_with_no_flags_the_result_lies_beside_the_source(clip):
    output = clip.with_name("clip.upreel.mp4")
    assert upreel("restore", clip).stdout == f"{output.as_posix()}\n"
    assert read_numbers(output) == list(range(10))
    with av.open(output) as container:
        assert (container.streams.video[0].codec_context.width, len(container.streams.audio)) == (192, 1)
    (job,) = upreel_json("status")
    assert (job["state"], job["frames_done"], job["frames_total"], job["error"]) == ("done", 10, 10, None)


def test_running_again_skips_what_is_done_and_its_own_output(clip):
    upreel("restore", clip.parent, *QUICK)
    assert "done already" in upreel("restore", clip.parent, *QUICK).stderr
    assert files_in(clip.parent) == ["clip.mp4", "clip.upreel.mkv"]
    assert len(upreel_json("status")) == 1


@pytest.mark.parametrize("change", ["options", "source", "output"])
def test_an_output_that_no_longer_matches_is_replaced_only_on_request(clip, tmp_path, change):
    output = tmp_path / "out.mkv"
    command = ["restore", clip, "-o", output, *QUICK]
    upreel(*command)
    if change == "options":
        command += ["--scale", "3"]
    elif change == "source":
        make_video(clip, 11)
    else:
        output.write_text("edited")
    before = output.read_bytes()
    assert "--overwrite" in refusal(*command)
    assert output.read_bytes() == before
    upreel(*command, "--overwrite")
    assert output.read_bytes() != before


def test_a_deleted_output_is_made_again(clip, tmp_path):
    upreel("restore", clip, "-o", tmp_path / "out.mkv", *QUICK)
    (tmp_path / "out.mkv").unlink()
    upreel("restore", clip, "-o", tmp_path / "out.mkv", *QUICK)
    assert len(read_numbers(tmp_path / "out.mkv")) == 10


def test_a_folder_is_mirrored_and_a_bad_file_stops_nothing(tmp_path):
    for name in ("a.avi", "a.mkv", "sub/b.mkv", ".hidden/c.mkv"):
        make_video(tmp_path / "in" / name, 2, codec="mpeg4")
    (tmp_path / "in/sub/0-bad.mp4").write_text("not a video")
    (tmp_path / "in/sub/b.nfo").write_text("1")
    assert "0-bad.mp4" in refusal("restore", tmp_path / "in", "-o", tmp_path / "out", *QUICK)
    assert files_in(tmp_path / "out") == ["a.avi.mkv", "a.mkv.mkv", "sub/b.mkv"]


def test_namesakes_given_one_by_one_keep_apart(tmp_path):
    for name in ("a.avi", "a.mkv", "a.avi"):
        if not (tmp_path / name).exists():
            make_video(tmp_path / name, 2, codec="mpeg4")
        upreel("restore", tmp_path / name, *QUICK)
    assert files_in(tmp_path) == ["a.avi", "a.mkv", "a.mkv.upreel.mkv", "a.upreel.mkv"]


def test_a_folder_of_stills_is_one_source(tmp_path):
    (tmp_path / "scan").mkdir()
    for number in range(3):
        Image.fromarray(picture(number)).save(tmp_path / "scan" / f"{number}.png")
    (tmp_path / "scan" / "Thumbs.db").write_text("")
    upreel("restore", tmp_path / "scan", *QUICK)
    assert read_numbers(tmp_path / "scan.upreel.mkv") == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.mp4"], "no such file"),
        (["empty.mp4"], "empty"),
        (["text.mp4", "-o", "new/folder/out.mp4"], "not a video"),
        pytest.param(["pipe.mp4"], "pipe", marks=pytest.mark.posix),
        (["nothing"], "no videos"),
        (["clip.mp4", "--model", "lyte"], "did you mean lite"),
        (["clip.mp4", "--device", "cuda:99"], "not on this machine"),
        (["clip.mp4", "-o", "text.mp4/out.mp4"], "cannot be written"),
        (["clip.mp4", "-o", "out.avi"], ".mkv"),
        (["clip.mp4", "-o", "out.mkv", "--container", "mp4"], "does not suit"),
        (["clip.mp4", "-o", "x" * 300 + ".mp4"], "too long"),
        (["clip.mp4", "-o", "clip.mp4", "--overwrite"], "source"),
        pytest.param(["clip.mp4", "-o", "link.mp4", "--overwrite"], "source", marks=pytest.mark.posix),
        (["clip.mp4", "-o", ".", "--overwrite"], "source"),
        (["clip.mp4", "text.mp4", "-o", "out.mp4"], "give it a folder"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(clip, monkeypatch, arguments, cause):
    monkeypatch.chdir(clip.parent)
    (clip.parent / "empty.mp4").touch()
    (clip.parent / "text.mp4").write_text("hello")
    (clip.parent / "nothing").mkdir()
    if os.name == "posix":
        (clip.parent / "link.mp4").symlink_to(clip)
        os.mkfifo("pipe.mp4")
    before, content = sorted(clip.parent.iterdir()), clip.read_bytes()
    assert cause in refusal("restore", *arguments)
    assert (sorted(clip.parent.iterdir()), clip.read_bytes()) == (before, content)


def test_an_output_never_replaces_another_source(tmp_path):
    sources = [make_video(tmp_path / name, 2) for name in ("a.mkv", "out/a.mkv", "out/a.mkv.mkv")]
    contents = [source.read_bytes() for source in sources]
    assert (
        "is a source too"
        in upreel("restore", *sources, "-o", tmp_path / "out", "--overwrite", *QUICK, status=1).stderr
    )
    assert [source.read_bytes() for source in sources] == contents


def test_a_wrong_value_is_a_wrong_command_line(clip):
    assert "1920x1080" in refusal("restore", clip, "--fit", "large", status=2)


@pytest.mark.parametrize(
    "name",
    ["-dash 'c' %d [red]", *posix_names('a:b "d"', "two\nlines", "\x1b[31m<b>", "caf\udce9")],
)
def test_any_name_is_only_a_name(clip, name):
    source = clip.rename(clip.with_name(f"{name}.mp4"))
    printed = upreel("restore", *QUICK, "--", source).stdout + upreel("status").stdout
    assert (
        len(read_numbers(shutil.copy(source.with_name(f"{name}.upreel.mkv"), clip.with_suffix(".mkv")))) == 10
    )
    assert "\x1b" not in printed
    assert ascii(name)[1:-1].replace("\\'", "'") in printed
    assert upreel_json("status")[0]["source"] == source.as_posix()


@pytest.mark.parametrize("model", ["lite", "lanczos"])
def test_segments_and_tiles_leave_no_mark(tmp_path, model):
    source = make_video(tmp_path / "in.mkv", 30, cuts=[17])
    common = ("restore", source, "--codec", "ffv1", "--model", model)
    upreel(*common, "-o", tmp_path / "whole.mkv")
    upreel(*common, "-o", tmp_path / "pieces.mkv", "--segment-seconds", "0.25", "--tile", "48")
    assert len(upreel_json("status", upreel_json("status")[1]["id"])[0]["steps"]) > 4
    for whole, pieces in zip(
        *(read_planes(tmp_path / name) for name in ("whole.mkv", "pieces.mkv")), strict=True
    ):
        assert np.abs(whole[0].astype(int) - pieces[0]).max() <= 1
        assert (whole[0] != pieces[0]).mean() < 0.001


@pytest.mark.parametrize("cut", [8, 9, 10, 11])
def test_no_trace_of_a_shot_crosses_its_cut(tmp_path, use_engine, cut):
    use_engine(Smear(delay=2))
    shots = [picture(number, shot=int(number >= cut)) for number in range(20)]
    parts = {"both": shots, "first": shots[:cut], "second": shots[cut:]}
    restored = {}
    for name, pictures in parts.items():
        source = write_video(tmp_path / f"{name}.mkv", pictures, codec="ffv1")
        upreel("restore", source, "--codec", "ffv1")
        restored[name] = [planes[0] for planes in read_planes(tmp_path / f"{name}.upreel.mkv")]
    np.testing.assert_array_equal(restored["both"], restored["first"] + restored["second"])


def test_animation_on_twos_takes_half_the_model_calls(tmp_path, use_engine):
    engine = use_engine(Stateless())
    source = write_video(tmp_path / "in.mkv", [picture(number // 2) for number in range(24)], codec="ffv1")
    upreel("restore", source, "-o", tmp_path / "out.mkv", *QUICK)
    assert engine.frames_seen == 12
    assert read_numbers(tmp_path / "out.mkv") == [number // 2 for number in range(24)]
    assert read_times(tmp_path / "out.mkv") == read_times(source)


def test_a_model_that_returns_nan_publishes_nothing(clip, tmp_path, use_engine):
    use_engine(Stateless(lambda frames: doubled(frames) * torch.nan))
    assert "NaN" in refusal("restore", clip, "-o", tmp_path / "out" / "clip.mkv")
    assert not (tmp_path / "out").exists()


def test_running_out_of_memory_shrinks_the_tiles_and_goes_on(clip, tmp_path, use_engine):
    def cramped(frames):
        if frames.shape[-1] > 64:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return doubled(frames)

    use_engine(Stateless(cramped, halo=None, overlap=8))
    result = upreel("restore", clip, "-o", tmp_path / "out.mkv", "--segment-seconds", "0.2", *QUICK)
    assert result.stderr.count("ran out of memory") == 1
    assert read_numbers(tmp_path / "out.mkv") == list(range(10))


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
@pytest.mark.posix
def test_after_a_kill_it_resumes_with_its_finished_segments(tmp_path, stop):
    source, output = make_video(tmp_path / "in.mkv", 150), tmp_path / "out" / "out.mkv"
    command = ("restore", source, "-o", output, "--segment-seconds", "0.1", *QUICK)
    record = open_fleet(local=True).record

    def finished():
        steps = [
            step for job in record.in_state("running", "queued", "done") for step in record.steps(job.id)
        ]
        return {step.index: step.finished_at for step in steps if step.artifact}

    process = start_upreel(*command)
    while not finished():
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(signal.Signals[stop])
    _, said = process.communicate()
    if stop == "SIGINT":
        assert (process.returncode, "same command" in said, "Traceback" in said) == (130, True, False)
    kept = finished()
    assert not output.exists()
    upreel(*command)
    assert kept.items() < finished().items()
    assert read_numbers(output) == list(range(150))
    assert files_in(output.parent) == ["out.mkv"]


@pytest.mark.posix
def test_ten_times_the_frames_take_no_more_memory(tmp_path):
    def peak(frames):
        source = make_video(tmp_path / f"{frames}.mkv", frames, (480, 360), options={"preset": "ultrafast"})
        process = start_upreel("restore", source, "--model", "nearest", "--encoder-preset", "ultrafast")
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(300) < 1.15 * peak(30)


@pytest.mark.parametrize(
    "arguments", [["--help"], ["status"], ["submit", "clip.mp4"], ["ingest", ".", "-o", "out"]]
)
def test_commands_that_run_no_model_import_neither_torch_nor_pyav(clip, arguments):
    code = (
        "import sys; from upreel.cli import main; main(standalone_mode=False); "
        "sys.exit(' '.join({'torch', 'av'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=clip.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def stop_after_a_segment(*arguments, **options):
    def stop(progress):
        if progress.frames_done > 6:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        restore(*arguments, model="nearest", codec="ffv1", segment_seconds=0.2, on_progress=stop, **options)


def test_a_slip_in_a_flag_costs_no_finished_segment(clip, home):
    stop_after_a_segment(clip)
    (first,) = (home / "store").glob("jobs/*/0*")
    upreel("restore", clip, "--model", "nearest", "--container", "mkv", "--start", "99", status=1)
    assert first.exists()
    (job,) = upreel_json("restore", clip, *QUICK, "--segment-seconds", "0.2")
    assert [step["attempts"] for step in upreel_json("status", job["id"])[0]["steps"]] == [1, 1, 2, 1]


def test_segments_made_with_other_options_go_once_the_output_is_made(clip, home):
    stop_after_a_segment(clip)
    assert files_in(home / "store" / "jobs")
    upreel("restore", clip, *QUICK)
    assert not files_in(home / "store" / "jobs")


def test_overwrite_may_be_given_when_resuming(clip):
    stop_after_a_segment(clip)
    clip.with_name("clip.upreel.mkv").write_text("in the way")
    upreel("restore", clip, *QUICK, "--segment-seconds", "0.2", "--overwrite")
    assert len(read_numbers(clip.with_name("clip.upreel.mkv"))) == 10


def test_a_star_may_catch_the_outputs_of_the_last_run(clip):
    for _ in range(2):
        upreel("restore", *clip.parent.iterdir(), *QUICK)
    assert files_in(clip.parent) == ["clip.mp4", "clip.upreel.mkv"]


def test_a_failed_job_does_not_hide_a_done_one(clip):
    upreel("restore", clip, *QUICK)
    refusal("restore", clip, *QUICK, "--overwrite", "--start", "99")
    assert "done already" in upreel("restore", clip, *QUICK).stderr


def test_names_that_only_look_partial_are_taken(tmp_path):
    for name in ("Wedding.Part.1/a.mkv", "~1987.mkv"):
        make_video(tmp_path / "in" / name, 2)
    upreel("restore", tmp_path / "in", "-o", tmp_path / "out", *QUICK)
    assert files_in(tmp_path / "out") == files_in(tmp_path / "in")


def test_files_of_one_name_from_two_folders_both_get_an_output(tmp_path):
    sources = [make_video(tmp_path / folder / "a.mkv", frames) for folder, frames in (("x", 2), ("y", 3))]
    for _ in range(2):
        outputs = upreel("restore", *sources, "-o", tmp_path / "out", *QUICK).stdout.splitlines()
        assert [len(read_numbers(output)) for output in outputs] == [2, 3]
    assert len(upreel_json("status")) == 2
