"""Scene cuts are found, and nothing else is taken for one."""

import numpy as np
import pytest

from tests.commands import upreel
from tests.reels import view
from tests.video.pipeline import plan_for
from tests.videos import make_video, picture, read_planes, write_video
from upreel.frames import Size


def cuts_in(tmp_path, pictures, **options):
    return plan_for(write_video(tmp_path / "a.mkv", pictures, codec="ffv1"), **options).cuts


@pytest.mark.parametrize("cuts", [(), (1,), (29,), (7, 19), (10, 13, 16, 19)])
def test_cuts_are_found(tmp_path, cuts):
    assert plan_for(make_video(tmp_path / "a.mp4", 30, cuts=cuts)).cuts == cuts


@pytest.mark.parametrize("flash", [np.full((64, 96), 235, np.uint8), picture(0) // 8, picture(0, shot=1)])
def test_a_flash_is_not_a_cut(tmp_path, flash):
    assert cuts_in(tmp_path, [flash if n == 9 else picture(n) for n in range(20)]) == ()


@pytest.mark.parametrize(("down", "across", "frames"), [(0, 6, 3), (8, 0, 1), (-6, -14, 2), (4, 30, 1)])
def test_a_jolt_of_the_camera_is_not_a_cut(tmp_path, down, across, frames):
    moved = np.clip(np.arange(16) - 7, 0, frames)
    pictures = [view(across * n, down * n, size=Size(320, 240)).clip(16, 235).astype(np.uint8) for n in moved]
    assert cuts_in(tmp_path, pictures) == ()
    other = view(seed=1, size=Size(320, 240)).clip(16, 235).astype(np.uint8)
    assert cuts_in(tmp_path, [*pictures[:7], *[other] * 7]) == (7,)


def test_a_fade_is_not_a_cut(tmp_path):
    assert cuts_in(tmp_path, [(picture(n) * min(1, n / 12)).astype(np.uint8) for n in range(24)]) == ()


def test_a_jump_of_exposure_is_not_a_cut(tmp_path):
    bright = 140 + picture(0) / 4
    assert cuts_in(tmp_path, [(bright * (1 if n < 9 else 1.15)).astype(np.uint8) for n in range(20)]) == ()


def test_quick_drawings_held_for_three_frames_are_not_cuts(tmp_path):
    assert cuts_in(tmp_path, [picture(n // 3 * 5) for n in range(36)]) == ()


def test_cuts_are_numbered_within_an_excerpt(tmp_path):
    source = make_video(tmp_path / "a.mp4", 100, cuts=(20, 50, 60, 90))
    assert plan_for(source, start=2, duration=1).cuts == (10,)


def test_a_cut_between_the_fields_of_a_frame_falls_on_its_field(tmp_path):
    fields = [picture(2 * n, shot=n >= 21) for n in range(40)]
    for top, bottom in zip(fields[::2], fields[1::2], strict=True):
        top[1::2] = bottom[1::2]
    assert cuts_in(tmp_path, fields[::2], deinterlace="field") == (21,)


@pytest.mark.parametrize("cut", [8, 9, 10, 11])
def test_a_cut_at_any_place_in_a_clip_leaves_no_trace_of_the_other_shot(tmp_path, cut):
    def restored(name, pictures):
        source = write_video(tmp_path / f"{name}.mkv", pictures, codec="ffv1")
        upreel("restore", source, "-o", tmp_path / f"{name}.out.mkv", "--codec", "ffv1")
        return [planes[0].astype(int) for planes in read_planes(tmp_path / f"{name}.out.mkv")]

    before, after = (
        [picture(n, (48, 32), shot) for n in range(count)] for shot, count in enumerate((cut, 7))
    )
    apart = restored("before", before) + restored("after", after)
    assert np.abs(np.subtract(restored("both", before + after), apart)).max() <= 1
