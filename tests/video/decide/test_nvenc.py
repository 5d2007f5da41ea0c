"""NVENC's settings and its way back to software, with the card's answers faked."""

import pytest

from tests.video.pipeline import plan_for, restore
from tests.videos import ffmpeg, make_video, read_numbers
from upreel.video.decide.encoder_check import try_encoder
from upreel.video.write import encode


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("nvenc") / "a.mp4", 4, (160, 96))


@pytest.fixture(scope="module")
def deep(source):
    ffmpeg("-i", source, "-pix_fmt", "yuv420p10le", "-c:v", "ffv1", source.with_name("deep.mkv"))
    return source.with_name("deep.mkv")


@pytest.fixture
def card(monkeypatch):
    """A card whose encoders open, and whose pictures come out right unless told otherwise."""
    real_open, answers = encode._open, {"right": True}
    monkeypatch.setattr(
        encode, "_open", lambda stream: "nvenc" in stream.codec_context.name or real_open(stream)
    )
    monkeypatch.setattr(encode, "survives_encoding", lambda *_: answers["right"])
    return answers


def test_crf_0_is_the_best_quality_and_no_bit_rate_limits_it(source, card):
    plan = plan_for(source, codec="hevc_nvenc", crf=0)
    assert (plan.pictures.encoding.encoder, plan.warnings) == ("hevc_nvenc", ())
    assert {"cq": "1", "b": "0"}.items() <= plan.pictures.encoding.options.items()


@pytest.mark.parametrize(
    ("codec", "options", "pixel_format"),
    [
        ("h264_nvenc", {}, "yuv420p"),
        ("h264_nvenc", {"bit_depth": 10}, "p010le"),
        ("hevc_nvenc", {}, "p010le"),
    ],
)
def test_h264_gets_10_bits_only_when_asked(deep, card, codec, options, pixel_format):
    assert plan_for(deep, codec=codec, **options).pictures.encoding.pixel_format == pixel_format


def test_an_encoder_that_spoils_pictures_gives_way_with_one_warning(source, card):
    card["right"] = False
    assert not try_encoder("h264_nvenc")
    plan = plan_for(source, codec="h264_nvenc", encoder_preset="p7")
    assert plan.pictures.encoding.encoder == "libx264"
    (warning,) = plan.warnings
    assert "h264_nvenc" in warning and "libx264" in warning


def test_a_job_is_whole_with_or_without_a_card(source, tmp_path):
    restore(source, tmp_path / "out.mp4", 3, codec="h264_nvenc")
    assert read_numbers(tmp_path / "out.mp4") == [0, 1, 2, 3]


@pytest.mark.parametrize("codec", ["h264", "hevc", "av1"])
def test_the_test_picture_tells_a_sound_encoder_from_a_broken_one(deep, monkeypatch, codec):
    pictures = plan_for(deep, codec=codec, crf=51, encoder_preset="ultrafast").pictures
    arguments = pictures.encoding, pictures.output_format, pictures.colorimetry
    assert encode.survives_encoding(*arguments)
    monkeypatch.setattr(encode.segment_file.Writer, "write", lambda *_, **__: None)
    assert not encode.survives_encoding(*arguments)
