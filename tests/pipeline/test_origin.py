"""What the footage is decides what is mended unasked."""

import numpy as np
import pytest

from tests.commands import upreel, upreel_json
from tests.reels import view
from tests.videos import ffmpeg, read_planes, write_video
from upreel.frames import Size


def specked(path, level, rate=25):
    random, lumas = np.random.default_rng(0), [view(n, size=Size(256, 192)) + 30 for n in range(14)]
    for luma in lumas:
        for top, left in random.integers(0, (188, 252), (4, 2)):
            luma[top : top + 4, left : left + 4] = level
    return write_video(path, np.rint(lumas).astype(np.uint8), rate=rate, codec="ffv1")


def is_changed(source, *flags):
    output = source.with_name(f"out{len(flags)}.mkv")
    upreel("restore", source, "-o", output, "--model", "lanczos", "--scale", 1, "--codec", "ffv1", *flags)
    return any(
        (old[0] != new[0]).any() for old, new in zip(read_planes(source), read_planes(output), strict=True)
    )


def test_white_marks_are_left_and_suggested_until_the_footage_is_said_to_be_film(tmp_path):
    source = specked(tmp_path / "clip.mkv", 235)
    found = upreel_json("inspect", source)
    assert (found["origin"], found["content"], found["suggested_preset"]) == ("digital", "live", "master")
    assert [(each["repair"], each["mended"], each["doubtful"]) for each in found["faults"]] == [
        ("dust", False, True)
    ]
    assert found["suggested_options"] == {"repair": "auto,dust"}
    assert "may be part of the scene" in found["treatment"]
    assert not is_changed(source, "--repair", "auto")
    assert is_changed(source, "--repair", "auto", "--origin", "film")


def test_black_specks_prove_a_film_but_not_at_the_rate_of_video(tmp_path):
    film = specked(tmp_path / "film.mkv", 16)
    assert upreel("inspect", film).stdout.startswith(
        "A film, with dust and fading.\nupreel will mend the dust"
    )
    assert upreel_json("inspect", specked(tmp_path / "video.mkv", 16, rate=60))["origin"] == "digital"
    corrected = upreel_json("inspect", film, "--origin", "digital", "--content", "drawn")
    assert (corrected["origin"], corrected["content"], corrected["faults"][0]["mended"]) == (
        "digital",
        "drawn",
        False,
    )


@pytest.mark.parametrize(
    ("tag", "origin"),
    [("make=Apple", "digital"), ("com.apple.quicktime.author=ReplayKitRecording", "screen")],
)
def test_tags_are_clues(tmp_path, tag, origin):
    ffmpeg("-i", specked(tmp_path / "film.mkv", 16), "-c", "copy", "-metadata", tag, tmp_path / "tagged.mkv")
    assert upreel_json("inspect", tmp_path / "tagged.mkv")["origin"] == origin


@pytest.mark.parametrize(("content", "is_sharpened"), [("drawn", True), ("live", False)])
def test_a_drawing_is_sharpened_even_if_it_measures_sharp(tmp_path, content, is_sharpened):
    source = tmp_path / "bars.mkv"
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=128x96:d=0.12", "-pix_fmt", "yuv420p", "-c:v", "ffv1", source)

    def restored(sharpen):
        output = tmp_path / f"{sharpen}.mkv"
        upreel("restore", source, "-o", output, "--codec", "ffv1", "--content", content, "--sharpen", sharpen)
        return output

    usual, unsharpened = ([frame[0] for frame in read_planes(restored(each))] for each in ("auto", 0))
    assert np.array_equal(usual, unsharpened) != is_sharpened
