"""Sound comes out at its own pitch and time, whatever its format or clock does, and verification listens."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import upreel
from tests.sounds import grey, make_sound, pitches_at, samples_of, tone
from tests.video.pipeline import ignore, packet_spans, plan_for, restore, warns
from tests.videos import ffmpeg
from upreel.errors import VerificationError
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles
from upreel.video.write.verify import verify
from upreel.video.write.verify_sound import compare_levels

FAST = {"encoder_preset": "ultrafast"}


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize(
    ("codec", "second", "container", "encoder"),
    [
        ("aac", {"layout": "5.1"}, "mkv", "flac"),
        ("aac", {"rate": 44100}, "mp4", "aac"),
        ("ac3", {"layout": "5.1"}, "mkv", None),
        ("ac3", {"layout": "5.1"}, "mov", "pcm_s24le"),
        ("mp2", {"rate": 32000}, "mkv", "flac"),
    ],
)
def test_sound_may_change_its_format(tmp_path, codec, second, container, encoder):
    for part, (pitch, format) in enumerate([(440, {}), (880, second)]):
        sound = tone([pitch], **{"layout": "stereo"} | format)
        ffmpeg(*grey(1), *sound, "-c:a", codec, "-output_ts_offset", 9 + 1.04 * part, tmp_path / f"{part}.ts")
    source = joined(tmp_path / "a.ts", tmp_path / "0.ts", tmp_path / "1.ts")
    [track] = restore(source, output := tmp_path / f"out.{container}", **FAST).tracks
    assert pitches_at(output, [0.2, 0.8, 1.2, 1.8]) == [440, 440, 880, 880]
    assert (track.encoder, track.channels) == (encoder, 6 if "layout" in second else 2)


@pytest.mark.parametrize("start", [0, 1.1])
def test_sound_that_changes_its_rate_twice_keeps_its_pitch_and_every_sample(tmp_path, start):
    parts = [tmp_path / f"{part}.ts" for part in range(3)]
    for part, (pitch, rate) in enumerate([(600, 48000), (1200, 32000), (300, 48000)]):
        clock = ("-output_ts_offset", 9 + 1.06 * part)
        ffmpeg(*grey(1), *tone([pitch], rate=rate), "-c:a", "aac", "-b:a", "48k", *clock, parts[part])
    restore(joined(tmp_path / "a.ts", *parts), output := tmp_path / "out.mov", start=start, **FAST)
    assert pitches_at(output, [1.3 - start, 1.8 - start, 2.5 - start]) == [1200, 1200, 300]
    middle = samples_of(output)[0, round((1.25 - start) * 48000) :][: 48000 * 7 // 10]
    assert np.diff(np.flatnonzero(np.diff(middle > 0))) == pytest.approx(20, abs=1)


def test_sound_whose_rate_doubles_stays_in_step(tmp_path):
    parts = [tmp_path / f"{part}.ts" for part in range(3)]
    for part, (pitch, rate) in enumerate([(600, 22050), (1200, 48000), (300, 22050)]):
        clock = ("-output_ts_offset", 9 + 1.06 * part)
        ffmpeg(*grey(1), *tone([pitch], rate=rate), "-c:a", "aac", "-b:a", "32k", *clock, parts[part])
    restore(joined(tmp_path / "a.ts", *parts), output := tmp_path / "out.mkv", **FAST)
    assert pitches_at(output, [0.8, 1.3, 1.9, 2.3]) == [600, 1200, 1200, 300]


def test_an_excerpt_long_after_a_change_of_rate_has_its_own_sound(tmp_path):
    parts = tmp_path / "0.ts", tmp_path / "1.ts"
    ffmpeg(*grey(1), *tone([600], rate=8000), "-c:a", "aac", "-output_ts_offset", 9, parts[0])
    ffmpeg(*grey(22), *tone([600, 300], 11, rate=16000), "-c:a", "aac", "-output_ts_offset", 10.2, parts[1])
    restore(joined(tmp_path / "a.ts", *parts), output := tmp_path / "out.mkv", start=21, **FAST)
    assert pitches_at(output, [0.3, 1.5]) == [300, 300]


def test_sound_that_starts_before_the_picture_can_be_slowed(tmp_path):
    ffmpeg(*grey(1), source := tmp_path / "a.mkv")
    sound = make_sound(tmp_path / "a.wav", [440, 880])
    upreel.restore(
        source, output := tmp_path / "out.mkv", model="nearest", audio=sound, audio_offset=-1, slow=2
    )
    assert pitches_at(output, [0.2, 1.6]) == pytest.approx([880, 880], abs=20)


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_sound_whose_clock_drifts_stays_in_step_where_it_has_no_timestamps(tmp_path, speed):
    sound = (*tone([440, 880], 15 * speed, rate=8000), "-af", f"asetpts=PTS/{speed}", "-c:a", "pcm_s16le")
    ffmpeg(*grey(30, rate=1), *sound, "-c:v", "ffv1", tmp_path / "a.mkv")
    restore(tmp_path / "a.mkv", tmp_path / "out.mov", **FAST)
    assert pitches_at(tmp_path / "out.mov", [14.88, 15.02]) == pytest.approx([440, 880], abs=20)
    assert plan_for(tmp_path / "a.mkv").tracks[0].encoder is None


@pytest.mark.parametrize("start", [0, 1.5])
def test_sound_with_no_useful_timestamps_is_timed_by_its_samples(tmp_path, start):
    ffmpeg(*grey(3), *tone([440, 440, 880], rate=8000), "-c:v", "rv20", "-c:a", "real_144", tmp_path / "a.rm")
    restore(tmp_path / "a.rm", tmp_path / "out.mkv", start=start, **FAST)
    assert pitches_at(tmp_path / "out.mkv", [1.7 - start, 2.2 - start]) == [440, 880]


@pytest.mark.parametrize(
    ("layout", "container", "expected"),
    [
        ("FL", "mp4", "mono"),
        ("FR", "webm", "mono"),
        ("downmix", "mp4", "stereo"),
        ("5.1(side)", "mp4", "5.1"),
        ("quad", "mp4", "5.0"),
        ("octagonal", "webm", "7.1"),
    ],
)
def test_an_unusual_layout_becomes_one_that_every_decoder_knows(tmp_path, layout, container, expected):
    ffmpeg(*grey(0.6), *tone([440], 0.6, layout=layout), "-c:a", "pcm_s16le", tmp_path / "a.mov")
    restore(tmp_path / "a.mov", output := tmp_path / f"out.{container}", **FAST, codec="vp9")
    with av.open(output) as result:
        assert result.streams.audio[0].codec_context.layout.name == expected
    assert pitches_at(output, [0.2]) == [440]


def test_converted_sound_is_cut_at_the_sample(tmp_path):
    ffmpeg(*grey(2, rate=25), *tone([440, 880], rate=22050), "-c:a", "nellymoser", tmp_path / "a.flv")
    restore(tmp_path / "a.flv", tmp_path / "out.mkv", start=0.88, duration=0.4, **FAST)
    assert pitches_at(tmp_path / "out.mkv", [0, 0.14]) == [440, 880]
    assert len(packet_spans(tmp_path / "out.mkv", "audio")) == 3


def test_only_the_restored_programme_keeps_its_sound(tmp_path):
    inputs = (*grey(0.5), *tone([440], 0.5), *grey(0.5, "96x64"), *tone([880], 0.5))
    maps = [word for stream in range(4) for word in ("-map", stream)]
    ffmpeg(*inputs, *maps, "-program", "st=0:st=1", "-program", "st=2:st=3", tmp_path / "a.ts")
    plan = restore(tmp_path / "a.ts", tmp_path / "out.mkv", **FAST)
    assert (len(plan.tracks), pitches_at(tmp_path / "out.mkv", [0.2])) == (1, [880])
    assert warns(plan, "video stream 0 and audio stream 1 will be left out: only the programme")


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    sound = make_sound(folder / "a.wav", [440, 0, 440, 440, 0, 0, 440, 0, 440, 440], seconds=0.5, rate=8000)
    ffmpeg(*grey(5, rate=2), "-i", sound, "-c:a", "pcm_mulaw", folder / "a.mov")
    return folder, restore(folder / "a.mov", folder / "good.mkv", **FAST)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        ("volume=0", "heard from 0.0 s to 5.0 s, but it is silent"),
        ("atrim=end=2", "heard from 3.0 s to 5.0 s"),
        ("adelay=400", "0.4 s late"),
        ("atrim=start=0.3,asetpts=PTS-STARTPTS", "0.3 s early"),
        ("atempo=0.7", "to end at 5.0 s"),
    ],
)
def test_converted_sound_that_is_wrong_fails_verification(converted, tmp_path, spoil, complaint):
    folder, plan = converted
    ffmpeg("-i", folder / "good.mkv", "-c:v", "copy", "-c:a", "flac", "-af", spoil, tmp_path / "bad.mkv")
    with pytest.raises(VerificationError, match=complaint):
        verify(tmp_path / "bad.mkv", plan, TrackFiles(source_at(folder / "a.mov")), ignore)


@given(st.integers(0, 999), st.integers(0, 700), st.integers(0, 9), st.integers(0, 9), st.floats(-8, 3))
def test_what_a_codec_or_a_cut_between_packets_does_to_sound_passes(seed, steps, late, short, gain):
    random = np.random.default_rng(seed)
    expected = np.repeat(random.choice([-70, -46, -30, -10], 700), random.integers(1, 40, 700))[:steps]
    actual = (expected + gain + random.normal(0, 1, steps)).clip(-70)
    if steps > 30:
        actual[:late] = -70
        actual = actual[: steps - short]
    compare_levels("it", expected.astype(float), actual)
