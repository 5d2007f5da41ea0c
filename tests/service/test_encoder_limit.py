"""A CPU that calls itself a GPU stands in for one, and an encoder that sleeps for a slow one."""

import time

import pytest

from tests.commands import upreel_json
from tests.videos import make_video
from upreel.pipeline import segment
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.picture import Encoding
from upreel.service import doctor, encoder_limit


@pytest.fixture
def slow_encoder(monkeypatch):
    """It takes twice as long as the rest of its segment did, however busy the machine is."""
    encode = segment.encode_segment

    def slowly(*arguments):
        began = time.perf_counter()
        encode(*arguments)
        time.sleep(2 * (time.perf_counter() - began))

    monkeypatch.setattr(segment, "encode_segment", slowly)


@pytest.mark.parametrize(
    ("encoder", "codec", "preset", "has_nvenc", "remedy"),
    [
        ("libx264", "h264", "medium", True, "--codec h264_nvenc or --encoder-preset veryfast"),
        ("libx265", "hevc", "fast", False, "--encoder-preset veryfast"),
        ("libx264", "h264", "veryfast", True, "--codec h264_nvenc"),
        ("hevc_nvenc", "hevc", "p6", True, "--encoder-preset veryfast"),
        ("ffv1", "ffv1", "", True, "a smaller size, or a machine with more cores"),
    ],
)
def test_only_what_would_help_is_suggested(monkeypatch, encoder, codec, preset, has_nvenc, remedy):
    monkeypatch.setattr(encoder_limit, "try_encoder", lambda name: has_nvenc)
    encoding = Encoding(encoder=encoder, codec=codec, pixel_format="yuv420p", options={"preset": preset})
    assert encoder_limit.encoder_advice("cuda:0", encoding, 0.6).endswith(f"60% of the time; try {remedy}")
    assert encoder_limit.encoder_advice("cuda:0", encoding, 0.2) is None
    assert encoder_limit.encoder_advice("cpu", encoding, 0.9) is None


def test_a_dry_run_on_a_gpu_says_that_the_encoder_is_the_limit(tmp_path, monkeypatch, slow_encoder):
    monkeypatch.setattr(Pipeline, "device", "cuda:0")
    source = make_video(tmp_path / "in.mkv", frames=4)
    (estimate,) = upreel_json("restore", source, "--model", "nearest", "--dry-run")
    assert estimate["warnings"][-1].startswith("the encoder is the limit: cuda:0 waits for libx264")


def test_the_doctor_notes_it_too(monkeypatch, slow_encoder):
    monkeypatch.setattr(Pipeline, "device", "cuda:0")
    monkeypatch.setattr(doctor, "Pipeline", lambda device: Pipeline("cpu"))
    monkeypatch.setattr(doctor, "list_devices", lambda: ["cuda:0"])
    for name, value in {"_WIDTH": 96, "_HEIGHT": 64, "_FRAMES": 4}.items():
        monkeypatch.setattr(encoder_limit, name, value)
    finding = next(each for each in doctor.examine() if each.check == "encoder speed")
    assert finding.result == "note" and "waits for libx264" in finding.detail
