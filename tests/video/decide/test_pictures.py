"""Shape, colour and the choice of encoder."""

import os
import sys

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from tests.video.pipeline import assert_any_range_reads_alike, frames_of, lumas_of, plan_for, restore, warns
from tests.videos import ffmpeg, make_video, picture, read_numbers, read_planes, read_times, write_video
from upreel.errors import OptionError, SourceError
from upreel.video.color import colorimetry_of
from upreel.video.write.encode import encode_segment

MASTERING = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
FAST = dict.fromkeys(["hevc", "av1", "vp9"], "ultrafast")


def first_frame(path):
    with av.open(path) as container:
        return next(container.decode(video=0))


def pattern(path, *arguments, size="96x64", frames=6):
    ffmpeg("-f", "lavfi", "-i", f"testsrc=s={size}:r=25", "-frames:v", frames, *arguments, path)
    return path


@pytest.fixture
def hdr(tmp_path):
    tags = "format=yuv420p10le,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
    settings = f"log-level=none:keyint=3:master-display={MASTERING}:max-cll=900,300"
    ramp = "color=s=128x64:d=0.24,format=yuv420p10le,geq=lum=64+X*5.2:cb=512:cr=512"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        f"{ramp},{tags}",
        "-c:v",
        "libx265",
        "-x265-params",
        settings,
        tmp_path / "hdr.mkv",
    )
    return tmp_path / "hdr.mkv"


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [[], ["-display_hflip"]])
def test_every_orientation_comes_out_as_ffmpeg_shows_it(tmp_path, degrees, mirror):
    flat, turned, shown = (
        make_video(tmp_path / "flat.mp4", 2),
        tmp_path / "turned.mp4",
        tmp_path / "shown.mkv",
    )
    ffmpeg("-display_rotation", degrees, *mirror, "-i", flat, "-c", "copy", turned)
    ffmpeg("-i", turned, "-c:v", "ffv1", shown)
    assert np.array_equal(lumas_of(turned, crop="1:2:3:4")[0], read_planes(shown)[0][0][2:-4, 1:-3])


@pytest.mark.parametrize(
    ("size", "aspect", "degrees", "options", "expected"),
    [
        ("720x576", "64/45", 0, {"scale": 2}, (2048, 1152)),
        ("720x480", "8/9", 0, {"fit": "1920x1080"}, (1440, 1080)),
        ("720x480", "32/27", 90, {"height": 1280}, (720, 1280)),
        ("161x121", "1", 0, {"scale": 3}, (484, 364)),
        ("161x121", "1", 0, {"scale": 3, "codec": "ffv1"}, (483, 363)),
        ("320x240", "1", 0, {"fit": "640x360:crop"}, (640, 360)),
        ("320x180", "1", 90, {"scale": 8, "phone": True}, (1080, 1920)),
        ("320x180", "1", 0, {"scale": 2, "phone": True}, (640, 360)),
    ],
)
def test_the_output_has_square_pixels_and_the_sources_shape(
    tmp_path, size, aspect, degrees, options, expected
):
    flat = pattern(tmp_path / "flat.mov", "-vf", f"setsar={aspect}", "-c:v", "mjpeg", size=size, frames=1)
    ffmpeg("-display_rotation", degrees, "-i", flat, "-c", "copy", tmp_path / "a.mov")
    assert plan_for(tmp_path / "a.mov", **options).output_size == expected


def test_fitting_adds_black_bars(tmp_path):
    restore(make_video(tmp_path / "a.mp4", 2), tmp_path / "out.mkv", fit="128x64:pad", codec="ffv1")
    luma, cb, _ = read_planes(tmp_path / "out.mkv")[1]
    assert np.array_equal(luma[:, 16:-16], read_planes(tmp_path / "a.mp4")[1][0])
    assert {*luma[:, :16].flat, *luma[:, -16:].flat, *cb[:, :8].flat} == {16, 128}


def test_black_bars_are_found_through_a_dark_scene(tmp_path):
    pictures = [
        np.pad(picture(n) // (1 if n > 9 else 12), ((12, 10), (4, 0)), constant_values=17) for n in range(20)
    ]
    assert plan_for(write_video(tmp_path / "a.mp4", pictures), crop="auto").pictures.geometry.crop == (
        4,
        12,
        0,
        10,
    )


def test_a_crop_of_everything_is_refused(tmp_path):
    with pytest.raises(OptionError, match="leaves nothing"):
        plan_for(make_video(tmp_path / "a.mp4"), crop="48:0:48:0")


def test_a_picture_that_changes_shape_is_fitted_and_not_stretched(tmp_path):
    parts = [
        make_video(tmp_path / "part.ts", n, size).read_bytes() for n, size in ((9, (96, 64)), (5, (128, 128)))
    ]
    (source := tmp_path / "a.ts").write_bytes(b"".join(parts))
    plan = plan_for(source)
    last = frames_of(source, plan)[-1][0]
    assert (plan.frame_count, last.shape, last[:, :16].max(), last[:, 16:80].min() > 30) == (
        14,
        (64, 96),
        16,
        True,
    )
    assert warns(plan, "change size")
    assert_any_range_reads_alike(source, plan)


@pytest.mark.parametrize(
    ("codec", "pixel_format"),
    [
        ("rawvideo", "bgr24"),
        ("rawvideo", "uyvy422"),
        ("rawvideo", "pal8"),
        ("rawvideo", "monow"),
        ("rawvideo", "nv12"),
        ("ffv1", "yuv410p"),
        ("ffv1", "yuv440p"),
        ("ffv1", "yuva420p"),
        ("ffv1", "gray16le"),
        ("ffv1", "gbrp12le"),
        ("mjpeg", "yuvj444p"),
    ],
)
def test_any_pixel_format_keeps_its_colours(tmp_path, codec, pixel_format):
    source = pattern(tmp_path / "a.avi", "-c:v", codec, "-pix_fmt", pixel_format, size="99x67")
    restore(source, tmp_path / "out.mkv", 4, codec="ffv1")
    before, after = (first_frame(path).to_ndarray(format="rgb24") for path in (source, tmp_path / "out.mkv"))
    assert np.median(np.abs(before.astype(int) - after)) <= 5
    assert np.abs(before.mean((0, 1)) - after.mean((0, 1))).max() < 3


@pytest.mark.parametrize(
    ("codec", "container"),
    [
        ("h264", "mov"),
        ("hevc", "mp4"),
        ("hevc", "mkv"),
        ("av1", "mp4"),
        ("av1", "webm"),
        ("vp9", "webm"),
        ("vp9", "mp4"),
        ("prores", "mov"),
        ("prores", "mkv"),
        ("ffv1", "mov"),
        ("mpeg4", "mp4"),
        ("mpeg2video", "mkv"),
        ("mjpeg", "mov"),
        ("libvpx", "webm"),
        ("libx264rgb", "mkv"),
        ("png", "mov"),
    ],
)
def test_segments_of_every_codec_join(tmp_path, codec, container):
    source, output = make_video(tmp_path / "a.mkv", 21, (99, 67), codec="ffv1"), tmp_path / f"out.{container}"
    plan = restore(source, output, 10, codec=codec, scale=1.3, encoder_preset=FAST.get(codec))
    assert read_numbers(output) == list(range(21))
    assert read_times(output) == pytest.approx(np.arange(21) / 25)
    assert first_frame(output).colorspace in ((0,) if plan.picture_format.matrix == "rgb" else (5, 6))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's scheduling policies")
def test_av1_leaves_no_thread_with_real_time_priority(tmp_path):
    source = make_video(tmp_path / "a.mkv", 2)
    plan, policies = plan_for(source, codec="av1"), set()

    def frames():
        for planes in frames_of(source, plan):
            yield planes
            policies.update(os.sched_getscheduler(thread.id) for thread in psutil.Process().threads())

    encode_segment(tmp_path / "segment", plan, 0, frames())
    assert policies == {os.SCHED_OTHER}


def test_hundreds_of_segments_join(tmp_path):
    restore(make_video(tmp_path / "a.mkv", 300, gop=4), tmp_path / "out.mp4", 1, encoder_preset="veryfast")
    assert read_numbers(tmp_path / "out.mp4") == list(range(300))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"codec": "h266"}, "no such video encoder"),
        ({"codec": "aac"}, "no such video encoder"),
        ({"codec": "h264", "container": "webm"}, "WEBM cannot hold it"),
        ({"codec": "prores", "container": "mp4"}, "--container mkv or mov"),
        ({"codec": "ffv1", "crf": 10}, "no such setting"),
        ({"crf": 60}, "takes 0 to 51"),
        ({"encoder_preset": "warp"}, "preset warp"),
        ({"height": 16000}, "past the limit"),
    ],
)
def test_impossible_choices_are_refused_in_silence(tmp_path, capfd, options, complaint):
    with pytest.raises(OptionError, match=complaint):
        plan_for(make_video(tmp_path / "a.mp4"), **options)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("codec", "container"), [("hevc", "mp4"), ("av1", "webm"), ("ffv1", "mkv"), ("prores", "mov")]
)
def test_hdr_keeps_its_depth_and_data(tmp_path, hdr, codec, container):
    restore(hdr, output := tmp_path / f"out.{container}", 4, codec=codec, encoder_preset=FAST.get(codec))
    before, after = colorimetry_of(first_frame(hdr)), colorimetry_of(first_frame(output))
    assert (after.transfer, after.primaries, after.content_light) == (16, 9, (900, 300))
    assert after.mastering_display == pytest.approx(before.mastering_display, abs=1e-3)
    assert first_frame(output).format.components[0].bits == 10


def test_sdr_puts_diffuse_white_near_the_top_and_keeps_highlights(tmp_path, hdr):
    plan = restore(hdr, tmp_path / "out.mp4", sdr=True, crf=1)
    frame, ramp = first_frame(tmp_path / "out.mp4"), read_planes(tmp_path / "out.mp4")[0][0][32].astype(int)
    assert (frame.format.name, frame.color_trc, frame.color_primaries, frame.colorspace) == (
        "yuv420p",
        1,
        1,
        1,
    )
    assert colorimetry_of(frame).mastering_display is None
    black, skin, white, highlight = ramp[[0, 64, 98, 124]]  # 0, 26, 203 and 870 cd/m²
    assert black < 20 and 90 < skin < 140 and 180 < white < highlight <= 236
    assert_any_range_reads_alike(hdr, plan)


def test_an_encoder_without_ten_bits_is_warned_of(hdr):
    assert warns(plan_for(hdr, codec="mpeg4"), "cannot carry 10 bits")


def test_stills_of_every_kind_are_read_in_the_order_of_their_numbers(tmp_path):
    folder = tmp_path / "100%d scans"
    folder.mkdir()
    kinds = [
        "RGB.png",
        "L.jpg",
        "RGBA.png",
        "P.png",
        "RGB.tif",
        "RGB.webp",
        "RGB.bmp",
        "RGB.tga",
        "RGB.JPG",
    ] * 2
    for number, kind in enumerate(kinds):
        mode, suffix = kind.split(".")
        size = (192, 128) if number == 5 else (96, 64)
        Image.fromarray(picture(number, size)).convert(mode).save(folder / f"%d scan {number}.{suffix}")
    (folder / "._scan 0.png").write_text("what macOS leaves")
    restore(folder, tmp_path / "out.mp4", 5)
    assert read_numbers(tmp_path / "out.mp4") == list(range(18))


def test_a_still_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture(5))).convert("RGB").save(tmp_path / "1.jpg", exif=exif, quality=95)
    restore(tmp_path, tmp_path / "out.mkv")
    assert read_numbers(tmp_path / "out.mkv") == [5]


@pytest.mark.parametrize("pixel_format", ["rgb24", "rgb48be"])
def test_stills_go_through_unchanged(tmp_path, pixel_format):
    (stills := tmp_path / "stills").mkdir()
    pattern(stills / "%d.png", "-pix_fmt", pixel_format, size="33x21", frames=11)
    restore(stills, tmp_path / "out", 4)
    for number in (1, 11):
        before, after = (
            first_frame(stills / f"{number}.png"),
            first_frame(tmp_path / f"out/frame{number:06}.png"),
        )
        assert np.array_equal(before.to_ndarray(), after.to_ndarray())


def test_a_still_that_cannot_be_read_is_named(tmp_path):
    pattern(tmp_path / "%d.png")
    (tmp_path / "4.png").write_text("ffconcat version 1.0\nfile 3.png\n")
    with pytest.raises(SourceError, match=r"4\.png: this picture cannot be read"):
        plan_for(tmp_path)


@pytest.mark.parametrize("size", [(2, 2), (1, 1), (16, 2), (3, 40)])
def test_tiny_pictures_go_through(tmp_path, size):
    source = write_video(tmp_path / "a.mkv", np.full((5, *size[::-1]), 99, np.uint8), codec="rawvideo")
    restore(source, tmp_path / "out.mkv", scale=2)
    assert read_planes(tmp_path / "out.mkv")[4][0].mean() == pytest.approx(99, abs=1)
