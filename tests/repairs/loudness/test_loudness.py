import re
import subprocess

import imageio_ffmpeg
import numpy as np
import pytest

from tests.signals import at_level, measured, mended, noise, note, speech


def by_ffmpeg(samples, rate):
    """Integrated loudness and true peak."""
    raw = ["-f", "f32le", "-ar", str(rate), "-ac", str(len(samples)), "-i", "-"]
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        *raw,
        "-af",
        "ebur128=peak=true:framelog=quiet",
        "-f",
        "null",
        "-",
    ]
    log = subprocess.run(command, input=samples.T.tobytes(), capture_output=True, check=True).stderr.decode()
    return [float(re.search(rf"{name}: +(\S+)", log)[1]) for name in ("I", "Peak")]


@pytest.mark.parametrize(("channels", "rate", "db"), [(1, 16_000, -42), (2, 44_100, -14), (6, 48_000, -38)])
def test_one_gain_brings_it_to_minus_23_lufs(channels, rate, db):
    sound = at_level(np.vstack([speech(5, seed, rate) for seed in range(channels)]), db)
    sound[:, :rate] /= 30
    result = mended("loudness", sound, rate)
    assert by_ffmpeg(result, rate)[0] == pytest.approx(-23, abs=0.2)
    assert np.allclose(result, sound * (result.max() / sound.max()), atol=1e-6)


def test_the_gain_stops_short_of_clipping_even_between_samples():
    sound = at_level(speech(5, rate=48_000), -45)
    sound[0, 1000:1100] += 0.2 * np.hanning(100) * np.sin(np.pi / 2 * np.arange(100) + np.pi / 4)
    loudness, peak = by_ffmpeg(mended("loudness", sound, 48_000), 48_000)
    assert loudness < -25
    assert -1.5 < peak <= -1


def test_silence_faint_noise_and_the_right_level_are_left():
    right = mended("loudness", at_level(note(440, 3), -40))
    assert [measured("loudness", each) for each in (0 * right, at_level(noise(right), -50), right)] == [
        None
    ] * 3


def test_only_a_quiet_recording_is_a_fault():
    quiet, loud = (measured("loudness", at_level(speech(5), db)) for db in (-40, -14))
    assert quiet.found
    assert loud.gain_db < -6 and not loud.found
