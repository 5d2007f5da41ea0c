"""The segment step: decoding, the models and encoding, all running at once."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from upreel.callbacks import SegmentCallbacks
from upreel.errors import ModelError
from upreel.frames import Frame
from upreel.imaging.devices import is_out_of_memory
from upreel.imaging.images import thumbnail
from upreel.options import Options
from upreel.pipeline.model_cache import ModelCache
from upreel.pipeline.threads import read_ahead, write_behind
from upreel.plan.job import Plan, Segment
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.upscaler import Restorer
from upreel.video.read.reader import read_frames
from upreel.video.write.encode import encode_segment

_QUEUED_FRAMES = 8
_THUMBNAIL_SECONDS = 5
_NEARLY = 0.85
_CPU_MULTIPLY_ADDS_PER_SECOND = 10**11  # a laptop's, roughly


@dataclass
class SegmentRun:
    model_cache: ModelCache
    source: Path
    options: Options
    plan: Plan
    segment: Segment
    callbacks: SegmentCallbacks
    _frames_fed: int = field(default=0, init=False)
    """With the lead-in. Progress counts work, not output: tiles in turn give nothing until the end."""
    _frames_worked: float = field(default=0, init=False)

    def write(self, destination: Path) -> None:
        """Restore and encode the segment, starting again with smaller tiles if memory runs out."""
        chain = self.model_cache.place(self.options)
        self._warn_if_slow(chain)
        restorer = self._restorer(chain)
        while True:
            try:
                return self._encode(restorer, destination)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Out here the traceback, and every tensor that it held, is gone.
            self.model_cache.release()
            restorer = self._shrunk(restorer)

    def _restorer(self, chain: Chain) -> Restorer:
        source, target = self.plan.video.input_format, self.plan.video.picture_format
        spare_bytes = self.model_cache.spare_bytes(chain)
        side = self.options.tile or chain.fitting_side(source.size, target.size, spare_bytes)
        if chain.feathers:
            agreed = self.callbacks.settle_tile(side, False)
            # The job's size is kept while it nearly fits, since free memory is never the same twice.
            if agreed * _NEARLY <= side:
                side = agreed
            else:
                self.callbacks.on_warning(
                    f"{self.model_cache.device} has less memory; going on with {side}-pixel tiles"
                )
                self.callbacks.settle_tile(side, True)
        return Restorer(chain, self.options, source, target, side, spare_bytes, self._advance)

    def _shrunk(self, restorer: Restorer) -> Restorer:
        smaller = restorer.with_less_memory()
        if smaller is None:
            raise ModelError(
                f"{restorer.chain.name} runs out of memory on {self.model_cache.device} "
                "with the smallest tiles; free the device, or choose a smaller size or model"
            )
        self.callbacks.on_warning(
            f"{self.model_cache.device} ran out of memory; going on with {smaller.tile_side}-pixel tiles"
        )
        if restorer.chain.feathers:
            self.callbacks.settle_tile(smaller.tile_side, True)
        return smaller

    def _encode(self, restorer: Restorer, destination: Path) -> None:
        video = self.plan.video
        encode = partial(encode_segment, destination, video, self.segment.start_frame)
        next_thumbnail = time.monotonic() + 1
        with write_behind(encode, _QUEUED_FRAMES) as give, closing(self._restored(restorer)) as restored:
            for frame in restored:
                give(frame)
                if time.monotonic() > next_thumbnail:
                    self.callbacks.on_thumbnail(thumbnail(frame, video.picture_format))
                    next_thumbnail = time.monotonic() + _THUMBNAIL_SECONDS

    def _restored(self, restorer: Restorer) -> Generator[Frame, None, None]:
        frames = self.segment.frames
        shots = self.plan.shots_in(frames)
        fed = [restorer.chain.frames_to_feed(frames, shot) for shot in shots]
        self._frames_worked, self._frames_fed = 0, fed[-1].stop - fed[0].start
        with read_ahead(
            read_frames(self.source, self.plan.video, fed[0].start, fed[-1].stop), _QUEUED_FRAMES
        ) as decoded:
            for part in fed:
                yield from restorer.restore(islice(decoded, len(part)), part, frames)

    def _advance(self, frames: float) -> None:
        self._frames_worked += frames
        self.callbacks.on_frames(round(self._frames_worked / self._frames_fed * len(self.segment.frames)))

    def _warn_if_slow(self, chain: Chain) -> None:
        video = self.plan.video
        work = chain.multiply_adds(video.input_format.size, video.picture_format.size)
        frame_seconds = work / _CPU_MULTIPLY_ADDS_PER_SECOND
        hours = frame_seconds * video.frame_count / 3600
        if (
            self.model_cache.device.type == "cpu"
            and self.segment.start_frame == 0
            and frame_seconds > 1
            and hours > 0.5
        ):
            self.callbacks.on_warning(
                f"{chain.name} is running on a CPU, where this video would take roughly {hours:,.1f} hours; "
                "use a GPU, a smaller size, or --model lite"
            )
