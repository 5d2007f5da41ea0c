"""The repairs of sound: how near they come to the clean sound beside FFmpeg's filters, and their speed."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.bench import FFMPEG, UPREEL, Bench, pinned, report, timed
from tests.signals import clicks, hum, level_db, mended, noise, under

RATE = 48_000
_SPEECH = Path("/usr/share/sounds/alsa")
_WORDS = "We set out early, and the rain held off until noon. Grandfather rowed. Nobody caught a fish. " * 3
_EVERY_REPAIR = ("--model", "lanczos", "--scale", 1, "--repair", "clicks,hum,channel,hiss,loudness")


def sound_quality(bench: Bench) -> None:
    """The ratio of signal to error on damaged speech: as it is, after FFmpeg's filter, and after upreel."""
    voices = _voices(bench)
    cases = {
        "channel": (lambda clean: clean * [[1], [0]], "aformat=channel_layouts=mono,pan=stereo|c0=c0|c1=c0"),
        "hum": (lambda clean: clean + under(hum(clean, 50, rate=RATE), clean, 20), "bandreject=f=50"),
        "hiss": (lambda clean: clean + under(noise(clean), clean, 20), "afftdn"),
        "clicks": (lambda clean: clean + clicks(clean, rate=RATE), "adeclick"),
    }
    for repair, (damage, rival) in cases.items():
        worn = [damage(clean).astype(np.float32) for clean in voices]
        results = {
            "damaged": worn,
            rival: [_filtered(each, rival) for each in worn],
            "upreel": [mended(repair, each, RATE) for each in worn],
        }
        for name, each in results.items():
            report(f"{repair}: {name[:40]}", list(map(_ratio_db, voices, each)), "dB")
    quiet = [clean / 10 for clean in voices]
    results = {"loudnorm": [_filtered(each, "loudnorm") for each in quiet]}
    for name, each in (results | {"upreel": [mended("loudness", each, RATE) for each in quiet]}).items():
        scaled = [
            result * (np.vdot(result, clean) / np.vdot(result, result))
            for clean, result in zip(voices, each, strict=True)
        ]
        report(f"loudness: {name}, at the best fixed gain", list(map(_ratio_db, voices, scaled)), "dB")


def sound_speed(bench: Bench) -> None:
    """A whole job on an hour of stereo with every fault and a tiny picture, on one core."""
    clean = np.hstack(_voices(bench))[:, : 24 * RATE] / 4
    worn = clean + under(hum(clean, 50, rate=RATE), clean, 20) + under(noise(clean), clean, 25)
    (raw := bench.fresh(".raw")).write_bytes(
        ((worn + clicks(clean, 2, rate=RATE)) * [[1], [-1]]).T.astype("<f4").tobytes()
    )
    picture, source = ("-f", "lavfi", "-i", "color=gray:s=64x48:r=1/10"), bench.fresh(".mkv")
    timed(*FFMPEG, *picture, "-stream_loop", -1, *_raw(raw), "-t", 3600, "-c:a", "pcm_s16le", source)
    before = os.times()
    run = timed(*pinned(0), UPREEL, "restore", source, "-o", bench.fresh(".mkv"), *_EVERY_REPAIR)
    after = os.times()
    report("an hour, by the clock", [run.seconds], "s")
    report("an hour, of the processor", [sum(after[2:4]) - sum(before[2:4])], "s")
    report("peak memory", [run.peak_bytes / 1e9], "GB")


def _voices(bench: Bench) -> list[np.ndarray]:
    """A recorded one from Debian's alsa-utils, and two of espeak-ng's, in stereo."""
    if not (_SPEECH.exists() and shutil.which("espeak-ng")):
        raise SystemExit("install alsa-utils and espeak-ng, for their voices")
    voices = [np.hstack([_decoded("-i", file) for file in sorted(_SPEECH.glob("*_*.wav"))])]
    for voice in ("en-gb-scotland", "en-us+f4"):
        timed("espeak-ng", "-v", voice, "-w", spoken := bench.fresh(".wav"), _WORDS)
        voices.append(_decoded("-i", spoken))
    return voices


def _raw(file: object) -> Sequence[object]:
    return "-f", "f32le", "-ar", RATE, "-ac", 2, "-i", file


def _decoded(*arguments: object, given: bytes = b"") -> np.ndarray:
    command = [*FFMPEG, *arguments, "-ar", RATE, "-ac", 2, "-f", "f32le", "-"]
    written = subprocess.run(list(map(str, command)), input=given, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(written, "<f4").reshape(-1, 2).T


def _filtered(samples: np.ndarray, filters: str) -> np.ndarray:
    """With the filter's delay taken out."""
    padded = np.pad(samples, ((0, 0), (0, RATE)))
    result = _decoded(*_raw("-"), "-af", filters, given=padded.T.tobytes())
    spectra = [np.fft.rfft(each[0], padded.shape[1]) for each in (result, samples)]
    delay = np.fft.irfft(spectra[0] * spectra[1].conj())[: RATE // 10].argmax()
    return result[:, delay : delay + samples.shape[1]]


def _ratio_db(clean: np.ndarray, result: np.ndarray) -> float:
    return level_db(clean) - level_db(result - clean)
