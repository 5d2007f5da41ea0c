"""A few consecutive frames as pictures: restored through the real pipeline, or plainly enlarged."""

import base64
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from upreel.callbacks import OnFrames, SegmentCallbacks
from upreel.imaging.images import encode, to_image
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.job import Plan, Segment
from upreel.video.glimpse import segment_frames
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at

Loop = list[Image.Image]


def as_shown(options: Options) -> Options:
    """A page can show only SDR. Stills are previewed as FFV1, which gives the same pixels."""
    lossless = {"container": "mkv", "codec": "ffv1"} if options.writes_stills else {}
    return options.replace(sdr=True, also=(), **lossless)


def planning_key(options: Options) -> str:
    """The same for any two sets of options that can share a plan."""
    # Another model's plan warns that it does not follow the amounts.
    amounts = {"denoise", "sharpen", "detail"} if options.model in ("lite", "fine") else set()
    grain = set() if options.grain == "auto" else {"grain"}
    return repr(options.model_dump(exclude={"strength", "color_fix", "seed"} | amounts | grain))


def restored_loop(
    source: Path,
    options: Options,
    plan: Plan,
    frames: range,
    pipeline: Pipeline,
    on_frames: OnFrames = lambda done: None,
) -> Loop:
    """The frames are encoded and decoded again, so that they show what the encoder does to them."""
    just_these = plan.replace(segments=(Segment(frames.start, frames.stop),))
    with tempfile.TemporaryDirectory() as folder:
        segment, format = Path(folder, "segment"), plan.video.pictures.output_format
        pipeline.segment(source, options, just_these, 0, segment, SegmentCallbacks(on_frames=on_frames))
        return [to_image(frame, format) for frame in segment_frames(segment, format)]


def enlarged_loop(source: Path, options: Options, plan: Plan, frames: range) -> Loop:
    video = plan.video.as_written
    decoded = read_frames(source_at(source, options), video, frames.start, frames.stop)
    images = (to_image(frame, video.input_format) for frame in decoded)
    resized = (image.resize(video.picture_format.size, Image.Resampling.LANCZOS) for image in images)
    return [ImageOps.pad(image, video.output_size) for image in resized]


def data_urls(loop: Loop) -> list[str]:
    jpegs = (encode(image, ".jpg", quality=93, subsampling="4:4:4") for image in loop)
    return [f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in jpegs]
