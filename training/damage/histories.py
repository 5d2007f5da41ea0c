"""Whole histories, each drawn at random for one origin of footage. All end as upreel's reader leaves them."""

from collections.abc import Callable, Iterator
from random import Random

from training.chance import weighted_choice
from training.damage import Link, camera, capture, codec, film, keep_as_truth, noise, resize, tape
from training.damage.composite import composite

History = Callable[[Random], Iterator[Link]]


def _maybe(rng: Random, *chances: tuple[float, Link]) -> Iterator[Link]:
    return (link for chance, link in chances if rng.random() < chance)


def _scene(rng: Random) -> Iterator[Link]:
    yield from _maybe(rng, (0.5, camera.soft_color))
    yield from (keep_as_truth, resize.shrink, keep_as_truth, camera.ycbcr)


def _stored(rng: Random, codecs: dict[Link, int], *, is_interlaced: bool = False) -> Iterator[Link]:
    yield from _maybe(rng, (0.02, codec.banding), (0.3, capture.clipped_levels), (1, capture.digitised))
    last = weighted_choice(rng, codecs)
    if last is not codec.uncompressed:
        yield from _maybe(rng, (0.12 + 0.1 * is_interlaced, codec.earlier_generation))
    yield last
    if is_interlaced and rng.random() < 0.1:
        yield from (capture.earlier_deinterlacer, codec.h264)
    elif is_interlaced:
        yield capture.bob


def clean(rng: Random) -> Iterator[Link]:
    """Nothing to mend, though its grain may look like noise."""
    yield from _scene(rng)
    yield from _maybe(rng, (0.35, noise.kept_grain))
    yield from (capture.digitised, weighted_choice(rng, {codec.uncompressed: 7, codec.h264: 1}))


def digital(rng: Random) -> Iterator[Link]:
    """From a phone, a camera or the web."""
    yield from _scene(rng)
    if (softness := rng.random()) < 0.33:
        yield camera.lens_blur
        yield from _maybe(rng, (0.3, camera.unsharp_mask), (0.1, tape.smeared_color), (0.7, noise.noise))
    elif softness < 0.45:
        yield from _maybe(
            rng, (0.2, camera.unsharp_mask), (0.4, noise.noise), (1, resize.earlier_enlargement)
        )
    else:
        yield from _maybe(rng, (0.08, camera.unsharp_mask), (0.45, noise.noise))
    yield from _stored(rng, {codec.uncompressed: 2, codec.h264: 10, codec.mpeg2: 5, codec.mpeg4: 2})


def scanned(rng: Random) -> Iterator[Link]:
    """Film or cel, perhaps from a composite master, with its pulldown undone."""
    yield from _scene(rng)
    yield from _maybe(rng, (0.55, camera.lens_blur), (0.5, film.grain), (0.2, camera.unsharp_mask))
    yield from _maybe(rng, (0.3, film.repeats), (0.4, composite))
    yield from _stored(rng, {codec.uncompressed: 4, codec.h264: 3, codec.mpeg2: 5, codec.long_play: 1})


def broadcast(rng: Random) -> Iterator[Link]:
    """Interlaced, from a studio, a disc or a digital camcorder."""
    yield from (*_scene(rng), camera.fields)
    if rng.random() < 0.16:  # In front of another model, the restorer only completes the fields.
        yield from _maybe(rng, (0.4, noise.kept_grain))
        yield from (capture.digitised, codec.uncompressed, capture.bob)
        return
    yield from _maybe(
        rng,
        (0.2, camera.lens_blur),
        (0.12, camera.contours),
        (0.12, camera.unsharp_mask),
        (0.65, noise.noise),
    )
    yield from _maybe(rng, (0.15, composite), (0.1, camera.dv_color))
    codecs: dict[Link, int] = {
        codec.uncompressed: 2,
        codec.mpeg2: 8,
        codec.long_play: 5,
        codec.intra_frame: 2,
        codec.h264: 2,
    }
    yield from _stored(rng, codecs, is_interlaced=True)


def taped(rng: Random) -> Iterator[Link]:
    """A camcorder's or a broadcast's analogue tape, through a capture card or a DVD recorder."""
    yield from _scene(rng)
    if is_interlaced := rng.random() < 0.7:
        yield camera.fields
    yield from _maybe(rng, (0.15, capture.half_width))
    yield from _maybe(
        rng,
        (0.2, camera.lens_blur),
        (0.4 + 0.45 * is_interlaced, camera.contours),
        (0.2, camera.unsharp_mask),
        (0.3, noise.noise),
    )
    yield from _maybe(rng, (0.1, composite), (1, tape.narrow_luma), (0.88, tape.smeared_color))
    yield from _maybe(rng, (0.8, tape.tape_noise), (0.2, tape.coring), (0.2, tape.dropouts))
    yield from _maybe(rng, (0.9, tape.time_base_errors), (0.35, capture.temporal_denoiser))
    codecs: dict[Link, int] = {
        codec.uncompressed: 5,
        codec.mpeg2: 8,
        codec.long_play: 4,
        codec.intra_frame: 1,
        codec.h264: 3,
    }
    yield from _stored(rng, codecs, is_interlaced=is_interlaced)


ORIGINS: dict[History, int] = {clean: 8, digital: 31, scanned: 10, broadcast: 24, taped: 27}
"""Their shares in training."""
