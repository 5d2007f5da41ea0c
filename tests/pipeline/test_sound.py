"""The repairs of sound in whole jobs."""

import json
import shutil
from types import SimpleNamespace

import av
import numpy as np
import pytest

from tests.commands import upreel, upreel_json
from tests.signals import RATE, at_level, hum, level_db, measured, melody, noise, speech, under
from tests.sounds import grey, pitches_at, tone
from tests.tapes import recording, snow, write_capture
from tests.video.pipeline import plan_for
from tests.videos import ffmpeg
from upreel.options import parse_options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.repairs.hum import stage as hum_stage

CLEAN = np.vstack([speech(8)] * 2)
HUM = under(hum(CLEAN, 50), CLEAN, 20)
PLAIN = ("--model", "lanczos", "--scale", 1, "--repair")


def write_sound(path, samples, *options):
    raw = path.with_suffix(".raw")
    raw.write_bytes(samples.T.astype("<f4").tobytes())
    ffmpeg("-f", "f32le", "-ar", RATE, "-ac", len(samples), "-i", raw, *options, path)
    raw.unlink()
    return path


def tape(folder, *tracks, codec="flac", name="tape.mkv", options=(), late_seconds=0):
    sounds = [write_sound(folder / f"track{place}.wav", each) for place, each in enumerate(tracks)]
    inputs = [word for sound in sounds for word in ("-itsoffset", late_seconds, "-i", sound)]
    maps = [word for place in range(len(sounds) + 1) for word in ("-map", place)]
    ffmpeg(*grey(tracks[0].shape[1] / RATE, rate=2), *inputs, *maps, "-c:a", codec, *options, folder / name)
    return folder / name


def sound_of(path, track=0):
    """Its start in seconds, and its samples."""
    with av.open(path) as container:
        resampler = av.AudioResampler("fltp")
        frames = [each for frame in container.decode(audio=track) for each in resampler.resample(frame)]
    return frames[0].time, np.hstack([frame.to_ndarray() for frame in frames])


def packets_of(path, track=0):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux(audio=track)]


def restored(source, repair="auto", *options, name="out.mkv"):
    upreel("restore", source, "-o", source.with_name(name), *PLAIN, repair, *options)
    return source.with_name(name)


def assert_no_hum(samples, clean=CLEAN):
    assert samples.shape == clean.shape
    assert level_db(samples - clean) < level_db(HUM) - 25


def test_each_track_is_mended_by_itself_with_no_options_and_a_clean_one_is_copied(tmp_path):
    tags = ("-metadata:s:a:1", "language=deu", "-metadata:s:a:1", "title=Oma")
    source = tape(
        tmp_path, np.vstack([melody(8), speech(8, 4)]), CLEAN + HUM, CLEAN * [[0], [1]], options=tags
    )
    upreel("restore", source, "-o", output := tmp_path / "out.mkv")
    assert packets_of(output) == packets_of(source)
    assert_no_hum(sound_of(output, 1)[1])
    assert np.array_equal(sound_of(output, 2)[1], sound_of(source, 2)[1][[1, 1]])
    with av.open(output) as container:
        assert container.streams.audio[1].metadata.items() >= {"language": "deu", "title": "Oma"}.items()


@pytest.mark.parametrize(("name", "late_seconds"), [("tape.mkv", 0.25), ("tape.mov", 0), ("tape.avi", 0)])
def test_every_repair_at_once_keeps_the_length_and_timing_to_the_sample(tmp_path, name, late_seconds):
    clean = speech(24)
    worn = clean + under(hum(clean, 60), clean, 20) + under(noise(clean), clean, 25)
    worn[:, RATE :: RATE // 2] += 0.3
    source = tape(
        tmp_path, np.vstack([worn / 8, 0 * worn]), codec="pcm_s16le", name=name, late_seconds=late_seconds
    )
    start, result = sound_of(restored(source, "auto,hiss,clicks,loudness"))
    assert (start, result.shape) == (late_seconds, (2, clean.size))
    assert level_db(at_level(result, level_db(clean)) - clean) < level_db(clean) - 27


def test_a_master_keeps_the_original_and_its_viewing_copy_does_not(tmp_path):
    source = tape(tmp_path, CLEAN + HUM)
    master = restored(source, "auto", "--preset", "master", "--also", "share")
    assert_no_hum(sound_of(master)[1])
    assert packets_of(master, 1) == packets_of(source)
    with av.open(master) as container, av.open(next(tmp_path.glob("*.mp4"))) as copy:
        assert container.streams.audio[1].metadata["title"] == "Original sound"
        assert len(copy.streams.audio) == 1
    upreel("restore", source, "-o", tmp_path / "copy.mkv", "--preset", "copy")
    assert packets_of(tmp_path / "copy.mkv") == packets_of(source)


def test_an_added_file_is_mended_in_an_excerpt_and_beside_stills(tmp_path):
    source, added = tape(tmp_path, 0 * CLEAN), write_sound(tmp_path / "added.wav", CLEAN + HUM)
    options = ("--audio", added, "--audio-offset", -0.5, "--start", 1, "--duration", 5)
    expected = CLEAN[:, 3 * RATE // 2 : 13 * RATE // 2]
    assert_no_hum(sound_of(restored(source, "auto", *options), 1)[1], expected)
    stills = restored(source, "auto", *options, "--container", "tiff", name="stills")
    assert_no_hum(sound_of(next(stills.rglob("sound2.wav")))[1], expected)


def test_slowed_sound_is_mended_first(tmp_path):
    _, result = sound_of(restored(tape(tmp_path, CLEAN * [[1], [0]]), "auto", "--slow", 2))
    assert result.shape[1] / RATE == pytest.approx(16, abs=0.1)
    assert level_db(result[1]) == level_db(result[0]) == pytest.approx(level_db(CLEAN), abs=1)


def test_verification_refuses_a_repair_that_delays_the_sound(tmp_path, monkeypatch):
    source = tape(tmp_path, CLEAN + HUM)
    monkeypatch.setattr(hum_stage, "mend", lambda samples, *_: np.roll(samples, RATE // 2, axis=1))
    output = upreel("restore", source, "-o", tmp_path / "out.mkv", *PLAIN, "hum", status=1)
    assert "0.5 s late" in output.stderr
    assert not (tmp_path / "out.mkv").exists()


def test_inspect_the_report_and_the_preview_tell_of_it(tmp_path):
    source = tape(tmp_path, CLEAN + HUM + under(noise(CLEAN), CLEAN, 25))
    found = upreel_json("inspect", source)
    assert [(each["repair"], each["mended"], each["track"]) for each in found["faults"]] == [
        ("hum", True, 1),
        ("hiss", False, 1),
    ]
    assert found["suggested_options"] == {"repair": "auto,hiss"}
    (spectrum,) = found["spectra"]
    drops = dict(zip(spectrum["hz"], np.subtract(spectrum["before_db"], spectrum["after_db"]), strict=True))
    assert drops[49.6] > 20 and abs(drops[4000]) < 0.5
    restored(source, "auto", "--report")
    report = json.loads(next(tmp_path.glob("*.json")).read_text())
    assert (report["sound"][0]["repairs"][0]["repair"], report["spectra"]) == ("hum", [spectrum])
    assert "mains at 50.0 Hz" in next(tmp_path.glob("*.html")).read_text()
    upreel("preview", source, "-o", tmp_path / "preview", *PLAIN, "auto")
    assert (tmp_path / "preview" / "tape.preview.html").read_text().count("data:audio/wav") == 2


def test_silent_and_clipped_stretches_are_in_the_plan_even_with_repairs_off(tmp_path):
    sound = np.hstack([melody(2), np.zeros((1, 3 * RATE)), (melody(1) * 40).clip(-1, 1), melody(1)])
    options = parse_options({"model": "lanczos", "container": "mkv"})
    (track,) = Pipeline("cpu").plan(tape(tmp_path, sound), options, lambda done: None).video.tracks
    assert np.divide([*track.heard.silent, *track.heard.clipped], TICKS_PER_SECOND).tolist() == [
        [2, 5],
        [5, 6],
    ]


@pytest.mark.parametrize("split", ["events", "off"])
def test_home_gives_each_recording_its_own_repairs_and_gain(tmp_path, split):
    first, second = speech(4), speech(4, 7)
    recordings = [
        np.vstack([(first + under(noise(first), first, 20)) / 6, 0 * first]),
        np.vstack([2 * (second + under(hum(second, 60), second, 15))] * 2),
    ]
    roar = at_level(noise(CLEAN[:, :RATE]), -12)
    sound = write_sound(tmp_path / "sound.wav", np.hstack([recordings[0], roar, recordings[1]]))
    frames = recording(0, 100) + snow(25) + recording(100, 100, 1)
    capture = write_capture(tmp_path / "box" / "tape.mkv", frames, None, "-c:a", "flac")
    options = ("--preset", "home", "--model", "nearest", "--scale", 1, "--encoder-preset", "ultrafast")
    upreel("restore", capture, "-o", tmp_path / "out", "--audio", sound, "--split", split, *options)
    heard = [sound_of(part)[1] for part in sorted((tmp_path / "out").glob("*.mp4"))]
    if split == "off":
        heard = np.hsplit(heard[0], [4 * RATE])
    for samples, clean in zip(heard, (first, second), strict=True):
        samples = samples[:, : 4 * RATE]
        assert measured("loudness", samples) is None
        assert level_db(at_level(samples, level_db(clean)) - clean) < level_db(clean) - 21


def test_sound_whose_format_changes_stays_in_step_when_it_is_mended(tmp_path):
    parts = []
    for place, (pitch, rate, layout) in enumerate([(600, 48_000, "stereo"), (1200, 32_000, "mono")]):
        inputs = (*grey(1.5), *tone([pitch], 1.4, rate, layout), "-output_ts_offset", 20 + 1.5 * place)
        ffmpeg(*inputs, "-c:v", "mpeg2video", "-c:a", "aac", part := tmp_path / f"{place}.ts")
        parts.append(part.read_bytes())
    (source := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    output = restored(source, "loudness")
    assert pitches_at(output, [0.2, 1.2, 1.6, 2.7]) == [600, 600, 1200, 1200]
    assert level_db(sound_of(output)[1]) < -20


def click_seconds(path):
    """By the time of the frame of sound that holds it."""
    with av.open(path) as container:
        loudest = max(container.decode(audio=0), key=lambda frame: frame.to_ndarray().max())
    return loudest.time + loudest.to_ndarray().argmax() / loudest.sample_rate


def test_sound_that_was_cut_in_mid_frame_stays_in_step_when_it_is_mended(tmp_path):
    sound, whole = melody(4) / 50, tmp_path / "whole.vob"
    sound[0, 3 * RATE] = 0.3
    ffmpeg(*grey(4), "-i", write_sound(tmp_path / "sound.wav", sound), "-g", 1, "-c:a", "ac3", whole)
    (source := tmp_path / "cut.mpg").write_bytes(whole.read_bytes()[4 * 2048 :])
    origin = plan_for(source).timing.origin_ticks / TICKS_PER_SECOND
    heard = origin + click_seconds(restored(source, "loudness"))
    assert heard == pytest.approx(click_seconds(whole), abs=0.002)


def test_the_check_of_disk_space_counts_the_mended_sound(tmp_path, monkeypatch):
    room = SimpleNamespace(free=CLEAN.size * 4)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: room)
    source = tape(tmp_path, CLEAN + HUM, codec="aac")
    said = [upreel("restore", source, "-o", tmp_path / each, *PLAIN, each).stderr for each in ("off", "hum")]
    assert ["on the disk of" in each for each in said] == [False, True]
