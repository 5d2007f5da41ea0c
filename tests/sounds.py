"""Tones to put in test videos, and a listener that plays a track by its timestamps."""

import av
import numpy as np

from tests.videos import ffmpeg

_RATE = 8000


def tone(pitches, seconds=1.0, rate=48000, layout="mono"):
    """FFmpeg's arguments for an input that plays each pitch in turn for `seconds`. 0 is silence."""
    pitch = "+".join(f"{each}*eq(floor(t/{seconds})\\,{place})" for place, each in enumerate(pitches))
    source = f"aevalsrc=0.3*sin(2*PI*({pitch})*t):s={rate}:d={seconds * len(pitches)}:c={layout}"
    return ("-f", "lavfi", "-i", source)


def grey(seconds, size="64x48", rate=10):
    return ("-f", "lavfi", "-i", f"color=gray:s={size}:r={rate}:d={seconds}")


def make_sound(path, pitches, *options, **settings):
    ffmpeg(*tone(pitches, **settings), *options, path)
    return path


def pitches_at(path, times, track=0):
    """The pitch heard for a tenth of a second from each time after the first picture, to 20 Hz."""
    with av.open(f"file:{path}") as container:
        origin = next(container.decode(video=0)).time if container.streams.video else 0
    heard, due = np.zeros(_RATE * (int(max(times)) + 2)), -np.inf
    with av.open(f"file:{path}") as container:
        for frame in container.decode(audio=track):
            [samples] = av.AudioResampler("fltp").resample(frame)
            # As a player does, take no notice of a timestamp that is only rounded.
            start = due if abs(frame.time - due) < 0.002 else frame.time
            due = start + frame.samples / frame.sample_rate
            clock = start - origin + np.arange(frame.samples) / frame.sample_rate
            at = np.arange(max(0, int(clock[0] * _RATE)), min(len(heard), int(clock[-1] * _RATE) + 1))
            heard[at] = np.interp(at / _RATE, clock, samples.to_ndarray().sum(axis=0))
    parts = (heard[int(time * _RATE) :][: _RATE // 10] for time in times)
    return [20 * round(abs(np.fft.rfft(part)).argmax() / 2) if part.std() > 0.01 else 0 for part in parts]


def samples_of(path, track=0):
    with av.open(f"file:{path}") as container:
        return np.hstack([frame.to_ndarray() for frame in container.decode(audio=track)])
