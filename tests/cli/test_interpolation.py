"""--fps, --slow and --interpolator, in whole jobs."""

import av
import numpy as np
import pytest

from tests.commands import refusal, upreel, upreel_json
from tests.rife_weights import made_up, real_40
from tests.scenery import as_bytes, psnr, view
from tests.videos import ffmpeg, make_video, read_planes, read_times, write_video
from upreel import restore

SIZE = (64, 48)
PLAIN = ("--model", "lanczos", "--scale", 1, "--codec", "ffv1", "--deinterlace", "off")


def panning(path, places, **settings):
    return write_video(path, as_bytes(view(SIZE, at) for at in places), options={"crf": "0"}, **settings)


def restored(source, *flags, name="out.mkv"):
    upreel("restore", source, "-o", source.with_name(name), "--overwrite", *PLAIN, *flags)
    return source.with_name(name)


def lumas(path):
    return np.array([planes[0] for planes in read_planes(path)])


def test_doubling_keeps_the_frames_and_the_sound_and_adds_the_true_ones_between(tmp_path):
    source = panning(tmp_path / "in.mkv", range(0, 12, 3), audio=True)
    output = restored(source, "--fps", "2x", "--report")
    made = lumas(output)
    assert np.diff(read_times(output)) == pytest.approx([0.02] * 7)
    assert np.array_equal(made[::2], lumas(source)) and np.array_equal(made[7], made[6])
    assert psnr(made[1:7:2], np.array(as_bytes(view(SIZE, at) for at in (1.5, 4.5, 7.5)))) > 40
    with av.open(output) as container:
        assert container.streams.audio[0].codec_context.name == "aac"


@pytest.mark.parametrize("flags", [("--fps", 60, "--model", "lite"), ("--fps", 4)])
def test_the_frames_are_the_same_however_long_the_segments_and_never_mix_two_shots(tmp_path, flags):
    shots = [view(SIZE, 2 * at, seed=at // 5) / 4 + (40, 160)[at // 5] for at in range(10)]
    source = write_video(tmp_path / "in.mkv", as_bytes(shots))
    made = lumas(restored(source, *flags))
    assert np.array_equal(lumas(restored(source, *flags, "--segment-seconds", 0.12)), made)
    assert made.mean((1, 2)) == pytest.approx(np.repeat([72, 192], len(made) // 2), abs=5)


def test_animation_on_twos_moves_on_every_frame(tmp_path):
    made = lumas(restored(panning(tmp_path / "in.mkv", np.repeat([0, 4, 8], 2)), "--fps", "2x"))
    assert psnr(made[:9], np.array(as_bytes(view(SIZE, at) for at in range(9)))) > 38


def test_new_frames_have_the_very_levels_of_kept_ones(tmp_path):
    source = write_video(tmp_path / "in.mkv", as_bytes([view(SIZE)] * 4), options={"crf": "0"}, rate=10)
    first, *others = read_planes(restored(source, "--fps", 25, "--scale", 2, "--bit-depth", 10))
    assert all(
        np.array_equal(plane, own) for frame in others for plane, own in zip(first, frame, strict=True)
    )


def test_interpolation_follows_deinterlacing(tmp_path):
    source = panning(tmp_path / "in.mkv", range(2))
    assert len(lumas(restored(source, "--deinterlace", "field", "--fps", "2x"))) == 8


@pytest.mark.parametrize(("name", "start"), [("out.mkv", 0), ("out.mp4", 0.4)])
def test_slow_motion_stretches_sound_subtitles_and_chapters(tmp_path, name, start):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:01,500\nHello\n")
    chapters = "".join(
        f"[CHAPTER]\nTIMEBASE=1/10\nSTART={at}\nEND={at + 10}\ntitle=a\\=b\\;{at}\n" for at in (0, 10)
    )
    (tmp_path / "chapters").write_text(f";FFMETADATA1\n{chapters}")
    ffmpeg(
        *(
            "-f",
            "lavfi",
            "-i",
            "color=s=32x32:r=5:d=2",
            "-i",
            tmp_path / "a.srt",
            "-i",
            tmp_path / "chapters",
        ),
        *("-f", "lavfi", "-i", "aevalsrc='sin(2*PI*440*t)*between(t,1,1.5)/2':d=2:s=16000"),
        *("-map", 0, "-map", 1, "-map", 3, "-map_chapters", 2, "-c:a", "flac", source := tmp_path / "in.mkv"),
    )
    output = restored(source, "--slow", 3, "--start", start, "--codec", "h264", name=name)
    begins, ends = 3 * (1 - start), 3 * (1.5 - start)
    assert np.diff(read_times(output)) == pytest.approx([0.2] * round((2 - start) * 15 - 1))
    with av.open(output) as container:
        chapters = [
            (each["start"] * each["time_base"], each["metadata"]["title"]) for each in container.chapters()
        ]
        line = next(packet for packet in container.demux(subtitles=0) if b"Hello" in bytes(packet))
        assert chapters == [(0, "a=b;0"), (pytest.approx(begins), "a=b;10")]
        assert [line.pts * line.time_base, line.duration * line.time_base] == pytest.approx([begins, 1.5])
    with av.open(output) as container:
        sound = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)]).astype(float)
    heard = np.flatnonzero(abs(sound) > abs(sound).max() / 2) / 16000
    assert [heard[0], heard[-1], len(sound) / 16000] == pytest.approx([begins, ends, ends + 1.5], abs=0.15)
    assert abs(np.fft.rfft(sound)).argmax() * 16000 / len(sound) == pytest.approx(440, abs=5)


def test_inspect_status_and_the_python_interface_count_output_frames(tmp_path):
    source = make_video(tmp_path / "in.mkv", 3, (32, 32))
    planned = upreel_json("inspect", source, "--fps", 50, "--slow", 2)["output"]
    assert (planned["frames"], planned["rate"], planned["seconds"]) == (12, 50, 0.24)
    restore(source, tmp_path / "out.mkv", model="lanczos", fps=50, slow=2)
    assert upreel_json("status")[0]["frames_done"] == 12 == len(read_times(tmp_path / "out.mkv"))


def test_a_dry_run_and_a_preview_show_output_frames(tmp_path):
    source = make_video(tmp_path / "in.mkv", 2, (32, 32))
    flags = ("--model", "lanczos", "--fps", "2x", "--slow", 2)
    assert upreel_json("restore", source, "-o", tmp_path / "out.mkv", "--dry-run", *flags)[0]["frames"] == 8
    upreel("preview", source, "-o", tmp_path / "preview", *flags)
    assert '"rate": 50.0' in next(tmp_path.rglob("*.html")).read_text()


def test_an_output_past_the_limit_is_refused_by_a_job_and_by_its_dry_run(tmp_path):
    source = make_video(tmp_path / "in.mkv", 60, (32, 32), rate=1)
    for dry in ((), ("--dry-run",)):
        result = upreel(
            "restore", source, "-o", tmp_path / "o.mkv", "--fps", 1000, "--slow", 100, *dry, status=1
        )
        assert "past the limit of 5,000,000 frames" in result.output


def test_real_rife_weights_find_the_frame_between(tmp_path):
    made = lumas(restored(panning(tmp_path / "in.mkv", (0, 6)), "--fps", "2x", "--interpolator", real_40()))
    assert psnr(made[1, :, 8:-8], view(SIZE, 3)[0, :, 8:-8]) > 32


def test_an_interpolator_is_no_model_and_a_model_no_interpolator(tmp_path):
    source, rife = make_video(tmp_path / "in.mkv", 2), made_up(tmp_path / "flownet.pkl")
    command = ("restore", source, "-o", tmp_path / "out.mkv", "--fps", "2x")
    assert "give it to --interpolator" in refusal(*command, "--model", rife)
    assert "lite: is not RIFE" in refusal(*command, "--interpolator", "lite")
    assert upreel_json("models", "info", rife)["architecture"] == "RIFE 4.25"
