import pytest
import torch

from tests.scenery import view
from upreel.frames import Size
from upreel.imaging.motion import compose, match_halved, warp, warp_planes
from upreel.imaging.optical_flow import pyramid

INNER = (..., slice(16, -16), slice(16, -16))


def motion_between(first, second):
    size = Size(first.shape[2], first.shape[1])
    return [each.enlarged(2, size) for each in match_halved(pyramid(first), pyramid(second))]


def error(motion, across, down):
    return (motion.vectors - torch.tensor([across, down])[:, None, None]).norm(dim=1)


@pytest.mark.parametrize(("across", "down"), [(0.3, -0.6), (5.5, 2.25), (-48, 7), (20, 48)])
def test_a_pan_is_found_to_a_fraction_of_a_pixel_both_ways(across, down):
    size = (256, 192)
    there, back = motion_between(view(size, across, down), view(size))
    for motion, way in ((there, 1), (back, -1)):
        trusted = motion.confidence > 0.5
        assert trusted.float().mean() > 0.6
        assert error(motion, way * across, way * down)[trusted].quantile(0.9) < 0.25


def test_noise_dust_and_flicker_are_not_taken_for_motion():
    torch.manual_seed(0)
    damaged = view(across=3, down=1) * 1.15 + torch.randn(1, 96, 128) * 4
    damaged[:, 40:45, 60:65] = 10
    there, _ = motion_between(damaged, view())
    assert error(there, 3, 1)[INNER].mean() < 0.3
    assert error(there, 3, 1)[:, 40:45, 60:65].max() < 1


def test_noise_on_a_flat_picture_does_not_move():
    first, second = 24 + 4 * torch.randn(2, 1, 144, 192, generator=torch.Generator().manual_seed(0))
    assert error(motion_between(first, second)[0], 0, 0).mean() < 0.6


def test_a_thing_moves_apart_from_its_background_and_what_it_hides_is_not_trusted():
    first, second = view((192, 128)), view((192, 128))
    first[:, 32:96, 40:104] = second[:, 32:96, 56:120] = view((64, 64), seed=1)
    there, _ = motion_between(first, second)
    assert error(there, 16, 0)[:, 40:88, 48:96].mean() < 0.2
    assert error(there, 0, 0)[..., 130:].mean() < 0.2
    assert there.confidence[:, 40:88, 106:118].mean() < 0.3


def test_unrelated_pictures_and_what_leaves_the_picture_are_not_trusted():
    assert motion_between(view(), view(seed=2))[0].confidence.mean() < 0.5
    assert motion_between(view(across=10), view())[0].confidence[..., -8:].mean() < 0.05


def test_a_batch_gives_what_each_pair_gives_alone():
    firsts = torch.cat([view(across=2), view(down=-3)])
    together, _ = motion_between(firsts, torch.cat([view(), view()]))
    alone, _ = motion_between(firsts[1:], view())
    assert (together.vectors[1:] - alone.vectors).abs().mean() < 1e-3


@pytest.mark.parametrize("size", [(2, 2), (33, 17), (7, 130)])
def test_a_still_picture_of_any_size_has_no_motion(size):
    there, _ = motion_between(view(size), view(size))
    assert there.vectors.shape == (1, 2, size[1], size[0])
    assert there.vectors.abs().max() < 0.01
    assert there.confidence.min() > 0.99


def test_composed_motion_lines_up_a_farther_frame_and_its_chroma():
    near, _ = motion_between(view(across=8, down=4), view(across=4, down=2))
    far, _ = motion_between(view(across=4, down=2), view())
    flow, wanted = compose(near, far).vectors, view(across=8, down=4)
    assert (warp(view(), flow) - wanted)[INNER].abs().mean() < 0.5
    chroma = view()[:, ::2, ::2]
    _, cb, _ = warp_planes((view(), chroma, chroma), flow, (2, 2))
    assert (cb - wanted[:, ::2, ::2])[INNER].abs().mean() < 0.5
