"""A preview as one HTML file that needs no server and no network."""

import base64
import json
from importlib.resources import files
from pathlib import Path

from upreel.imaging.images import encode
from upreel.service.preview.preview import Loop, Preview


def write_page(preview: Preview, path: Path) -> None:
    content = {
        "title": preview.source.name,
        "warnings": preview.warnings,
        "rate": float(preview.results[0].estimate.sample.video.timing.rate),
        "size": preview.before[0][0].size,
        "moments": [
            {"seconds": seconds, "focus": moment.focus, "before": _embedded(loop)}
            for moment, seconds, loop in zip(
                preview.moments, preview.times_seconds, preview.before, strict=True
            )
        ],
        "models": [
            {
                "name": result.contender.name,
                "command": result.contender.command,
                "size": str(result.estimate.size),
                "framesPerSecond": result.estimate.frames_per_second,
                "seconds": result.estimate.seconds,
                "loops": [_embedded(loop) for loop in result.loops],
            }
            for result in preview.results
        ],
    }
    # The page sets all of this as text. With no "<" in it, nothing can end the script element that holds it.
    inert = json.dumps(content).replace("<", r"\u003c")
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    path.write_text(template.replace("__PREVIEW__", inert), "utf-8")


def _embedded(loop: Loop) -> list[str]:
    jpegs = (encode(image, ".jpg", quality=93, subsampling="4:4:4") for image in loop)
    return [f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in jpegs]
