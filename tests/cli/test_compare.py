import numpy as np
import pytest
from PIL import Image

from tests.commands import refusal, upreel, upreel_json
from tests.tapes import recording, snow, write_capture
from tests.videos import ffmpeg, make_video, number_of, picture, read_planes, write_video

PICTURES = [picture(number) for number in range(6)]


@pytest.fixture(autouse=True)
def reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_video(tmp_path / "a.mkv", PICTURES, codec="ffv1")


def test_a_video_is_identical_to_itself():
    scores = upreel_json("compare", "a.mkv", "a.mkv")
    assert (scores["frames"], scores["psnr"], scores["ssim"], scores["flicker"]) == (6, 100, 1, 0)
    assert scores["vmaf"] > 95 and scores["chroma_psnr"] == 100
    assert len(Image.open("a.compare.png").getcolors(10_000)) > 2


@pytest.mark.parametrize(("offsets", "flicker"), [([4] * 6, 0), ([4, -4] * 3, 8)])
def test_flicker_tells_an_unsteady_error_from_a_steady_one(offsets, flicker):
    shifted = [
        (each.astype(int) + offset).astype(np.uint8) for each, offset in zip(PICTURES, offsets, strict=True)
    ]
    write_video("b.mkv", shifted, codec="ffv1")
    scores = upreel_json("compare", "a.mkv", "b.mkv")
    assert (scores["psnr"], scores["flicker"]) == pytest.approx((20 * np.log10(255 / 4), flicker))


def test_a_colour_cast_is_scored_though_the_luma_is_the_same():
    ffmpeg("-i", "a.mkv", "-vf", "lutyuv=u=148:v=148", "-c:v", "ffv1", "b.mkv")
    scores = upreel_json("compare", "a.mkv", "b.mkv")
    assert (scores["psnr"], scores["chroma_psnr"]) == pytest.approx((100, 20 * np.log10(255 / 20)), abs=0.1)
    printed = upreel("compare", "a.mkv", "b.mkv").stdout
    assert "the colours differ in 6 of 6 frames" in printed and "1.0000, of luma only" in printed


def test_one_frame_of_the_wrong_colour_is_not_lost_in_the_mean():
    ffmpeg("-i", "a.mkv", "-vf", "lutyuv=u=148:enable='eq(n,2)'", "-c:v", "ffv1", "b.mkv")
    assert upreel_json("compare", "a.mkv", "b.mkv")["off_color_frames"] == 1


def test_noise_lowers_ssim_and_vmaf():
    noise = np.random.default_rng(0).integers(-20, 21, PICTURES[0].shape)
    write_video("b.mkv", [(each + noise).astype(np.uint8) for each in PICTURES], codec="ffv1")
    scores = upreel_json("compare", "a.mkv", "b.mkv")
    assert scores["ssim"] < 0.7 and scores["vmaf"] < 90


def test_another_size_and_rate_are_matched_and_shown_side_by_side():
    make_video("b.mkv", 3, (192, 128), rate=12.5, codec="ffv1")
    result = upreel("compare", "a.mkv", "b.mkv", "--side-by-side", "both.mp4")
    assert "matched by time" in result.stderr
    halves = [tuple(map(number_of, np.hsplit(planes[0], 2))) for planes in read_planes("both.mp4")]
    assert halves == [(0, 0), (2, 1), (4, 2)]


def test_an_input_is_never_written_over():
    assert "source" in refusal("compare", "a.mkv", "a.mkv", "--side-by-side", "a.mkv", "--overwrite")


def test_different_shapes_are_refused():
    make_video("b.mkv", 2, (64, 64))
    assert "shape" in refusal("compare", "a.mkv", "b.mkv")


@pytest.mark.parametrize("result", ["b.mkv", "b.mov"])
def test_a_source_is_cropped_and_cut_as_it_was_for_the_result(result):
    selection = ("--scale", "1", "--crop", "4:0:4:6", "--start", "0.08")
    upreel("restore", "a.mkv", "-o", result, "--model", "nearest", "--codec", "ffv1", *selection)
    scores = upreel_json("compare", "a.mkv", result)
    assert (scores["frames"], scores["psnr"]) == (4, 100)


def test_a_source_loses_the_blanks_that_the_result_lost(tmp_path):
    write_capture(tmp_path / "tape.mkv", recording(0, 6) + snow(10) + recording(6, 6, 1), None)
    upreel("restore", "tape.mkv", "-o", "b.mkv", "--blanks", "drop", "--preset", "copy")
    assert upreel_json("compare", "tape.mkv", "b.mkv")["psnr"] == 100
