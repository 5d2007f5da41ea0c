"""Small test videos whose pictures show their own frame number, and readers for what comes out."""

import base64
import io
import subprocess
from fractions import Fraction
from pathlib import Path

import av
import imageio_ffmpeg
import numpy as np
from PIL import Image

BITS = 12
_QUALITY = {
    "libx264": {"preset": "veryfast", "crf": "14", "sc_threshold": "0"},
    "mpeg2video": {"qmin": "2", "qmax": "3", "bf": "2"},
    "mpeg4": {"qmin": "2", "qmax": "3", "bf": "2"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
}


def ffmpeg(*arguments):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y", *map(str, arguments)]
    subprocess.run(command, check=True)


def picture(number, size=(96, 64), shot=0):
    """Luma: the number as a row of light and dark blocks, above a drifting pattern that each shot changes."""
    width, height = size
    y, x = np.mgrid[:height, :width]
    across = np.sin((x + number) * (9 + 4 * (shot % 3)) / width + 2 * shot)
    luma = (90, 165)[shot % 2] + 30 * across + 20 * np.cos(y * 7 / height + shot)
    band = max(2, height // 8)
    luma[:band] = np.where(number >> (x[:band] * BITS // width) & 1, 170, 90)
    return luma.astype(np.uint8)


def number_of(luma):
    """The number that an 8-bit picture shows, at whatever size."""
    height, width = luma.shape
    row = luma[max(2, height // 8) // 2]
    return sum(int(row[int((bit + 0.5) * width / BITS)] > 130) << bit for bit in range(BITS))


def luma_of(data_url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2]))).convert("L"))


def write_video(path, pictures, *, rate=25, times=None, gop=12, audio=False, codec="libx264", options=None):
    """Encode luma pictures as 4:2:0. `times` are seconds, and `audio` adds a rising tone of equal length."""
    path, rate, pictures = Path(path), Fraction(rate), list(pictures)
    path.parent.mkdir(parents=True, exist_ok=True)
    time_base = 1 / rate if times is None else Fraction(1, 1000)
    with av.open(f"file:{path}", "w") as container:
        settings = _QUALITY.get(codec, {}) | {"g": str(gop), "threads": "1"} | (options or {})
        video = container.add_stream(codec, rate, settings, time_base=time_base)
        video.codec_context.height, video.codec_context.width = pictures[0].shape
        tone = _tone(container, len(pictures) / rate if times is None else times[-1]) if audio else []
        for number, luma in enumerate(pictures):
            frame = _grey_frame(luma)
            frame.pts = number if times is None else round(times[number] * 1000)
            frame.time_base = time_base
            container.mux(video.encode(frame))
            while tone and tone[0].pts * tone[0].time_base <= frame.time:
                container.mux(tone.pop(0))
        container.mux([*video.encode(None), *tone])
    return path


def make_video(path, frames=12, size=(96, 64), *, cuts=(), **settings):
    """A numbered video, with a new shot at each frame in `cuts`. Other settings are `write_video`'s."""
    shots = np.searchsorted(sorted(cuts), np.arange(frames), side="right")
    return write_video(path, (picture(number, size, shots[number]) for number in range(frames)), **settings)


def _grey_frame(luma):
    frame = av.VideoFrame(luma.shape[1], luma.shape[0], "yuv420p")
    for plane, values in zip(frame.planes, (luma, 128, 128), strict=True):
        _samples(plane, np.uint8)[:] = values
    return frame


def _tone(container, seconds):
    codec = {"mpeg": "mp2", "svcd": "mp2", "avi": "mp2", "webm": "libopus"}.get(container.format.name, "aac")
    stream = container.add_stream(codec, 48000, layout="mono", bit_rate=64000)
    time = np.arange(round(seconds * 48000)) / 48000
    wave = 0.4 * np.sin(2 * np.pi * (200 + 150 * (time % 8)) * (time % 8))
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
    frame.sample_rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
    return [*stream.encode(frame), *stream.encode(None)]


def _samples(plane, dtype):
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]


def _frames(path):
    path = Path(path)
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with av.open(f"file:{file}") as container:
            yield from container.decode(video=0)


def read_planes(path):
    """Each frame's planes as they are stored. The video must be planar."""
    return [
        tuple(
            _samples(plane, np.uint8 if frame.format.components[0].bits == 8 else np.uint16).copy()
            for plane in frame.planes
        )
        for frame in _frames(path)
    ]


def read_numbers(path):
    return [number_of(frame.to_ndarray(format="gray")) for frame in _frames(path)]


def read_times(path):
    """When each frame is shown, in seconds."""
    return [frame.time for frame in _frames(path)]
