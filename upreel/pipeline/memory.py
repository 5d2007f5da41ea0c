"""What fits in a device's memory: how many segments at once, and tiles of what size."""

import sys
from collections.abc import Callable

from upreel.callbacks import SegmentCallbacks
from upreel.encoders import profile_of
from upreel.errors import OUT_OF_MEMORY, ModelError
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.devices import is_out_of_memory, keep_freed_memory
from upreel.machine.capacity import spare_host_bytes
from upreel.options import Options
from upreel.pipeline.model_cache import ModelCache
from upreel.plan.job import inputs_of
from upreel.plan.video import VideoPlan
from upreel.stages.build import STAGE_BYTES_PER_PIXEL
from upreel.stages.upscale.tiled_chain import TiledChain

# These sizes are meant to be generous. They are reasoned, not measured.
_PROCESS_BYTES, _CUDA_CONTEXT_BYTES = 600 * 10**6, 700 * 10**6
# An encoder looks some 60 frames ahead, and keeps several planes of each.
_ENCODER_BYTES_PER_PIXEL = 300
# Interpolation holds a network's features.
_INTERPOLATION_BYTES_PER_PIXEL = 600
# Free memory is never the same twice, so a job's tile size is kept while it fits to within this share.
_NEARLY = 0.85


def room_for_segments(cache: ModelCache, options: Options, video: VideoPlan) -> int:
    """How many segments fit at once without smaller tiles. 0 means that even one would need them."""
    chain, source, target = cache.load(options), video.input_format.size, video.restored_size
    side = options.tile or chain.fitting_side(source, target, sys.maxsize)
    on_device = (
        chain.weights_bytes
        + TiledChain(chain, source, target, side, sys.maxsize).peak_bytes(CLIP_FRAMES)
        + source.pixels * STAGE_BYTES_PER_PIXEL
        + (target.pixels * _INTERPOLATION_BYTES_PER_PIXEL if video.retiming else 0)
    )
    on_device *= len(inputs_of(video))
    on_host = _PROCESS_BYTES + chain.weights_bytes + _encoder_bytes(video)
    if cache.device.type == "cpu":
        return cache.spare_bytes(chain) // (on_host + on_device)
    return min(spare_host_bytes() // on_host, cache.spare_bytes(chain) // (on_device + _CUDA_CONTEXT_BYTES))


def _encoder_bytes(video: VideoPlan) -> int:
    return sum(output.output_size.pixels for output in video.outputs) * _ENCODER_BYTES_PER_PIXEL


def outputs_that_fit(video: VideoPlan) -> list[VideoPlan]:
    """The video outputs, with encoders that look less far ahead if they would fill the host's memory."""

    def lean(output: VideoPlan) -> VideoPlan:
        encoding = output.pictures.encoding
        # These are lists of settings, in which the user's own come later and so prevail.
        own = profile_of(encoding.encoder).lean.items()
        options = encoding.options | {name: f"{first}:{encoding.options[name]}" for name, first in own}
        return output.replace(pictures=output.pictures.replace(encoding=encoding.replace(options=options)))

    fit = _PROCESS_BYTES + _encoder_bytes(video) <= spare_host_bytes()
    return video.outputs if fit else list(map(lean, video.outputs))


def run_with_fitting_tiles(
    work: Callable[[TiledChain], None],
    cache: ModelCache,
    options: Options,
    video: VideoPlan,
    callbacks: SegmentCallbacks,
) -> None:
    """Do `work`, from its start again with smaller batches or tiles each time that memory runs out.

    It also starts again if its result is unusable and an engine has a safer mode. The upscale stage finds
    that out a clip late, so that no engine has to wait for its device to look.
    """
    models = _fitted(cache, options, video, callbacks)
    while True:
        keep_freed_memory(models.device.type != "cpu" or models.peak_bytes() <= models.spare_bytes)
        try:
            return work(models)
        except ModelError:
            if not any(engine.fall_back() for engine in models.chain.engines):
                raise
            continue
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Only outside the handler is the traceback gone, with every tensor that it held.
        cache.release()
        models = _shrunk(models, callbacks)


def _fitted(cache: ModelCache, options: Options, video: VideoPlan, callbacks: SegmentCallbacks) -> TiledChain:
    chain = cache.place(options)
    # One tile size serves every output, so it is chosen for the largest pictures.
    inputs = (output.input_format.size for output in video.outputs)
    source, target = Size(*map(max, zip(*inputs, strict=True))), video.restored_size
    spare_bytes = cache.spare_bytes(chain)
    side = options.tile or chain.fitting_side(source, target, spare_bytes)
    if chain.feathers:
        # The size of feathered tiles shows in the picture, so all of a job's segments use one size.
        agreed = callbacks.settle_tile(side, False)
        if agreed * _NEARLY <= side:
            side = agreed
        else:
            callbacks.on_warning(f"{cache.device} has less memory; going on with {side}-pixel tiles")
            callbacks.settle_tile(side, True)
    return TiledChain(chain, source, target, side, spare_bytes, options.seed)


def _shrunk(models: TiledChain, callbacks: SegmentCallbacks) -> TiledChain:
    smaller = models.with_less_memory()
    if smaller is None:
        raise ModelError(
            f"{models.device} runs {OUT_OF_MEMORY} making {models.target} pictures with {models.chain.name}, "
            "even one at a time; free some, or choose a smaller size or model"
        )
    if smaller.tile_side == models.tile_side:
        callbacks.on_warning(f"{models.device} ran out of memory; going on with fewer frames at once")
        return smaller
    callbacks.on_warning(f"{models.device} ran out of memory; going on with {smaller.tile_side}-pixel tiles")
    if models.chain.feathers:
        callbacks.settle_tile(smaller.tile_side, True)
    return smaller
