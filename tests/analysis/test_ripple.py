import numpy as np
import pytest
import torch

from tests.analysis.shots import measure
from tests.scenery import as_shot, psnr, view
from upreel.analysis.condition import ConditionMeter
from upreel.engines.restorer.enlargement import prepared
from upreel.frames import FrameFormat, Size

SIZE = Size(256, 192)
SCENE = view(SIZE)[0].numpy()


def condition_of(picture, **facts):
    grey = np.full((SIZE.height // 2, SIZE.width // 2), 128, np.uint8)
    frame = picture.round().clip(0, 255).astype(np.uint8), grey, grey
    return measure(ConditionMeter, [frame] * 3, FrameFormat(SIZE), **facts)


def with_an_error_for_each_field(picture):
    """Compression's errors are smooth within the picture that it was given."""
    errors = np.random.default_rng(0).normal(0, 6, (SIZE.height + 2, SIZE.width))
    return picture + (errors[2:] + errors[:-2]) / 2


def test_the_restorer_is_given_the_picture_without_its_ripple():
    rippled = with_an_error_for_each_field(SCENE)
    shot = as_shot([torch.tensor(rippled[None]).float()])
    mended = prepared(shot, condition_of(rippled).replace(equaliser=((), ()))).planes[0][0]
    assert psnr(mended, SCENE) > psnr(rippled, SCENE) + 2


def test_a_deinterlaced_shot_is_left_to_the_restorer():
    assert not condition_of(with_an_error_for_each_field(SCENE), deinterlaced=True).ripple


@pytest.mark.parametrize(
    "picture",
    [
        SCENE,
        SCENE + np.random.default_rng(0).normal(0, 6, SCENE.shape),
        np.kron(np.random.default_rng(0).uniform(30, 220, (48, 64)), np.ones((4, 4))),
        np.repeat(view(SIZE, finest=3)[0].numpy()[::2], 2, 0) * np.tile([[1], [0.5]], (96, 1)),
    ],
    ids=["clean", "noisy", "pixel art", "scan lines"],
)
def test_other_fine_stripes_are_kept(picture):
    assert not condition_of(picture).ripple
