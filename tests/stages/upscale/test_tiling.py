import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.toy_engines import Smear, Stateless, doubled, footage, run_tiled
from upreel.engines.protocol import Traits
from upreel.frames import Size
from upreel.stages.upscale.layout import Layout, largest_side

sizes = st.builds(Size, st.integers(1, 150), st.integers(1, 150))


@given(sizes, st.integers(16, 80), st.integers(0, 20), st.sampled_from([1, 2, 8, 32]))
def test_cores_cover_the_picture_once_and_have_their_halo(size, side, halo, alignment):
    layout = Layout.cut(size, side, Traits("toy", (2,), halo=halo, tile_alignment=alignment))
    covered = torch.zeros(size.height, size.width)
    for fed, core in layout.tiles:
        core.of(covered).add_(1)
        assert fed.left % alignment == fed.top % alignment == 0
        assert max(core.size) <= max(side, alignment)
        assert fed.left <= max(0, core.left - halo)
        assert fed.top + fed.height >= min(size.height, core.top + core.height + halo)
    assert (covered == 1).all()


@given(sizes, st.integers(16, 80), st.integers(0, 64))
def test_feathers_add_up_to_the_picture(size, side, overlap):
    frames = footage(2, size)
    tiled = run_tiled(Stateless(halo=None, overlap=overlap), frames, side=side)
    torch.testing.assert_close(tiled, doubled(frames))


def test_feathers_turn_a_step_between_tiles_into_a_ramp():
    levels = iter([0.0, 1.0])
    engine = Stateless(lambda clip: torch.full_like(doubled(clip), next(levels)), halo=None, overlap=16)
    row = run_tiled(engine, torch.zeros(1, 3, 8, 64), side=32)[0, 0, 0]
    assert (row[0], row[-1]) == (0, 1)
    assert row.diff().max().item() == pytest.approx(1 / 32)


@given(st.integers(1, 11), st.integers(0, 6), st.sampled_from([1, None]))
def test_both_orders_give_the_same_frames(count, delay, halo):
    engine, frames = Smear(delay, halo), footage(count, Size(41, 35))
    together, in_turn = (run_tiled(engine, frames, side=16, in_turn=turn) for turn in (False, True))
    assert len(together) == count
    assert torch.equal(together, in_turn)


@pytest.mark.parametrize("megabytes", [400, 1000, 4000])
def test_the_chosen_tiles_fit_and_are_not_needlessly_small(megabytes):
    engine, picture = Smear(), Size(720, 576)

    def peak(side):
        return Layout.cut(picture, side, engine.traits).peak_bytes(engine, 2, in_turn=True)

    side = largest_side(engine, picture, 2, megabytes * 10**6)
    assert peak(side) <= megabytes * 10**6 < peak(side * 2)
