"""Decoding sound, with the time at which each frame of it plays, and how loud it is."""

import math
from array import array
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from upreel.video.limits import MOST_HOURS
from upreel.video.machine_faults import raise_if_machine_fault
from upreel.video.read.container import Packet, is_broadcast

Levels = NDArray[np.float32]
"""Decibels below full scale, for each step of time from zero."""
STEPS_PER_SECOND, FLOOR_DB = 10, -70


class SoundDecoder:
    """Decodes one audio stream, passing over packets that are damaged."""

    def __init__(self) -> None:
        self.frame_count = 0
        self.stalled_count = 0
        """The frames whose timestamp was that of the frame before."""
        self._last_pts: int | None = None
        self._next_seconds = 0.0

    def decode(self, packet: Packet, shift_seconds: float) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame's start in seconds. One with no timestamp of its own follows on from the last."""
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            raise_if_machine_fault(error)
            return
        for frame in frames:
            if not isinstance(frame, av.AudioFrame) or not frame.sample_rate:
                continue
            stalled = frame.pts is not None and frame.pts == self._last_pts
            if frame.pts is not None and not stalled and not (self.frame_count and has_guessed_time(packet)):
                self._last_pts = frame.pts
                self._next_seconds = float(frame.pts * packet.time_base) + shift_seconds
            self.frame_count += 1
            self.stalled_count += stalled
            yield self._next_seconds, frame
            self._next_seconds += frame.samples / frame.sample_rate


class LevelMeter:
    def __init__(self) -> None:
        self._energy = array("f")

    def add(self, seconds: float, frame: av.AudioFrame) -> None:
        first = math.floor(seconds * STEPS_PER_SECOND)
        last = math.floor((seconds + (frame.samples - 1) / frame.sample_rate) * STEPS_PER_SECOND)
        if not 0 <= last < MOST_HOURS * 3600 * STEPS_PER_SECOND:
            return
        self._energy.extend([0] * (last + 1 - len(self._energy)))
        channels = _channels(frame)
        for step in range(max(0, first), last + 1):
            start = round((step / STEPS_PER_SECOND - seconds) * frame.sample_rate)
            stop = round(((step + 1) / STEPS_PER_SECOND - seconds) * frame.sample_rate)
            if (part := channels[:, max(0, start) : stop]).size:
                sums = part.sum(axis=1)  # These take out any DC offset, which some encoders remove.
                self._energy[step] += (np.vdot(part, part) - sums @ sums / part.shape[1]) / frame.sample_rate

    def finish(self) -> Levels:
        power = np.nan_to_num(np.array(self._energy, np.float32)) * STEPS_PER_SECOND
        levels: Levels = 10 * np.log10(power.clip(10 ** (FLOOR_DB / 10)))
        return levels


def _channels(frame: av.AudioFrame) -> NDArray[np.float32]:
    """Channels x samples, with full scale at 1."""
    samples = frame.to_ndarray()
    full_scale = 1 if samples.dtype.kind == "f" else 2 ** (8 * samples.itemsize - 1)
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    return np.divide(channels, full_scale, dtype=np.float32, order="C")


def has_guessed_time(packet: Packet) -> bool:
    """A broadcast stamps one frame in several. FFmpeg times the rest, at a rate that may have changed."""
    return packet.pos is None and packet.stream is not None and is_broadcast(packet.stream.container)
