"""What a still's header says of its picture: which way up it is, its levels, its labels and its timecode."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.commands import upreel
from tests.reels import view
from tests.scans import dpx, read_dpx
from tests.video.pipeline import frames_of, plan_for, restore
from tests.videos import ffmpeg, read_planes
from upreel.errors import SourceError
from upreel.video.color import SDR
from upreel.video.dpx import read_header, with_header
from upreel.video.pixels import LIMITED_RANGE

NTSC = Fraction(30000, 1001)
UPRIGHT = np.random.default_rng(0).integers(0, 1024, (16, 24, 3), np.uint32)
# By the direction of a stored line, and then that in which the lines follow each other.
STORED = {
    0: UPRIGHT,
    1: UPRIGHT[:, ::-1],
    2: UPRIGHT[::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT.swapaxes(0, 1),
    5: UPRIGHT[:, ::-1].swapaxes(0, 1),
    6: UPRIGHT[::-1].swapaxes(0, 1),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    0xFFFF: UPRIGHT,
}


def test_each_scan_is_turned_upright_by_its_own_header(tmp_path):
    for number, (code, picture) in enumerate(STORED.items()):
        (tmp_path / f"{number}.dpx").write_bytes(dpx(picture, orientation=code))
    frames = frames_of(tmp_path, plan_for(tmp_path))
    assert [np.array_equal(np.stack(frame, -1), UPRIGHT) for frame in frames] == [True] * len(STORED)


def bands(folder, **header):
    """Black, white and a level above white, in video levels."""
    folder.mkdir()
    picture = np.repeat(np.uint32([64, 940, 1000]), 16 * 48 * 3).reshape(48, 48, 3)
    (folder / "1.dpx").write_bytes(dpx(picture, rate=24, **header))
    return picture


@pytest.mark.parametrize(
    ("header", "flags", "expected"),
    [
        ({"levels": (64, 940)}, ("--codec", "h264", "--bit-depth", 8), [16, 235]),
        ({"levels": (64, 940)}, ("--codec", "prores4444", "--archival"), [64 * 4, 940 * 4]),
        ({"levels": (0, 1023)}, ("--codec", "h264", "--bit-depth", 8), [30, 217]),
        ({"levels": (64, 940), "transfer": 1}, ("--codec", "h264", "--bit-depth", 8), [30, 217]),
    ],
)
def test_video_levels_become_black_and_white(tmp_path, header, flags, expected):
    bands(tmp_path / "reel", **header)
    upreel("restore", tmp_path / "reel", "-o", tmp_path / "a.mov", "--model", "lanczos", "--scale", 1, *flags)
    [(luma, *_)] = read_planes(tmp_path / "a.mov")
    assert luma[[8, 24], 24] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("header", "levels"),
    [
        ({"levels": (64, 940), "transfer": 8}, (64, 940)),
        ({"transfer": 6}, (0, 1023)),
        ({"transfer": 13}, (2**32 - 1,) * 2),
    ],
)
def test_samples_and_labels_come_back_through_a_master(tmp_path, header, levels):
    picture = bands(tmp_path / "reel", **header)
    restore(tmp_path / "reel", tmp_path / "master.mkv", archival=True)
    with av.open(tmp_path / "master.mkv") as master:
        assert (master.streams.video[0].codec_context.color_range == LIMITED_RANGE) == (levels == (64, 940))
    restore(tmp_path / "master.mkv", tmp_path / "back", archival=True, container="dpx")
    [still] = (tmp_path / "back").iterdir()
    content = still.read_bytes()
    assert np.array_equal(read_dpx(still)[1], picture)
    assert struct.unpack_from(f"{'>' if content[:4] == b'SDPX' else '<'}I4xI", content, 784) == levels
    assert content[801] == content[802] == header["transfer"]


@pytest.mark.parametrize(
    ("rate", "timecode"),
    [
        (24, "23:59:59:23"),
        (NTSC, "01:00:00;29"),
        (48, "01:00:00:47"),
        (50, "01:00:00:45"),
        (2 * NTSC, "01:00:00;36"),
        (2 * NTSC, "01:00:00;59"),
        (60, "01:00:00:11"),
    ],
)
def test_a_written_timecode_is_read_alike_by_ffmpeg_and_upreel(tmp_path, monkeypatch, rate, timecode):
    monkeypatch.chdir(tmp_path)  # A filter's option cannot simply hold a drive's colon.
    (still := tmp_path / "1.dpx").write_bytes(with_header(dpx(UPRIGHT), Fraction(rate), timecode, SDR))
    assert read_header(still).timecode == timecode
    ffmpeg("-i", still, "-vf", "metadata=print:file=tags", "-f", "null", "-")
    assert f"timecode={timecode}" in (tmp_path / "tags").read_text()


@pytest.mark.parametrize("timecode", ["01:00:00:30", "01:00:00:45"])
def test_a_timecode_that_counts_single_frames_at_50_is_read_as_such(tmp_path, timecode):
    (still := tmp_path / "1.dpx").write_bytes(dpx(UPRIGHT, rate=50, timecode=timecode))
    assert read_header(still).timecode == timecode


def test_unrelated_photographs_are_not_a_reel_unless_given_a_rate(tmp_path):
    def save(*pictures):
        for number, picture in enumerate(pictures):
            Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(tmp_path / f"IMG_{number:04}.jpg")

    save(*(view(seed=seed) for seed in range(3)))
    with pytest.raises(SourceError, match="separate photographs"):
        plan_for(tmp_path)
    assert plan_for(tmp_path, source_fps=1).frame_count == 3
    save(view(seed=1), view(), view(across=3))
    assert plan_for(tmp_path).frame_count == 3
