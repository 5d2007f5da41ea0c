"""FlashVSR's parts, each against the plainest statement of what it must do."""

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from torch.nn import functional
from torch.nn.attention.flex_attention import noop_mask

from upreel.engines.flashvsr.bicubic import resize_as_pillow
from upreel.engines.flashvsr.network.attention import attend_by_flex, attend_by_gathering, block_mask
from upreel.engines.flashvsr.network.cache import SlabCache
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.flashvsr.network.rope import Rope
from upreel.engines.flashvsr.network.windows import WindowGrid
from upreel.frames import Size
from upreel.models.flashvsr_options import FlashVsrOptions

CPU = torch.device("cpu")
sizes = st.builds(Size, st.integers(1, 90), st.integers(1, 90))


def grid(columns, rows, **options):
    return WindowGrid(Size(columns, rows).times(128), FlashVsrOptions(**options), CPU)


def windows(count, seed, heads=2):
    return torch.randn(count, 128, heads, 128, generator=torch.Generator().manual_seed(seed))


def random_mask(seed, density=0.5):
    return torch.rand(2, 3, 5, generator=torch.Generator().manual_seed(seed)) < density


@given(sizes, sizes)
@example(Size(720, 48), Size(1920, 108))
@example(Size(400, 30), Size(7, 30))
def test_the_resize_is_pillows_to_the_last_bit(before, after):
    picture = np.random.default_rng(0).integers(0, 256, (before.height, before.width, 3), np.uint8)
    # Pass by pass, since newer Pillows go down first when they shrink the height much more than the width.
    across = Image.fromarray(picture).resize((after.width, before.height), Image.Resampling.BICUBIC)
    expected = np.array(across.resize(after, Image.Resampling.BICUBIC))
    resized = resize_as_pillow(torch.from_numpy(picture).permute(2, 0, 1)[None] / 255, after)
    assert torch.equal(resized[0].permute(1, 2, 0), torch.from_numpy(expected) / 255)


@given(st.integers(1, 4), st.integers(2, 5))
def test_each_block_sees_its_own_latest_slabs_oldest_first(blocks, kept):
    cache = SlabCache(blocks, kept)
    for slabs in [range(3), *(range(slab, slab + 1) for slab in range(3, 30))]:
        for block in range(blocks):
            seen = cache.extend(block, slabs, torch.tensor([[block, slab] for slab in slabs]))
            assert seen.tolist() == [[block, slab] for slab in range(slabs.stop)][-kept - 1 :]


def test_rope_depends_on_differences_of_time_alone_however_late():
    rope, queries, keys = Rope(grid(1, 1), CPU), windows(1, 0, heads=1), windows(1, 1, heads=1)

    def scores(query_slab, key_slab):
        turned_queries = rope.of_slabs(range(query_slab, query_slab + 1)).apply(queries)
        turned_keys = rope.of_slabs(range(key_slab, key_slab + 1)).apply(keys)
        return turned_queries[0, :, 0] @ turned_keys[0, :, 0].T

    torch.testing.assert_close(scores(10**7 + 3, 10**7), scores(3, 0), rtol=0, atol=1e-4)
    assert (scores(4, 0) - scores(3, 0)).abs().max() > 1


@pytest.mark.parametrize(("columns", "rows", "budget"), [(11, 6, 7919), (11, 5, 6598), (1, 1, 119)])
def test_the_budget_is_rounded_as_the_reference_rounds_it(columns, rows, budget):
    assert grid(columns, rows).budget == budget


def test_the_query_windows_of_a_slab_share_one_budget():
    tight = grid(3, 2, sparse_ratio=0.05)
    kept = tight.select(windows(12, 0), windows(18, 1))
    assert kept.view(2, 2, -1).sum(-1).tolist() == [[tight.budget] * 2] * 2
    assert len(kept.sum(-1).unique()) > 1


def test_the_local_range_is_cut_off_at_the_border():
    kept = grid(5, 1, local_range=4).select(windows(5, 0), windows(10, 1))
    near = [[1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [1, 1, 1, 1, 0], [0, 1, 1, 1, 1], [0, 0, 1, 1, 1]]
    assert kept.tolist() == [[row * 2 for row in near]] * 2


def test_with_nothing_masked_the_least_likely_pair_is_dropped():
    keys = windows(4, 0) * 0.01
    keys[2] -= 0.1
    assert grid(1, 1).select(torch.ones(1, 128, 2, 128), keys).tolist() == [[[1, 1, 0, 1]]] * 2


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
@pytest.mark.parametrize("attend", [attend_by_gathering, attend_by_flex])
@pytest.mark.parametrize("density", [0, 0.2, 0.7, 1])
def test_attention_is_dense_attention_under_the_mask_and_zero_where_nothing_is_kept(attend, density):
    queries, keys, values, kept = windows(3, 0), windows(5, 1), windows(5, 2), random_mask(3, density)
    by_token = kept.repeat_interleave(128, 1).repeat_interleave(128, 2)
    by_head = (tensor.flatten(0, 1).transpose(0, 1) for tensor in (queries, keys, values))
    expected = functional.scaled_dot_product_attention(*by_head, attn_mask=by_token)
    expected = torch.where(by_token.any(-1, keepdim=True), expected, 0).transpose(0, 1)
    torch.testing.assert_close(attend(queries, keys, values, kept).flatten(0, 1), expected)


@given(st.integers(0, 1000))
def test_the_lists_that_the_compiled_kernel_reads_hold_the_kept_windows(seed):
    kept = random_mask(seed)
    assert torch.equal(block_mask(kept, compiled=True).to_dense()[0].bool(), kept)


def test_the_compiled_kernel_gets_no_mask_function_to_spend_shared_memory_on():
    def kernel(queries, keys, values, block_mask):
        assert block_mask.mask_mod is noop_mask
        return queries

    attend_by_flex(windows(3, 0), windows(5, 1), windows(5, 2), random_mask(0), kernel)


def test_gathered_attention_keeps_away_from_cudnn(monkeypatch):
    allowed = []

    def attention(queries, *_, **__):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return queries

    monkeypatch.setattr(functional, "scaled_dot_product_attention", attention)
    attend_by_gathering(windows(3, 0), windows(5, 1), windows(5, 2), random_mask(0))
    assert set(allowed) == {False}


def kernels_whose_compiler_raises(error, monkeypatch, on_failure=pytest.fail):
    def broken(*args, **kwargs):
        raise error

    monkeypatch.setattr(torch, "compile", lambda function, **options: broken)
    return compiled_kernels(on_failure)


def test_without_a_compiler_attention_is_gathered_and_the_cause_told_once(monkeypatch):
    causes, error = [], RuntimeError("no C compiler\nand a long story")
    kernels = kernels_whose_compiler_raises(error, monkeypatch, causes.append)
    inputs = windows(3, 0), windows(5, 1), windows(5, 2), random_mask(0)
    for _ in range(2):
        assert torch.equal(kernels.attend(*inputs), attend_by_gathering(*inputs))
    assert causes == ["no C compiler"]


def test_running_out_of_memory_is_not_taken_for_a_broken_compiler(monkeypatch):
    kernels = kernels_whose_compiler_raises(torch.OutOfMemoryError("CUDA out of memory"), monkeypatch)
    with pytest.raises(torch.OutOfMemoryError):
        kernels.attend(windows(3, 0), windows(5, 1), windows(5, 2), random_mask(0))
