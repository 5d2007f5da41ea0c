"""A preview as one HTML file that needs no server and no network."""

import base64
import io
import wave
from itertools import zip_longest
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from upreel.pipeline.sound.samples import SoundSample
from upreel.plan.series import Floats
from upreel.service.preview import VIEWER_FOLDER
from upreel.service.preview.loops import data_urls
from upreel.service.preview.preview import Preview, Result
from upreel.service.views import View


class Sound(View):
    track: int
    seconds: float
    before: str
    after: str
    """WAV data URLs."""

    @classmethod
    def of(cls, sample: SoundSample) -> "Sound":
        before, after = (_wav_url(each, sample.rate) for each in (sample.before, sample.after))
        return cls(track=sample.track, seconds=sample.seconds, before=before, after=after)


def write_page(preview: Preview, path: Path) -> None:
    moments = zip(preview.moments, preview.times_seconds, preview.results[0].before, strict=True)
    content = {
        "title": preview.source.name,
        "warnings": preview.warnings,
        "rate": float(preview.results[0].estimate.sample.video.as_written.timing.rate),
        "moments": [
            {"seconds": seconds, "focus": moment.focus, "before": data_urls(loop)}
            for moment, seconds, loop in moments
        ],
        "models": [
            {"name": name, "loops": [data_urls(loop) for loop in loops], **_facts(result, preview.results[0])}
            for (name, loops), result in zip_longest(preview.versions, preview.results)
        ],
        "sounds": [Sound.of(sample).model_dump() for sample in preview.sounds],
    }
    templates = Environment(loader=FileSystemLoader(VIEWER_FOLDER), autoescape=True)
    path.write_text(templates.get_template("page.html").render(preview=content), "utf-8")


def _wav_url(samples: Floats, rate: int) -> str:
    """Surround sound is mixed to mono."""
    samples, file = samples if len(samples) <= 2 else samples.mean(axis=0, keepdims=True), io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((len(samples), 2, rate, 0, "NONE", ""))
        wav.writeframes((samples.T.clip(-1, 1) * 32767).round().astype("<i2").tobytes())
    return f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"


def _facts(result: Result | None, first: Result) -> dict[str, object]:
    if result is None:
        return {}
    return {
        "before": None if result.before == first.before else list(map(data_urls, result.before)),
        "command": result.contender.command,
        "size": str(result.estimate.size),
        "framesPerSecond": result.estimate.frames_per_second,
        "seconds": result.estimate.seconds,
    }
