"""FlashVSR's streams: any length and size, the schedule, and the noise that they draw."""

from functools import partial

import pytest
import torch
from torch.nn import functional

from tests.tiny_flashvsr import load, random_engine, write_tiny_flashvsr, write_tiny_vae
from upreel.engines.flashvsr.network.attention import block_mask
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.protocol import Mode, TileContext
from upreel.frames import Size
from upreel.imaging.clip import Box
from upreel.imaging.rng import seeded_noise

CPU = torch.device("cpu")
ODD = Size(45, 31)


@pytest.fixture(scope="module")
def engine():
    return random_engine()


def footage(count, size=ODD):
    return torch.rand(count, 3, size.height, size.width, generator=torch.Generator().manual_seed(1))


def pieces(engine, frames, noise=None, first_frame=0, left=0, top=0):
    tile = Box(left, top, frames.shape[3], frames.shape[2])
    stream = engine.open(TileContext(first_frame, tile, Size(1024, 1024), 1, noise or seeded_noise(0, CPU)))
    return [*map(stream.push, frames.split(4)), stream.flush()]


def restore(engine, frames, **context):
    return torch.cat(pieces(engine, frames, **context))


@pytest.mark.parametrize("count", [1, 2, 21, 22, 24, 25, 30])
def test_a_shot_ends_as_if_its_last_frame_went_on(engine, count):
    frames = footage(count)
    longer = torch.cat([frames, *[frames[-1:]] * (37 - count)])
    assert torch.equal(restore(engine, frames), restore(engine, longer)[:count])


def test_frames_come_out_as_soon_as_the_schedule_allows(engine):
    assert [len(piece) for piece in pieces(engine, footage(42))] == [0] * 6 + [21, 0, 8, 0, 8, 5]


@pytest.mark.parametrize(("changed", "first_affected"), [(24, 0), (25, 21), (32, 21), (33, 29)])
def test_a_frame_affects_its_own_step_and_none_before(engine, changed, first_affected):
    frames = footage(37)
    others = frames.clone()
    others[changed] = 0
    differs = (restore(engine, frames) != restore(engine, others)).flatten(1).any(1)
    assert differs.nonzero().min() == first_affected


def test_a_picture_is_padded_with_its_edges_and_never_cropped(engine):
    frames = footage(2, Size(131, 1))
    padded = functional.pad(frames, [0, 125, 0, 127], mode="replicate")
    assert torch.equal(restore(engine, frames), restore(engine, padded)[..., :1, :131])


def test_noise_is_drawn_by_frame_of_the_video_and_place_in_the_picture(engine):
    drawn = []

    def noise(frame, channels, box):
        drawn.append((frame, channels, box))
        return torch.zeros(channels, box.height, box.width)

    restore(engine, footage(25), noise=noise, first_frame=800, left=192, top=64)
    assert drawn == [(frame, 16, Box(24, 8, 16, 16)) for frame in range(800, 832, 4)]


def test_the_versions_differ_with_the_same_weights(engine):
    frames = footage(5)
    assert (restore(engine, frames) - restore(random_engine(version="v1"), frames)).abs().max() > 0.01


@pytest.mark.parametrize(
    ("kv_ratio", "slabs_seen"), [(1, [3, 3, 3, 3]), (3, [3, 4, 4, 4]), (4, [3, 4, 5, 5])]
)
def test_the_cache_drops_one_slab_a_step_once_it_is_over_the_kv_ratio(kv_ratio, slabs_seen):
    engine, seen = random_engine(kv_ratio=kv_ratio), []
    engine.kernels = engine.kernels._replace(
        attend=lambda queries, keys, *_: seen.append(len(keys)) or queries
    )
    restore(engine, footage(45))
    assert seen[::2] == slabs_seen


@torch.inference_mode()
def test_only_the_first_two_steps_compile_anything(engine, monkeypatch, caplog):
    graphs = []

    def trace_only(graph, inputs):
        graphs.append(graph)
        return graph

    with monkeypatch.context() as patch:
        patch.setattr(torch, "compile", partial(torch.compile, backend=trace_only))
        compiled = random_engine()
        compiled.kernels = compiled_kernels(pytest.fail)
    # A graph that is only traced ignores the lists of blocks, as uncompiled code does, so it needs the mask.
    monkeypatch.setattr(
        f"{block_mask.__module__}.block_mask", lambda kept, compiled: block_mask(kept, compiled=False)
    )
    frames = footage(61)
    torch.testing.assert_close(restore(compiled, frames), restore(engine, frames), rtol=0, atol=1e-4)
    assert len(graphs) == 2 * len(compiled.kernels)


def test_bfloat16_follows_float32_and_gives_float32_frames(tmp_path):
    frames, results = footage(2), []
    for dtype in (torch.float32, torch.bfloat16):
        engine = load(write_tiny_flashvsr(tmp_path / str(dtype)), {"version": "v1.1"})
        engine.place(CPU, Mode(dtype))
        results.append(restore(engine, frames))
    torch.testing.assert_close(*results, rtol=0, atol=0.03)


def test_the_streamed_vae_equals_diffusers_decoding_all_at_once(tmp_path):
    vae = write_tiny_vae(write_tiny_flashvsr(tmp_path))
    engine, latents = load(tmp_path, {"version": "v1.1", "decoder": "full"}), []
    engine.place(CPU)
    engine.networks()["decoder"].register_forward_pre_hook(lambda _, inputs: latents.append(inputs[0]))
    frames = restore(engine, footage(9, Size(128, 128)))

    mean, std = (torch.tensor(vae.config[key]).view(-1, 1, 1, 1) for key in ("latents_mean", "latents_std"))
    expected = vae.decode((torch.stack(latents, 1) * std + mean)[None]).sample[0].transpose(0, 1)
    torch.testing.assert_close(frames * 2 - 1, expected, rtol=0, atol=1e-4)
