"""What goes wrong on the way out is caught, and leaves nothing running."""

import errno
import subprocess
import sys
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import psutil
import pytest

from tests.video.pipeline import OWN_TAGS, frames_of, ignore, plan_for, restore, write_segments
from tests.videos import ffmpeg, make_video, read_numbers
from upreel.errors import VerificationError
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles
from upreel.video.write.assemble import assemble
from upreel.video.write.encode import encode_segment
from upreel.video.write.verify import verify


@pytest.fixture
def source(tmp_path):
    return make_video(tmp_path / "a.mp4", 75, audio=True)


@pytest.fixture
def plan(source):
    return plan_for(source)


@pytest.fixture
def segments(source, plan, tmp_path):
    return write_segments(source, plan, tmp_path, 25)


def join(source, plan, segments, output=None, on_frames=ignore):
    assemble(
        TrackFiles(source_at(source)), plan, segments, output or source.with_name("out"), OWN_TAGS, on_frames
    )


@pytest.mark.parametrize(
    ("index", "complaint"), [(1, "from frame 45"), (2, "expected 75 frames, .* hold 70")]
)
def test_an_encoder_that_stops_early_is_caught(source, plan, segments, index, complaint):
    encode_segment(segments[index], plan, 25 * index, islice(frames_of(source, plan), 20))
    with pytest.raises(VerificationError, match=complaint):
        join(source, plan, segments)


@pytest.mark.parametrize("kept_share", [0, 0.01, 0.7])
def test_a_segment_cut_short_is_caught(source, plan, segments, kept_share):
    content = segments[1].read_bytes()
    segments[1].write_bytes(content[: int(len(content) * kept_share)])
    with pytest.raises(VerificationError):
        join(source, plan, segments)


def test_segments_out_of_order_are_caught(source, plan, segments):
    with pytest.raises(VerificationError, match="segment 1"):
        join(source, plan, segments[::-1])


@pytest.mark.parametrize(("codec", "container"), [("h264", "mkv"), ("h264", "mp4"), ("hevc", "mp4")])
def test_segments_whose_encoders_wrote_other_headers_still_join(source, tmp_path, codec, container):
    plan, other = (
        plan_for(source, codec=codec, container=container, encoder_preset=preset)
        for preset in ("fast", "ultrafast")
    )
    segments = write_segments(source, plan, tmp_path, 25)
    encode_segment(segments[1], other, 25, frames_of(source, plan)[25:50])
    join(source, plan, segments)
    verify(source.with_name("out"), plan, TrackFiles(source_at(source)), ignore)
    assert read_numbers(source.with_name("out")) == list(range(75))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (["-c", "copy", "-bsf:v", r"noise=drop=gte(n\,74)"], "75, but it is 74|expected frame 7"),
        (["-c", "copy", "-bsf:v", "setts=pts=PTS*1.01:dts=DTS*1.01"], r"expected frame \d+ at"),
        (["-c", "copy", "-an"], "audio streams to be 1, but it is 0"),
        (["-c", "copy", "-bsf:a", r"noise=drop=gte(n\,20)"], r"to end at 3\.0"),
        (["-c", "copy", "-aspect", "2"], "shown at 1.500:1, but it is 2.000:1"),
        (["-c:a", "copy", "-s", "64x64"], "96x64, but it is 64x64"),
        (["-c", "copy", "-bsf:v", r"noise=amount=eq(n\,30)*3"], "decode"),
    ],
)
def test_an_output_that_differs_from_the_plan_is_refused(source, tmp_path, spoil, complaint):
    plan = restore(source, tmp_path / "good.mkv")
    ffmpeg("-i", tmp_path / "good.mkv", *spoil, tmp_path / "bad.mkv")
    with pytest.raises(VerificationError, match=complaint):
        verify(tmp_path / "bad.mkv", plan, TrackFiles(source_at(source)), ignore)


def test_an_anamorphic_master_keeps_its_shape_in_mxf(tmp_path):
    ffmpeg("-i", make_video(tmp_path / "a.mp4", 2, (320, 256)), "-aspect", "16:9", tmp_path / "a.mkv")
    restore(tmp_path / "a.mkv", tmp_path / "out.mxf", archival=True, codec="dnxhr")
    with av.open(tmp_path / "out.mxf") as result:
        assert result.streams.video[0].sample_aspect_ratio == Fraction(64, 45)


def test_stills_of_a_very_squeezed_picture_pass(tmp_path):
    source = make_video(tmp_path / "a.mp4", 1, (64, 64))
    plan = restore(source, tmp_path / "out", codec="png", aspect="4:1", archival=True)
    assert plan.display_aspect / Fraction(*plan.output_size) == 4


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_as_one(source, plan, segments, capfd):
    with pytest.raises(OSError) as encoding:
        encode_segment(Path("/dev/full"), plan, 0, frames_of(source, plan))
    with pytest.raises(OSError) as joining:
        join(source, plan, segments, Path("/dev/full"))
    assert (encoding.value.errno, joining.value.errno, capfd.readouterr().err) == (
        errno.ENOSPC,
        errno.ENOSPC,
        "",
    )


def test_cancelling_the_join_ends_ffmpeg(source, plan, segments):
    before, running = set(psutil.Process().children()), []

    def cancel(frames):
        running.extend(set(psutil.Process().children()) - before)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        join(source, plan, segments, on_frames=cancel)
    assert [child.is_running() for child in running] == [False]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_ffmpeg_dies_with_a_parent_that_is_killed():
    script = (
        "from upreel.video.ffmpeg import run_ffmpeg\n"
        "with run_ffmpeg('-re -f lavfi -i nullsrc=d=60 -f null -'.split(), 'none', lambda: None):\n"
        "    print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [child] = psutil.Process(parent.pid).children()
        parent.kill()
    _, alive = psutil.wait_procs([child], timeout=3)
    assert not alive or child.status() == psutil.STATUS_ZOMBIE
