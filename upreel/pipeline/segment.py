"""The segment step: decoding frames, running them through the stages, and encoding them."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch

from upreel.callbacks import SegmentCallbacks
from upreel.frames import Frame
from upreel.imaging.cores import at_most_frames, share_of_threads
from upreel.imaging.images import thumbnail
from upreel.imaging.transfer import upload_clips
from upreel.options import Options
from upreel.pipeline.memory import outputs_that_fit
from upreel.pipeline.outputs import segment_files
from upreel.pipeline.rendering import FrameByOutput, OutputFrames, in_step
from upreel.pipeline.threads import read_ahead, write_behind
from upreel.plan.job import Plan
from upreel.plan.video import VideoPlan
from upreel.stages.build import ShotStages, build_stages
from upreel.stages.deinterlace.sequence import reading_plan
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.video.reader import read_frames
from upreel.video.sources.source import Source
from upreel.video.write.encode import encode_segment

_THUMBNAIL_SECONDS = 5
# A plain resize is about a quarter of a job's work, so it leaves the other cores to the encoder.
_PARTS_FOR_A_RESIZE = 4

_ShotRun = tuple[ShotStages, range]
"""A shot's stages, and its output frames that lie in the segment."""


@dataclass
class SegmentRun:
    source: Source
    options: Options
    plan: Plan
    frames: range
    models: TiledChain
    callbacks: SegmentCallbacks
    _frames_done: float = field(default=0, init=False)
    _next_thumbnail: float = field(default_factory=lambda: time.monotonic() + 1, init=False)

    @torch.inference_mode()
    def write(self, destination: Path) -> None:
        """Decoding and encoding have threads of their own, behind bounded queues."""
        inputs = {places: self._prepare(plan) for places, plan in self.plan.inputs.items()}
        shots = [stages for _, runs in inputs.values() for stages, _ in runs]
        has_other_stages = any(each.repairs.stages or each.finishers.stages for each in shots)
        only_resizes = not (self.models.chain.has_network or has_other_stages)
        with (
            ExitStack() as decoders,
            self._encoders(destination) as encoders,
            share_of_threads(_PARTS_FOR_A_RESIZE if only_resizes else 1),
            at_most_frames(self.models.batch_frames),
        ):
            for frames in in_step(self._restore(places, *each, decoders) for places, each in inputs.items()):
                for place, frame in frames.items():
                    encoders[place](frame)
                self._offer_thumbnail(frames[0])

    @property
    def _queued_frames(self) -> int:
        """One batch waits while the next is made."""
        return 2 * self.models.batch_frames

    def _prepare(self, plan: Plan) -> tuple[VideoPlan, list[_ShotRun]]:
        models, runs = replace(self.models, source=plan.video.input_format.size), []
        for shot, wanted in plan.shares_of(self.frames):
            advance = partial(self._advance, len(wanted) / (1 + len(plan.other_inputs)))
            runs.append((build_stages(plan, self.options, models, shot, advance), wanted))
        return plan.video, runs

    def _restore(
        self, places: tuple[int, ...], video: VideoPlan, runs: list[_ShotRun], decoders: ExitStack
    ) -> Iterator[FrameByOutput]:
        """The outputs at these places, which share what `video` reads."""
        outputs = self.plan.video.outputs
        maker = OutputFrames({place: outputs[place].pictures for place in places}, self.options, self.models)
        needs = [stages.needs(wanted) for stages, wanted in runs]
        start, stop = needs[0].start, needs[-1].stop
        decoder = read_frames(self.source, reading_plan(video, self.options), start, stop)
        numbered = enumerate(decoders.enter_context(read_ahead(decoder, self._queued_frames)), start)
        for (stages, wanted), needed in zip(runs, needs, strict=True):
            frames = _from(needed.start, numbered)
            clips = upload_clips(
                frames, needed, video.input_format, self.models.device, self.models.batch_frames
            )
            yield from maker.frames(stages, clips, wanted)

    @contextmanager
    def _encoders(self, destination: Path) -> Iterator[list[Callable[[Frame], None]]]:
        """For each video output, a function that queues a frame for its encoder."""
        video, began, waited = self.plan.video, time.perf_counter(), 0.0

        def waiting_for(call: Callable[..., None], *arguments: Frame) -> None:
            nonlocal waited
            since = time.perf_counter()
            call(*arguments)
            waited += time.perf_counter() - since

        if video.also:
            destination.mkdir(exist_ok=True)
        with ExitStack() as threads:
            encoders = (
                partial(encode_segment, file, output, self.frames.start)
                for file, output in zip(
                    segment_files(destination, video), outputs_that_fit(video), strict=True
                )
            )
            queues = [
                threads.enter_context(write_behind(encoder, self._queued_frames)) for encoder in encoders
            ]
            yield [partial(waiting_for, queue) for queue in queues]
            waiting_for(threads.close)
        self.callbacks.on_encoder_wait(waited / (time.perf_counter() - began))

    def _advance(self, frames: float, share: float) -> None:
        self._frames_done += frames * share
        self.callbacks.on_frames(round(self._frames_done))

    def _offer_thumbnail(self, frame: Frame) -> None:
        if time.monotonic() > self._next_thumbnail:
            self.callbacks.on_thumbnail(thumbnail(frame, self.plan.video.picture_format))
            self._next_thumbnail = time.monotonic() + _THUMBNAIL_SECONDS


def _from(first: int, numbered: Iterator[tuple[int, Frame]]) -> Iterator[Frame]:
    """Passes over any frames that the last shot's stages left unread."""
    return (frame for number, frame in numbered if number >= first)
