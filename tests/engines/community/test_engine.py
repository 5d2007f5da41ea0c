import numpy as np
import pytest
import spandrel
import torch
from torch import nn
from torch.nn import functional

from tests.commands import refusal, upreel
from tests.networks import BUILDERS, by_spandrel, luma, placed, random_clip, random_weights, restored, save
from tests.videos import make_video, read_planes
from upreel.engines.community.halo import Halo, measure_halo
from upreel.errors import OptionError
from upreel.frames import Size
from upreel.imaging.resample import resize
from upreel.stages.upscale.layout import Layout
from upreel.stages.upscale.tiling import EnginePass, Tiler

CONVOLUTIONAL = ["realesr-animevideov3.pth", "span-ch28-x4.pth", "starsample-v1-x2.pth", "dncnn_25.pth"]


def comparable(result, expected):
    return result if expected.shape[1] == 3 else luma(result)


def tiled(engine, clip, side):
    size = Size(clip.shape[3], clip.shape[2])
    layout = Layout.cut(size, side, engine.traits)
    assert len(layout.tiles) > 1
    tiler = Tiler(
        EnginePass(engine, size, size, engine.traits.scales[0]), layout, False, None, lambda frames: None
    )
    with torch.inference_mode():
        return torch.cat(list(tiler.through_streams([clip], 0)))


def psnr(result, expected):
    return -10 * (result - expected).square().mean().log10()


@pytest.mark.parametrize("kind", BUILDERS)
def test_a_network_gives_what_spandrel_gives_at_any_size(tmp_path, kind):
    path = save(random_weights(kind), tmp_path / "model.pth")
    engine = placed(path)
    for clip in (random_clip(), random_clip(1, 2, 3)):
        before, expected = clip.clone(), by_spandrel(path, clip)
        torch.testing.assert_close(comparable(restored(engine, clip), expected), expected, rtol=0, atol=1e-5)
        assert torch.equal(clip, before)


@pytest.mark.parametrize(
    ("kind", "halo", "alignment"),
    [
        ("compact", 4, 1),
        ("span", 21, 1),
        ("dncnn", 17, 1),
        ("esrgan", 37, 4),
        ("plksr", None, 1),
        ("swinir", None, 1),
    ],
)
def test_reach_is_exact_for_local_networks_and_unknown_for_the_rest(tmp_path, kind, halo, alignment):
    engine = placed(save(random_weights(kind), tmp_path / "model.pth"))
    assert (engine.traits.halo, engine.traits.tile_alignment) == (halo, alignment)
    if halo:
        clip = random_clip(1, 13, 101)
        torch.testing.assert_close(tiled(engine, clip, 50), restored(engine, clip), rtol=0, atol=1e-5)


def test_reach_takes_the_longer_direction_and_finds_a_stride_that_is_not_declared():
    tall = nn.Conv2d(1, 1, (9, 3), padding=(4, 1))

    def strided(picture):
        return functional.interpolate(functional.avg_pool2d(picture, 4, ceil_mode=True), scale_factor=4)[
            ..., : picture.shape[2], : picture.shape[3]
        ]

    with torch.no_grad():
        assert measure_halo(tall, 1) == Halo(4, 1)
        assert measure_halo(strided, 1) == Halo(0, 4)
        assert measure_halo(lambda picture: picture - picture.mean(), 1) is None


def test_cost_is_counted_and_memory_grows_with_the_tile(tmp_path):
    engine = placed(save(random_weights(), tmp_path / "model.pth"))
    assert engine.traits.multiply_adds == 9 * (3 * 8 + 8 * 8 + 8 * 8 + 8 * 12)
    features_and_results = 2 * 8 * 4 + 12 * 4
    assert features_and_results < engine.memory(Size(100, 100), 2).working / 100**2 < 4 * features_and_results


@pytest.mark.parametrize("scale", [1, 2])
def test_a_grey_network_restores_luma_and_keeps_the_colour(tmp_path, scale):
    path = save(random_weights(num_in_ch=1, num_out_ch=1, upscale=scale), tmp_path / "grey.pth")
    clip = random_clip()
    result, plain = restored(placed(path), clip), resize(clip, Size(27, 20).times(scale))
    torch.testing.assert_close(luma(result), by_spandrel(path, clip))
    torch.testing.assert_close(result - luma(result), plain - luma(plain))


def test_a_network_with_alpha_is_given_an_opaque_picture(tmp_path):
    path = save(random_weights(num_in_ch=4, num_out_ch=4), tmp_path / "alpha.pth")
    clip = random_clip(1)
    expected = spandrel.ModelLoader().load_from_file(path)(torch.cat([clip, torch.ones_like(clip[:, :1])], 1))
    torch.testing.assert_close(restored(placed(path), clip), expected[:, :3])


def test_nan_in_half_precision_falls_back_to_full_and_says_so(tmp_path, caplog):
    weights = random_weights()
    weights["body.0.weight"] *= 1e6  # past the largest float16
    weights["body.2.weight"] /= 1e6
    model, source = save(weights, tmp_path / "hot.pth"), make_video(tmp_path / "in.mkv", 5, (32, 32))
    for precision in ("float16", "float32"):
        flags = ("--model", model, "--model-option", f"precision={precision}", "--segment-seconds", 0.1)
        upreel("restore", source, "-o", tmp_path / f"{precision}.mkv", "--codec", "ffv1", *flags)
    np.testing.assert_equal(*(list(read_planes(tmp_path / f"float{bits}.mkv")) for bits in (16, 32)))
    assert [record.levelname for record in caplog.records if "in half" in record.message] == ["WARNING"]


def test_nan_in_full_precision_is_an_error(tmp_path):
    weights = random_weights()
    weights["body.2.bias"][0] = torch.nan
    model, source = save(weights, tmp_path / "broken.pth"), make_video(tmp_path / "in.mkv", 2, (32, 32))
    assert "(NaN)" in refusal("restore", source, "--model", model)


def test_a_precision_is_used_only_where_the_network_declares_it_safe(tmp_path):
    compact, clip = save(random_weights(), tmp_path / "compact.pth"), random_clip()
    assert (
        40 < psnr(restored(placed(compact, {"precision": "bfloat16"}), clip), by_spandrel(compact, clip)) < 80
    )
    with pytest.raises(OptionError, match="not safe for DnCNN"):
        placed(save(random_weights("dncnn"), tmp_path / "dncnn.pth"), {"precision": "float16"})


@pytest.mark.parametrize("name", CONVOLUTIONAL)
def test_tiled_real_checkpoints_match_spandrel_untiled(shared, name):
    clip = resize(random_clip(1, 8, 60), Size(480, 24)).clamp(0, 1)
    expected = by_spandrel(shared / "models" / name, clip)
    assert psnr(comparable(tiled(placed(shared / "models" / name), clip, 240), expected), expected) > 90
