"""What is particular to lite: its past, its alignment, what it declares, and the weights that ship."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from tests.toy_engines import footage, run_tiled
from upreel.engines.lite import motion
from upreel.engines.lite.engine import LiteEngine
from upreel.engines.lite.features import TO_YCBCR, fold, remember
from upreel.engines.lite.network import LiteNetwork, Shape
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE_1

SIZE = Size(64, 48)
EXACT = {"atol": 1e-4, "rtol": 0}
LEVEL = 1 / 255

each_scale = pytest.mark.parametrize("scale", [2, 4])


@pytest.fixture(scope="module")
def engine():
    engine = LiteEngine(*map(load_file, LITE_1.files))
    engine.place(torch.device("cpu"))
    return engine


def waves(size, shift=(0.0, 0.0)):
    """A texture that can be moved by any fraction of a pixel: 1 x 1 x H x W."""
    generator = torch.Generator().manual_seed(0)
    across, down, phase = torch.rand(3, 40, 1, 1, generator=generator) - 0.5
    rows, columns = torch.arange(size.height)[:, None] - shift[1], torch.arange(size.width) - shift[0]
    return (0.5 + 0.025 * (across * columns + down * rows + phase * math.tau).sin().sum(0))[None, None]


def discs(size, count=1, speed=0):
    """Flat discs with crisp edges on grey, panning by `speed` pixels a frame: T x 3 x H x W."""
    generator = torch.Generator().manual_seed(1)
    rows, columns = torch.arange(size.height)[:, None], torch.arange(size.width)
    columns = columns - speed * torch.arange(count)[:, None, None, None]
    frames = torch.full((count, 3, size.height, size.width), 0.5)
    for x, y, radius, grey, *tint in torch.rand(25, 7, generator=generator):
        distance = torch.hypot(columns - x * size.width, rows - y * size.height)
        inside = (size.height * (0.04 + radius / 6) - distance).clamp(0, 1)
        frames = frames.lerp((0.8 * grey + 0.2 * torch.tensor(tint))[:, None, None], inside)
    return frames


def with_noise(frames, levels):
    noise = torch.randn(frames[:, :1].shape, generator=torch.Generator().manual_seed(2))
    return (frames + levels * LEVEL * noise).clamp(0, 1)


def psnr(result, truth):
    return -10 * (result - truth).square().mean().log10().item()


def one_by_one(network, frames, past=()):
    """The enlarged frames, and the past that they leave."""
    results = []
    for frame in frames.split(1):
        past = remember(frame, past, network.shape.depth)
        results.append(network(frame, past))
    return torch.cat(results), past


@each_scale
@pytest.mark.parametrize("at_once", [1, 3])
def test_clips_shared_among_cores_equal_one_frame_at_a_time(engine, scale, at_once, monkeypatch):
    monkeypatch.setattr("upreel.engines.lite.engine.frames_at_once", lambda device: at_once)
    frames, threads = footage(11, SIZE), torch.get_num_threads()
    expected, _ = one_by_one(engine.networks()[f"x{scale}"], frames)
    torch.testing.assert_close(run_tiled(engine, frames, scale=scale), expected, **EXACT)
    assert torch.get_num_threads() == threads


def test_a_later_frame_never_changes_an_earlier_output_even_within_one_clip(engine):
    frames = footage(7, SIZE)
    changed = torch.cat([frames[:5], 1 - frames[5:]])
    assert torch.equal(run_tiled(engine, frames)[:5], run_tiled(engine, changed)[:5])


def test_the_cache_changes_the_output_and_is_not_changed_by_use(engine):
    network, (first, second) = engine.networks()["x2"], footage(8, SIZE).split(4)
    _, past = one_by_one(network, first)
    once, again, alone = (one_by_one(network, second, each)[0] for each in (past, past, ()))
    assert (once - alone).abs().max() > LEVEL
    assert torch.equal(once, again)


def test_it_remembers_exactly_as_many_frames_as_its_lead_in(engine):
    lead_in = engine.traits.lead_in
    frames = footage(lead_in + 2, SIZE)
    changed = torch.cat([with_noise(frames[:1], 5), frames[1:]])
    difference = (run_tiled(engine, frames) - run_tiled(engine, changed)).abs().amax((1, 2, 3))
    assert difference[lead_in] > 1e-3
    assert difference[lead_in + 1] == 0


@pytest.mark.parametrize("speed", [0, 3, -6, 8, -20])
def test_nothing_beyond_its_reach_matters_at_any_speed(engine, speed):
    halo, count = engine.traits.halo, engine.traits.lead_in + 1
    size = Size(2 * halo + 48, 16)
    frames = with_noise(torch.cat([waves(size, (speed * t, 0)) for t in range(count)]), 3).expand(
        -1, 3, -1, -1
    )
    kept = slice(16, size.width - 16)
    changed = 1 - frames
    changed[..., kept] = frames[..., kept]
    safe = slice(2 * (kept.start + halo), 2 * (kept.stop - halo))
    assert torch.equal(run_tiled(engine, frames)[..., safe], run_tiled(engine, changed)[..., safe])


def test_tiles_with_real_seams_equal_the_whole_picture(engine):
    frames = with_noise(discs(Size(420, 40), 6, speed=5.3), 4)
    torch.testing.assert_close(run_tiled(engine, frames, side=140), run_tiled(engine, frames), **EXACT)


@each_scale
def test_its_count_of_multiply_adds_is_true_and_small(engine, scale):
    network, size = engine.networks()[f"x{scale}"], Size(160, 160)
    with FlopCounterMode(display=False) as counter:
        one_by_one(network, footage(1, size))
    counted = counter.get_total_flops() / 2 / size.pixels  # all but alignment, which is no matrix product
    assert 0.95 * network.multiply_adds < counted < 1.05 * network.multiply_adds
    assert network.multiply_adds <= engine.traits.multiply_adds <= 30_000


def test_the_past_stays_within_the_memory_declared_for_it(engine):
    _, past = one_by_one(engine.networks()["x2"], footage(9, SIZE))
    kept = [part for seen in past for part in (seen.dense, *seen.pyramid, seen.flow)]
    assert sum(part.untyped_storage().nbytes() for part in kept) <= engine.memory(SIZE, 2).state


@given(st.floats(-4, 4), st.floats(-4, 4))
def test_alignment_finds_a_shift_to_a_fraction_of_a_pixel(across, down):
    present, earlier = (motion.pyramid(waves(SIZE, shift)) for shift in [(0, 0), (across, down)])
    flow = motion.estimate(present, earlier)[0, :, 6:-6, 6:-6]
    assert (flow - torch.tensor([across, down])[:, None, None]).abs().median() < 0.1


@given(st.floats(-4, 4), st.floats(-4, 4))
def test_fetching_undoes_a_shift(across, down):
    flow = torch.tensor([across, down])[None, :, None, None].expand(1, 2, SIZE.height // 2, SIZE.width // 2)
    fetched = motion.fetch(motion.densify(waves(SIZE, (across, down))), flow)
    assert (fetched - fold(waves(SIZE)))[..., 4:-4, 4:-4].abs().max() < LEVEL


@each_scale
def test_a_long_still_does_not_drift(engine, scale):
    result = run_tiled(engine, with_noise(discs(Size(32, 24)), 3).expand(30, -1, -1, -1), scale=scale)
    assert (result - result[0]).abs().max() < 0.1 * LEVEL


@each_scale
@pytest.mark.parametrize("color", [(0, 0, 0), (1, 1, 1), (0.5, 0.5, 0.5), (0.8, 0.6, 0.5), (0.1, 0.3, 0.9)])
def test_a_flat_color_stays_flat_and_true(engine, scale, color):
    color = torch.tensor(color).float()[:, None, None]
    result = run_tiled(engine, color.expand(1, 3, 32, 32), scale=scale).clamp(0, 1)
    assert torch.einsum("pc,tchw->tphw", TO_YCBCR, result - color).abs().mean((0, 2, 3)).max() < LEVEL


@each_scale
@pytest.mark.parametrize("speed", [3, 14])
def test_a_moving_object_leaves_no_ghost(engine, scale, speed):
    empty = waves(Size(112, 32)).expand(6, 3, -1, -1)
    frames = empty.clone()
    for number, frame in enumerate(frames):
        frame[:, 8:24, number * speed : number * speed + 12] = 1
    behind = (slice(8 * scale, 24 * scale), slice(speed * scale, (5 * speed - 3) * scale))
    trail = (run_tiled(engine, frames, scale=scale) - run_tiled(engine, empty, scale=scale))[-1, :, *behind]
    assert trail.abs().mean() < 1.5 * LEVEL  # the object stood about 128 levels above what it hid


@each_scale
def test_the_shipped_weights_beat_the_plain_enlargement(engine, scale):
    truth = discs(SIZE.times(scale), 5, speed=1.3)
    frames = resize(truth, SIZE, "bicubic").clamp(0, 1)
    assert (
        psnr(run_tiled(engine, frames, scale=scale), truth)
        > psnr(resize(frames, SIZE.times(scale)), truth) + 2
    )


def test_the_past_of_a_moving_texture_removes_noise(engine):
    truth = torch.cat([waves(SIZE.times(2), (1.4 * t, 0.6 * t)) for t in range(5)]).expand(-1, 3, -1, -1)
    frames = with_noise(functional.avg_pool2d(truth, 2), 6)
    with_past, alone = run_tiled(engine, frames)[-1], run_tiled(engine, frames[-1:])[0]
    assert psnr(with_past, truth[-1]) > psnr(alone, truth[-1]) + 1


def test_half_precision_stays_within_a_level(engine):
    frames = with_noise(discs(Size(32, 24), 5, speed=1.3), 3)
    half = LiteEngine(load_file(LITE_1.files[0])).networks()["x2"].half()
    torch.testing.assert_close(one_by_one(half, frames)[0], run_tiled(engine, frames), atol=LEVEL, rtol=0)


def test_the_shipped_weights_are_small():
    assert max(file.stat().st_size for file in LITE_1.files) < 3e6


def test_every_size_is_read_from_the_checkpoint():
    shape = Shape(3, depth=2, gate_width=5, width=7, layers=2, chroma_width=3, chroma_layers=4)
    tensors = LiteNetwork(shape).state_dict()
    engine = LiteEngine(tensors)
    assert (engine.networks()["x3"].shape, engine.traits.scales, engine.traits.lead_in) == (shape, (3,), 2)
    assert run_tiled(engine, footage(5, Size(9, 7)), scale=3).shape == (5, 3, 21, 27)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("upscaler.7.weight", None),
        ("upscaler.0.bias", None),
        ("upscaler.extra.weight", torch.zeros(1)),
        ("upscaler.1.weight", torch.zeros(48, 48, 5, 5)),
        ("upscaler.7.weight", torch.zeros(20, 48, 2, 2)),
        ("upscaler.0.weight", torch.zeros(())),
        ("projector.judge.weight", torch.zeros(32, 4, 1, 1)),
        ("upscaler.7.bias", torch.full((16,), math.nan)),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(name, tensor):
    tensors = load_file(LITE_1.files[0]) | {name: tensor}
    with pytest.raises(ModelError, match="train it again"):
        LiteEngine({name: tensor for name, tensor in tensors.items() if tensor is not None})


def test_two_checkpoints_of_one_scale_are_refused():
    with pytest.raises(ModelError, match="exactly one"):
        LiteEngine(load_file(LITE_1.files[0]), load_file(LITE_1.files[0]))
