"""Masters and the formats that post-production takes: FFV1, ProRes 4444, DNxHR, DPX and TIFF."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.scans import make_reel, read_dpx
from tests.sounds import grey, make_sound, pitches_at, samples_of, tone
from tests.video.pipeline import plan_for, restore
from tests.videos import ffmpeg, make_video, read_planes
from upreel.errors import OptionError


def test_a_master_of_dv_keeps_its_samples_shape_and_field_order(tmp_path):
    pattern = ("-f", "lavfi", "-i", "testsrc2=s=720x480:r=30000/1001:d=0.1")
    ffmpeg(
        *pattern,
        *tone([440], 0.2, layout="stereo"),
        "-pix_fmt",
        "yuv411p",
        "-vf",
        "setfield=bff",
        "-aspect",
        "16:9",
        tmp_path / "a.dv",
    )
    restore(tmp_path / "a.dv", tmp_path / "out.mkv", archival=True, deinterlace="off")
    for got, expected in zip(read_planes(tmp_path / "out.mkv"), read_planes(tmp_path / "a.dv"), strict=True):
        assert all(map(np.array_equal, got, expected))
    assert np.array_equal(samples_of(tmp_path / "out.mkv"), samples_of(tmp_path / "a.dv"))
    with av.open(tmp_path / "out.mkv") as result:
        video = result.streams.video[0]
        assert (Fraction(video.sample_aspect_ratio), video.codec_context.field_order) == (Fraction(32, 27), 5)
        assert next(result.decode(video)).interlaced_frame


def test_a_master_holds_lossy_sound_as_it_decodes(tmp_path):
    ffmpeg(*grey(0.5), *tone([440], 0.5), "-c:a", "aac", tmp_path / "a.mp4")
    [track] = restore(tmp_path / "a.mp4", tmp_path / "out.mkv", archival=True).tracks
    assert track.encoder == "pcm_f32le"
    assert np.allclose(
        samples_of(tmp_path / "out.mkv")[:, :24000], samples_of(tmp_path / "a.mp4")[:, :24000], atol=1e-4
    )


@pytest.mark.parametrize(
    ("container", "options", "profile", "pixel_format"),
    [
        ("mov", {"codec": "prores4444"}, "4444", "yuv444p12le"),
        ("mov", {"codec": "dnxhr"}, "DNXHR HQ", "yuv422p"),
        ("mov", {"codec": "dnxhr", "encoder_preset": "444"}, "DNXHR 444", "yuv444p10le"),
        ("mxf", {"bit_depth": 10}, "DNXHR HQX", "yuv422p10le"),
    ],
)
def test_editing_codecs_have_the_profile_asked_for(tmp_path, container, options, profile, pixel_format):
    late_picture = ("-itsoffset", 0.2, *grey(0.6, "256x120", 25))
    ffmpeg(
        *late_picture,
        *tone([440, 880, 880], 0.2, 44100),
        "-c:v",
        "ffv1",
        "-c:a",
        "flac",
        "-fps_mode",
        "passthrough",
        tmp_path / "a.mkv",
    )
    restore(tmp_path / "a.mkv", output := tmp_path / f"out.{container}", 8, **options)
    with av.open(output) as result:
        frame = next(result.decode(video=0))
        assert (result.streams.video[0].codec_context.profile, frame.format.name) == (profile, pixel_format)
    assert pitches_at(output, [0.02, 0.28, 0.45]) == [880, 880, 0]


def test_a_rate_that_mxf_cannot_hold_is_refused_by_the_plan(tmp_path):
    with pytest.raises(OptionError, match="not 18 frames a second"):
        plan_for(make_video(tmp_path / "a.mkv", 3, (256, 120), rate=18), container="mxf")


def test_dpx_goes_there_and_back_with_its_headers_and_sound(tmp_path):
    pictures = make_reel(tmp_path / "reel", 9, rate=18, timecode="01:00:00:15", transfer=1)
    sound = make_sound(tmp_path / "a.wav", [440], "-c:a", "pcm_s24le", seconds=0.5, layout="stereo")
    restore(tmp_path / "reel", tmp_path / "master.mkv", archival=True, audio=sound)
    restore(tmp_path / "master.mkv", tmp_path / "back", 4, archival=True, container="dpx")
    headers, back = zip(*map(read_dpx, sorted((tmp_path / "back").glob("*.dpx"))), strict=True)
    assert np.array_equal(back, pictures)
    assert headers[3] == {"rate": 18, "timecode": "01:00:01:00", "transfer": 1}
    assert np.array_equal(samples_of(tmp_path / "back/sound.wav"), samples_of(sound))


@pytest.mark.parametrize(("container", "suffix"), [("dpx", "dpx"), ("tiff", "tif")])
def test_a_black_and_white_scan_stays_grey_and_exact(tmp_path, container, suffix):
    (reel := tmp_path / "reel").mkdir()
    grain = "testsrc2=s=66x50:d=0.08,scale=67:51,format=gray16le"
    ffmpeg("-f", "lavfi", "-i", grain, reel / f"%d.{suffix}")
    restore(reel, tmp_path / "master.mkv", archival=True)
    restore(tmp_path / "master.mkv", tmp_path / "back", archival=True, container=container)
    assert np.array_equal(read_planes(tmp_path / "back"), read_planes(reel))


def test_tiff_has_16_bits_and_its_wav_starts_with_the_first_still(tmp_path):
    ffmpeg(*grey(0.8), "-itsoffset", 0.3, *tone([440], 0.5), "-c:a", "flac", tmp_path / "a.mkv")
    restore(tmp_path / "a.mkv", tmp_path / "out", container="tiff")
    with av.open(tmp_path / "out/frame000008.tif") as still:
        assert next(still.decode(video=0)).format.name == "rgb48le"
    assert pitches_at(tmp_path / "out/sound.wav", [0.18, 0.32]) == [0, 440]


def test_an_encoder_option_is_passed_on(tmp_path):
    options = {"encoder_option": ["tune=animation", "x264-params=keyint=7"]}
    restore(make_video(tmp_path / "a.mkv", 2), tmp_path / "out.mkv", **options)
    content = (tmp_path / "out.mkv").read_bytes()
    assert all(setting in content for setting in (b"deblock=1:1:1", b"keyint=7", b"stitchable=1"))


@pytest.mark.parametrize(
    ("codec", "option", "complaint"),
    [
        ("h264", "tuen=animation", "tuen: libx264 has no such setting"),
        ("h264", "tune=cartoon", "libx264 takes film, animation"),
        ("h264", "x264-params=keyimt=7", "keyimt"),
        ("hevc", "x265-params=keyimt=7", "keyimt"),
        ("h264", "x264-params=ref=2:dump-yuv=a", "read or write files"),
        ("h264", "x264-params=ref=2: 'dump'-yuv=a", "read or write files"),
    ],
)
def test_a_wrong_encoder_option_is_refused_in_silence(tmp_path, capfd, codec, option, complaint):
    with pytest.raises(OptionError, match=complaint):
        plan_for(make_video(tmp_path / "a.mkv", 2), codec=codec, encoder_option=option)
    assert not capfd.readouterr().err
