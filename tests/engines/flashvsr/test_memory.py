"""FlashVSR's memory model against the tensors that streams really hold, and the planner against the model."""

import weakref
from functools import partial

import psutil
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.tiny_flashvsr import OFFICIAL, random_engine, random_networks
from upreel.engines.flashvsr.engine import FlashVsrEngine
from upreel.engines.flashvsr.network.attention import attend_by_flex
from upreel.engines.flashvsr.network.windows import padded_size
from upreel.engines.protocol import TileContext
from upreel.frames import Size
from upreel.imaging.clip import Box
from upreel.imaging.rng import seeded_noise
from upreel.models.flashvsr_options import FlashVsrOptions
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.layout import Layout

RATED = Size(1408, 768)


class Meter(TorchDispatchMode):
    """The bytes of the tensors that were made while it watched and are still alive."""

    def __init__(self):
        super().__init__()
        self.now = self.peak = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for storage in storages(result) - storages((args, kwargs)):
            self.add(storage.nbytes())
            weakref.finalize(storage, self.add, -storage.nbytes())
        return result

    def add(self, count):
        self.now += count
        self.peak = max(self.peak, self.now)


def storages(values):
    return {value.untyped_storage() for value in tree_leaves(values) if isinstance(value, torch.Tensor)}


def open_whole(engine, size):
    return engine.open(TileContext(0, Box(0, 0, *size), size, 1, seeded_noise(0, engine.device)))


def measure(engine, size, clips=9):
    """The bytes held after each push, and the most at any moment."""
    clip, held = torch.zeros(4, 3, size.height, size.width, device=engine.device), []
    with torch.inference_mode(), Meter() as meter:
        stream = open_whole(engine, size)
        for _ in range(clips):
            stream.push(clip)
            held.append(meter.now)
    return held, meter.peak


def assert_close_above(engine, size):
    """On the meta device, where a step that waited for any value, as none on a GPU may, would fail."""
    # The compiled kernel allocates its result and nothing else.
    attend = partial(attend_by_flex, kernel=lambda queries, *_, block_mask: torch.empty_like(queries))
    engine.kernels = engine.kernels._replace(attend=attend)
    (held, peak), model = measure(engine, size), engine.memory(size, 1)
    assert max(held) <= model.state < 1.05 * max(held)
    assert peak <= model.state + model.working < 1.25 * peak


@pytest.fixture(scope="module")
def full_size():
    return random_engine(OFFICIAL, "meta")


def test_the_model_is_just_above_what_a_full_size_stream_takes():
    assert_close_above(random_engine(OFFICIAL, "meta"), RATED)


@pytest.mark.soak
def test_the_model_is_just_above_what_the_full_size_vae_takes():
    from diffusers import AutoencoderKLWan

    from upreel.engines.flashvsr.network.wan_decoder import WanDecoder

    with torch.device("meta"):
        networks = random_networks(OFFICIAL, "meta")._replace(decoder=WanDecoder(AutoencoderKLWan()))
    engine = FlashVsrEngine(networks, FlashVsrOptions(version="v1.1", decoder="vae"))
    engine.place(torch.device("meta"))
    assert_close_above(engine, RATED)


def test_the_model_covers_gathered_attention_and_state_stays_level():
    engine, size = random_engine(), Size(200, 100)
    (held, peak), model = measure(engine, size, clips=15), engine.memory(size, 1)
    assert held[-2:] == held[-4:-2] == held[-6:-4]
    assert max(held) <= model.state
    assert peak <= model.state + model.working


@pytest.mark.parametrize(
    ("output", "gigabytes", "most_work"),
    [(Size(1920, 1080), 8, 1.35), (Size(3840, 2160), 24, 1.15), (RATED, 13, 1)],
)
def test_the_planners_tiles_fit_the_card_and_waste_little(full_size, output, gigabytes, most_work):
    chain = Chain([full_size], [""])
    spare_bytes = gigabytes * 10**9 - chain.weights_bytes
    layout = Layout.cut(output, chain.fitting_side(Size(640, 360), output, spare_bytes), full_size.traits)
    assert layout.peak_bytes(full_size, 1, in_turn=True) <= spare_bytes
    computed = sum(padded_size(tile.fed.size).pixels for tile in layout.tiles)
    assert computed <= most_work * padded_size(output).pixels


@pytest.mark.soak
def test_a_shot_of_4300_frames_runs_in_level_memory():
    engine, size = random_engine(), Size(128, 128)
    stream, frames, resident = open_whole(engine, size), 0, []
    for _ in range(4300 // 4):
        ready = stream.push(torch.rand(4, 3, *size))
        assert ready.isfinite().all()
        frames += len(ready)
        resident.append(psutil.Process().memory_info().rss)
    assert frames + len(stream.flush()) == 4300
    # Keeping only the frames of the later part would take 760 MB, and only its keys and values 130 MB.
    assert max(resident[100:]) - max(resident[:100]) < 20e6
