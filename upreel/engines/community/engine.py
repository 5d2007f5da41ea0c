"""Any picture-to-picture network that spandrel recognises, as a frame-by-frame engine."""

import copy
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import spandrel
import torch
from spandrel import ImageModelDescriptor, ModelTiling
from torch import Tensor, nn

from upreel.engines.checkpoints import read_tensors
from upreel.engines.community.halo import measure_halo
from upreel.engines.community.profile import measure_cost
from upreel.engines.community.tuning import Tuned, clear_folded_layers, fold_layers
from upreel.engines.protocol import Engine, FrameByFrame, Loaded, Memory, Mode, Stream, TileContext, Traits
from upreel.errors import ModelError, OptionError
from upreel.frames import LUMA_WEIGHTS, Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.imaging.devices import precisions
from upreel.imaging.graphs import Graphed
from upreel.imaging.resample import resize
from upreel.models.resolve import Model

log = logging.getLogger(__name__)

Network = ImageModelDescriptor[nn.Module]

_LANCZOS_HALO = 3
_CHANNELS = {(3, 3), (1, 1), (1, 3), (4, 4)}  # in and out: colour, grey, colourising, colour with alpha
_PIXEL_BYTES = 3 * 4


def load(model: Model, files: list[Path]) -> Loaded:
    path = model.source if isinstance(model.source, Path) else files[0]
    return Loaded.of(CommunityEngine(read_tensors(path), path, model.options.precision), files)


class CommunityEngine(Engine):
    def __init__(self, tensors: dict[str, Tensor], path: Path, precision: str = "auto") -> None:
        self._path, self._precision = path, precision
        self._original = _recognise(tensors, path)
        self._renamed = _renamed_layers(self._original.model, tensors)
        self._check_precision()
        clear_folded_layers(self._original.model)
        self._describe()

    @property
    def safe_precisions(self) -> list[str]:
        network = self._original
        safe = {"float32": True, "float16": network.supports_half, "bfloat16": network.supports_bfloat16}
        return [precision for precision in safe if safe[precision]]

    def _check_precision(self) -> None:
        if self._precision not in ("auto", *self.safe_precisions):
            raise OptionError(
                f"model-option precision={self._precision}: that is not safe for "
                f"{self._original.architecture.name} networks such as {self._path.name}; leave it out"
            )

    def _describe(self) -> None:
        network = self._runnable_copy()
        needs, channels = network.size_requirements, network.input_channels
        side = 32 + needs.get_padding(32, 32)[0]
        try:
            self._cost = measure_cost(network, torch.zeros(1, channels, side, side))
        except (RuntimeError, AssertionError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{self._path}: its network does not run ({cause}); try another model") from None
        local = network.tiling == ModelTiling.SUPPORTED and not (needs.square or self._cost.attends)
        halo = measure_halo(network, channels, needs.multiple_of, needs.minimum) if local else None
        self.traits = Traits(
            network.architecture.name,
            scales=(network.scale,),
            halo=halo and max(halo.pixels, _LANCZOS_HALO if channels == 1 else 0),
            clip_frames=(1, CLIP_FRAMES),
            tile_alignment=halo.alignment if halo else needs.multiple_of,
            overlap=32 if network.tiling == ModelTiling.SUPPORTED else 64,
            bit_depth=8 if self._precision == "bfloat16" else 16,
            multiply_adds=self._cost.multiply_adds,
        )

    def networks(self) -> Mapping[str, nn.Module]:
        return {"": self._original.model, **self._renamed}

    def modes(self, device: torch.device) -> list[Mode]:
        safe = [torch.float16] if self._original.supports_half else []
        return [Mode(dtype) for dtype in precisions(device, safe, self._precision)]

    def place(self, device: torch.device, mode: Mode | None = None) -> None:
        super().place(device, mode)
        self._run = Tuned(self._runnable_copy().to(device, self.mode.dtype))

    def fall_back(self) -> bool:
        if self.mode == Mode():
            return False
        log.warning("%s fails in half precision; going on in full precision, which is slower", self._path)
        self.place(self.device, Mode())
        return True

    def _runnable_copy(self) -> Network:
        """The original keeps its float32 weights on the CPU, to fall back on."""
        network = copy.deepcopy(self._original)
        fold_layers(network.model)
        return network

    def memory(self, tile: Size, scale: int) -> Memory:
        more_columns, more_rows = self._original.size_requirements.get_padding(*tile)
        padded = Size(tile.width + more_columns, tile.height + more_rows)
        # Counted in float32 whatever the precision, so that a fallback fits too.
        network = padded.pixels * self._cost.peak_bytes
        return Memory(state=0, working=network + 2 * tile.times(scale).pixels * _PIXEL_BYTES)

    def open(self, context: TileContext) -> Stream:
        restore, size = (
            Graphed(lambda picture: [self._restore(picture)]),
            context.tile.size.times(context.scale),
        )

        def restore_clip(clip: Tensor) -> Tensor:
            result = clip.new_empty(len(clip), 3, size.height, size.width)
            for picture, into in zip(clip.split(1), result.split(1), strict=True):
                into.copy_(restore(picture)[0])
            return result

        return FrameByFrame(restore_clip, context)

    def _restore(self, picture: Tensor) -> Tensor:
        """1 x 3 x H x W, through a network that may take other channels."""
        match self._original.input_channels, self._original.output_channels:
            case 1, 1:
                luma = self._run(_luma(picture))
                enlarged = resize(picture, Size(luma.shape[3], luma.shape[2]))
                # Adding the same amount to red, green and blue leaves the chroma as it was.
                return enlarged + (luma - _luma(enlarged))
            case 1, 3:
                return self._run(_luma(picture))
            case 4, 4:
                return self._run(torch.cat([picture, torch.ones_like(picture[:, :1])], 1))[:, :3]
            case _:
                return self._run(picture)


def _luma(picture: Tensor) -> Tensor:
    red, green, blue = LUMA_WEIGHTS["bt601"]
    return picture[:, :1] * red + picture[:, 1:2] * green + picture[:, 2:] * blue


def _recognise(tensors: dict[str, Tensor], path: Path) -> Network:
    try:
        with warnings.catch_warnings(action="ignore"):  # Some networks use deprecated parts of torch.
            network = spandrel.MAIN_REGISTRY.load(dict(tensors))
    except spandrel.UnsupportedModelError:
        raise ModelError(
            f"{path}: holds a network of an unknown architecture, with tensors such as {min(tensors)!r}; "
            "try a name from `upreel models list`, or if it is a part of FlashVSR, give its folder"
        ) from None
    except Exception as error:  # A loader that guesses sizes from the wrong tensors can fail in any way.
        cause = " ".join(str(error).split())[:200]
        raise ModelError(
            f"{path}: is like a known architecture, but incomplete or altered ({cause}); download it again"
        ) from None
    name = network.architecture.name
    if not isinstance(network, ImageModelDescriptor):
        raise ModelError(
            f"{path}: is a {name} inpainting network, which needs a mask; try a restoration model"
        )
    if (network.input_channels, network.output_channels) not in _CHANNELS:
        raise ModelError(
            f"{path}: this {name} network turns {network.input_channels} channels into "
            f"{network.output_channels}; try one for colour or grey pictures"
        )
    network.model.eval().requires_grad_(False)
    return network


def _renamed_layers(model: nn.Module, tensors: Mapping[str, Tensor]) -> dict[str, nn.Module]:
    """The layers that spandrel renames, as in ESRGAN, by their checkpoint's names. Weights identify them."""

    def fingerprint(weight: Tensor) -> tuple[float, ...]:
        return (*weight.shape, *weight.flatten()[:16].tolist())

    own = dict(model.named_parameters())
    layers = {
        fingerprint(own[name]): model.get_submodule(name[:-7]) for name in own if name.endswith(".weight")
    }
    return {
        name.removesuffix(".weight"): layers[fingerprint(weight)]
        for name, weight in tensors.items()
        if name.endswith(".weight") and name not in own and fingerprint(weight) in layers
    }
