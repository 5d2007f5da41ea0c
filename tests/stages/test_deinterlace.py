"""Deinterlacing that follows motion, through whole jobs where the reader's handling of fields matters."""

import numpy as np
import pytest
import torch

from tests.commands import upreel
from tests.scenery import as_bytes, as_shot, psnr, view
from tests.stages.contract import assert_same_however_cut, run_stage
from tests.toy_engines import plain_models
from tests.videos import ffmpeg, read_planes, write_video
from upreel.engines.protocol import Guidance
from upreel.engines.restorer.wobble import wobble
from upreel.imaging import shot_motion
from upreel.imaging.fields import WHOLE, Fields
from upreel.stages.deinterlace.combing import without_combing
from upreel.stages.deinterlace.rows import FieldRows
from upreel.stages.deinterlace.stage import Deinterlace
from upreel.stages.mend import Mend

SIZE = (80, 64)
FIELDS = 8
TRUTH = as_bytes(view(SIZE, 2.6 * field, 0.4 * field, finest=2.4) for field in range(FIELDS))
INNER = np.s_[..., 6:-6, 8:-8]


def woven(pictures, first=0):
    frames = np.array(pictures[::2])
    frames[:, 1 - first :: 2] = np.array(pictures[1::2])[:, 1 - first :: 2]
    return frames


@pytest.fixture
def source(tmp_path):
    return write_video(tmp_path / "in.mov", woven(TRUTH), options={"crf": "0"})


def restored(source, *flags, mode="field"):
    output = source.with_name("out.mkv")
    plain = ("--model", "lanczos", "--scale", 1, "--codec", "ffv1", "--deinterlace", mode)
    upreel("restore", source, "-o", output, "--overwrite", *plain, *flags)
    return np.array([planes[0] for planes in read_planes(output)])


def completed(shot, parities):
    fields = Fields(0, np.array([WHOLE if each is None else each for each in parities]))
    mend = Mend(plain_models(shot.format.size), shot.frames, Guidance(fields=fields))
    return Deinterlace(np.arange(len(parities) + 1), fields, FieldRows(), True, mend)


def bobbed(shot):
    """Each frame with only its own field, and that doubled."""
    planes = [plane.clone() for plane in shot.planes]
    for plane in planes:
        plane[0::2, 1::2], plane[1::2, 0::2] = plane[0::2, 0::2], plane[1::2, 1::2]
    return shot._replace(planes=tuple(planes))


@pytest.mark.parametrize("first", [0, 1])
def test_the_default_is_far_nearer_the_truth_than_bwdif_and_keeps_each_fields_rows(tmp_path, first):
    source = write_video(tmp_path / "in.mkv", woven(TRUTH, first), options={"crf": "0"})
    made, by_bwdif, truth = restored(source), restored(source, "--deinterlacer", "bwdif"), np.array(TRUTH)
    assert psnr(made[INNER], truth[INNER]) > psnr(by_bwdif[INNER], truth[INNER]) + 4
    for field in range(FIELDS):
        own = np.s_[field, (field + first) % 2 :: 2]
        assert np.array_equal(made[own], truth[own])


def test_neither_segments_nor_keeping_the_frame_rate_change_a_picture(source):
    made = restored(source)
    assert np.array_equal(restored(source, "--segment-seconds", 0.06), made)
    assert np.array_equal(restored(source, "--segment-seconds", 0.08, mode="frame"), made[::2])


def test_an_excerpt_that_ends_between_two_fields_is_restored_in_one_pass_like_the_whole(tmp_path):
    pictures = as_bytes(view(SIZE, 2.6 * field, finest=2.4) for field in range(12))
    source = write_video(tmp_path / "in.mov", woven(pictures), options={"crf": "0"})
    flags = "--model", "lite", "--denoise", 0, "--sharpen", 0
    whole, excerpt = restored(source, *flags), restored(source, *flags, "--duration", 0.22)
    assert len(excerpt) == 11 and psnr(excerpt[:8], whole[:8]) > 50


@pytest.mark.parametrize(
    ("turns", "crop"), [(0, "0:1:0:1"), (0, "0:2:0:2"), (1, "1:0:1:0"), (2, "off"), (3, "off")]
)
def test_fields_are_found_in_a_turned_or_cropped_picture(source, turns, crop):
    ffmpeg(
        "-display_rotation", 90 * turns, "-i", source, "-c", "copy", turned := source.with_name("turned.mov")
    )
    made, truth = restored(turned, "--crop", crop), np.rot90(np.array(TRUTH), turns, (1, 2))
    top, left = (np.subtract(truth.shape, made.shape) // 2)[1:]
    truth = truth[:, top : top + made.shape[1], left : left + made.shape[2]].copy()
    assert psnr(made[INNER], truth[INNER]) > 36


def test_a_still_picture_is_woven_back_whole(tmp_path):
    truth = as_bytes([view(SIZE, finest=2.4)] * 6)
    made = restored(write_video(tmp_path / "in.mov", woven(truth), options={"crf": "0"}))
    assert psnr(made[2:4], np.array(truth[2:4])) > 42


def test_a_thing_that_shows_in_one_field_leaves_no_ghost_in_the_next():
    lumas = [view(SIZE) for _ in range(5)]
    lumas[1][:, 16:48, 20:60] = 235
    truth = as_shot(lumas)
    luma, _, _ = run_stage(completed(truth, [0, 1] * 3), bobbed(truth), range(2, 3))
    assert (luma - lumas[2])[:, 16:48, 20:60].abs().mean() < 2


def test_any_mixture_of_fields_and_frames_is_the_same_however_cut():
    shot = as_shot(view((37, 23), field) for field in range(6))
    assert_same_however_cut(completed(shot, [0, 1, None, 1, 1, 0]), shot, lengths=(2,))


@pytest.mark.parametrize(
    ("found", "false"),
    [([-2, -0.8, 1.2, 2], 0.2), ([0.8, 0.2, 0.2, 0.8], 0), ([-0.8, 0, 0.8, 0.8], 0), ([-2, -1, 1.5, 3], 0)],
    ids=["wobble", "acceleration", "film", "jolt"],
)
def test_only_a_small_alternation_is_taken_out_of_the_motion(found, false):
    flows = (torch.tensor([0.0, down / 2]).view(1, 2, 1, 1) for down in found)
    assert 2 * wobble(dict(zip((-2, -1, 1, 2), flows, strict=True)))[0, 1].item() == pytest.approx(
        false, abs=0.001
    )


def test_residual_combing_is_removed_and_a_clean_picture_is_left_exactly():
    clean = view(SIZE)
    combed = clean.clone()
    combed[:, 1::2] = view(SIZE, across=0.5)[:, 1::2]
    halfway = view(SIZE, across=0.25)
    assert psnr(without_combing(combed), halfway) > psnr(combed, halfway) + 5
    assert torch.equal(without_combing(clean), clean)


@pytest.mark.parametrize(
    "flags", [("--model", "lite"), ("--repair", "tape"), ("--model", "lite", "--repair", "tape")]
)
def test_one_pass_of_the_restorer_completes_the_fields_and_does_the_rest(source, flags, monkeypatch):
    pairs, match = [], shot_motion.match_halved
    monkeypatch.setattr(shot_motion, "match_halved", lambda *pair: pairs.append(pair) or match(*pair))
    made, truth = restored(source, *flags), np.array(TRUTH)
    assert len(pairs) == FIELDS - 1
    by_bwdif = restored(source, *flags, "--deinterlacer", "bwdif")
    assert psnr(made[INNER], truth[INNER]) > psnr(by_bwdif[INNER], truth[INNER]) + 2
    assert np.array_equal(restored(source, *flags, "--segment-seconds", 0.06), made)
