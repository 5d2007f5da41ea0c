"""What the protocol promises, held against one engine of every family."""

import pytest
import torch
from safetensors.torch import save_file
from spandrel.architectures.Compact import Compact

from tests.tiny_diffusion import write_tiny_diffusion
from tests.tiny_flashvsr import write_tiny_flashvsr
from tests.toy_engines import footage, run_tiled, stream_tiled
from upreel.engines.loader import load_engine
from upreel.frames import Size
from upreel.stages.upscale.chain import Chain

SIZE = Size(37, 27)
EXACT = {"atol": 1e-4, "rtol": 0}


def compact(folder):
    torch.manual_seed(0)
    save_file(Compact(num_feat=8, num_conv=2, upscale=2).state_dict(), folder / "compact.safetensors")
    return [str(folder / "compact.safetensors")]


def diffusion(folder):
    checkpoint, options = write_tiny_diffusion(folder)
    return [checkpoint, options | {"steps": "4", "guidance": "1"}]


# A family's case: what to load, given an empty folder, and the scale to run it at.
CASES = {
    "lanczos": (lambda folder: ["lanczos"], 2),
    "bicubic": (lambda folder: ["bicubic"], 3),
    "nearest": (lambda folder: ["nearest"], 2),
    "lite x1": (lambda folder: ["lite"], 1),
    "lite x2": (lambda folder: ["lite"], 2),
    "lite x4": (lambda folder: ["lite"], 4),
    "fine x2": (lambda folder: ["fine"], 2),
    "community": (compact, 2),
    "flashvsr": (lambda folder: [str(write_tiny_flashvsr(folder)), {"version": "v1.1"}], 2),
    "diffusion": (diffusion, 1),
}


class Case:
    def __init__(self, engine, scale):
        self.engine, self.traits, self.scale = engine, engine.traits, scale

    def run(self, frames, **how):
        return run_tiled(self.engine, frames, scale=self.scale, **how)

    def start(self, frames):
        return stream_tiled(self.engine, frames, scale=self.scale)


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    arguments, scale = CASES[request.param]
    engine = load_engine(*arguments(tmp_path_factory.mktemp("weights"))).engine
    engine.place(torch.device("cpu"))
    return Case(engine, scale)


@pytest.mark.parametrize("count", range(1, 10))
def test_a_shot_of_any_length_comes_out_whole(case, count):
    frames = footage(count, SIZE)
    untouched = frames.clone()
    result = case.run(frames)
    assert (result.shape, result.dtype) == ((count, 3, 27 * case.scale, 37 * case.scale), torch.float32)
    assert result.isfinite().all()
    assert torch.equal(frames, untouched)


@pytest.mark.parametrize("size", [Size(1, 1), Size(2, 19)])
def test_it_pads_the_smallest_pictures_for_itself(case, size):
    assert case.run(footage(2, size)).shape[2:] == size.times(case.scale)[::-1]


def test_it_looks_no_further_ahead_than_it_declares(case):
    frames = footage(case.traits.delay + 10, SIZE)
    changed = frames.clone()
    changed[case.traits.delay + 6 :] = 1 - changed[case.traits.delay + 6 :]
    before, after = case.run(frames), case.run(changed)
    assert torch.equal(before[:6], after[:6])
    assert not torch.equal(before[-1], after[-1])


def test_it_remembers_exactly_if_it_says_so(case):
    frames = footage(6, SIZE)
    changed = torch.cat([frames[:4].flip(0), frames[4:]])
    assert torch.equal(case.run(frames)[4], case.run(changed)[4]) == (case.traits.lead_in == 0)


@torch.inference_mode()
def test_streams_share_nothing_but_weights(case):
    frames = footage(8, SIZE)
    alone, one, other = case.run(frames), case.start(frames), case.start(1 - frames)
    interleaved = [picture for picture, _ in zip(one, other, strict=True)]
    torch.testing.assert_close(torch.cat(interleaved), alone, **EXACT)


@pytest.mark.parametrize("case", ["lite x2"], indirect=True)
def test_a_batch_of_clips_gives_what_they_give_one_by_one(case):
    frames = footage(14, SIZE)
    torch.testing.assert_close(case.run(frames, batch=12), case.run(frames), **EXACT)


def test_tiles_are_exact_where_the_halo_is_known(case):
    halo = case.traits.halo
    frames = footage(7, Size(3 * (halo or 30) + 51, 43))
    side = max(frames.shape) // 3
    tiled = case.run(frames, side=side)
    torch.testing.assert_close(case.run(frames, side=side, in_turn=True), tiled, **EXACT)
    if halo is not None:
        torch.testing.assert_close(tiled, case.run(frames), **EXACT)


@pytest.mark.parametrize("offset", [1, 2, 4, 7])
def test_segments_are_exact_after_the_lead_in(case, offset):
    start = case.traits.lead_in + offset
    frames, wanted = footage(start + 5, SIZE), range(start, start + 3)
    fed = Chain([case.engine], [""]).frames_to_feed(wanted, range(len(frames)))
    segment = case.run(frames[fed.start : fed.stop], first_frame=fed.start)[start - fed.start :][:3]
    assert len(segment) == 3
    if case.traits.exact_lead_in:
        torch.testing.assert_close(segment, case.run(frames)[wanted.start : wanted.stop], **EXACT)


def test_a_smaller_tile_never_needs_more_memory(case):
    scale = case.scale if case.traits.scales else 1
    small, large = (case.engine.memory(Size(side, side), scale) for side in (128, 1024))
    assert 0 <= small.state <= large.state
    assert 0 <= small.working <= large.working
    assert (large.state > 0) == (case.traits.lead_in > 0)
