"""A shot's motion, which is estimated once for each pair of frames, however many stages ask for it.

The first stage to ask has it estimated on its own input. An estimate is kept with the later of its two
frames, so it is freed with that frame. It serves for as long as those two frames follow each other, whatever
is done to their pixels. If frames are dropped or repeated, the new pairs get estimates of their own.
A model's results are new frames. Code that needs their motion calls `estimator`, and keeps the answer itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from upreel.frames import Size
from upreel.imaging.clip import Clip, concatenated, in_groups, single_frames, with_device
from upreel.imaging.cores import mapped
from upreel.imaging.filters import shrink
from upreel.imaging.graphs import Graphed
from upreel.imaging.motion import FrameMotion, Motion, match_halved
from upreel.imaging.optical_flow import SMOOTHNESS, Pyramid, pyramid

MotionEstimator = Callable[[Tensor, Tensor], tuple[Motion, Motion]]
"""The lumas of N pairs' first and second frames, N x H x W in 8-bit levels -> the motion there and back."""
_Pair = tuple[Clip, Clip]


@dataclass(frozen=True)
class ShotMotion:
    """How to estimate the pairs that no earlier stage has asked for. Motion is always given at half size."""

    smoothness: float = SMOOTHNESS
    shrinking: int = 1
    """Pictures are made this many times smaller first, which is quicker and, if they are soft, no worse."""
    is_needed: Callable[[int], bool] = lambda frame: True
    """Motion is estimated only between frames for whose numbers this holds."""
    is_checked: bool = True
    """Otherwise it has no confidence. That is quicker, where nothing will read more than its vectors."""

    def follow(self, clips: Iterator[Clip], batch_frames: int) -> Iterator[Clip]:
        """The same Y'CbCr frames, one to a clip, each with its motion to and from the frame before."""
        clips, device = with_device(clips)
        frames = (
            each._replace(motion=each.motion or (FrameMotion(object(), {}),)) for each in single_frames(clips)
        )
        yield (first := next(frames))
        batches = in_groups(pairwise(chain([first], frames)), batch_frames)
        yield from chain.from_iterable(mapped(partial(self._linked, self.estimator()), batches, device))

    def estimator(self) -> MotionEstimator:
        """A function that estimates pairs. Its motion is at half the size that `shrinking` leaves.

        One pair's second tensor is often the next pair's first, so a pyramid is kept until its second use.
        The keys are weak, which frees the pyramid of a tensor that is used only once.
        """
        pyramids = WeakTensorKeyDictionary()

        def pyramid_of(luma: Tensor) -> Pyramid:
            found: Pyramid | None = pyramids.pop(luma, None)
            if found is None:
                found = pyramids[luma] = pyramid(shrink(luma, self.shrinking))
            return found

        @Graphed
        def both_ways(firsts: Tensor, seconds: Tensor) -> list[Tensor]:
            # The seconds go first, which gives the previous pair's thread time to leave the firsts' pyramid.
            later = pyramid_of(seconds)
            return list(chain(*match_halved(pyramid_of(firsts), later, self.smoothness, self.is_checked)))

        def estimate(firsts: Tensor, seconds: Tensor) -> tuple[Motion, Motion]:
            parts = both_ways(firsts, seconds)
            return Motion(*parts[:2]), Motion(*parts[2:])

        return estimate

    def _linked(self, estimate: MotionEstimator, pairs: list[_Pair]) -> list[Clip]:
        """The later frame of each pair, with its motion to and from the earlier."""
        later = {second.frames.start: second for _, second in pairs}
        if unknown := [pair for pair in pairs if self._needs_estimate(*pair)]:
            lumas = (concatenated([frame.planes[0] for frame in side]) for side in zip(*unknown, strict=True))
            forward, backward = (self._at_half_size(each, unknown[0][0]) for each in estimate(*lumas))
            for (first, second), there, back in zip(unknown, _split(forward), _split(backward), strict=True):
                motions = {_key(first, second): there, _key(second, first): back}
                later[second.frames.start] = _with_estimates(second, motions)
        return list(later.values())

    def _needs_estimate(self, first: Clip, second: Clip) -> bool:
        is_needed = self.is_needed(first.frames.start) and self.is_needed(second.frames.start)
        return is_needed and known_motion(first, second) is None

    def _at_half_size(self, motion: Motion, frame: Clip) -> Motion:
        return motion.enlarged(self.shrinking, _half_size(frame)) if self.shrinking > 1 else motion


def known_motion(origin: Clip, target: Clip) -> Motion | None:
    """The motion from one frame to another, if it has been estimated."""
    if not (origin.motion and target.motion):
        return None
    key = _key(origin, target)
    return origin.motion[0].estimates.get(key) or target.motion[0].estimates.get(key)


def between(origins: Sequence[Clip], targets: Sequence[Clip]) -> Motion:
    """The motion from each frame to its target, as one batch. Where none is known, it has no confidence."""
    motions = [known_motion(*pair) for pair in zip(origins, targets, strict=True)]
    if None in motions:
        width, height = _half_size(origins[0])
        zeros = origins[0].planes[0].new_zeros(1, 2, height, width)
        motions = [motion or Motion(zeros, zeros[:, 0]) for motion in motions]
    return Motion(*map(concatenated, zip(*motions, strict=True)))


def _key(origin: Clip, target: Clip) -> tuple[object, object]:
    return origin.motion[0].identity, target.motion[0].identity


def _with_estimates(frame: Clip, estimates: Mapping[tuple[object, object], Motion]) -> Clip:
    [(identity, known)] = frame.motion
    return frame._replace(motion=(FrameMotion(identity, {**known, **estimates}),))


def _split(motion: Motion) -> Iterator[Motion]:
    return map(Motion, motion.vectors.split(1), motion.confidence.split(1))


def _half_size(frame: Clip) -> Size:
    return replace(frame.format, chroma_step=(2, 2)).chroma_size
