"""The engine's pictures, against diffusers' own pipeline and peft."""

import math

import pytest
import torch
from peft import LoraConfig

from tests.networks import placed, save
from tests.tiny_diffusion import WIDTH, tiny_pipeline
from tests.toy_engines import footage, run_tiled
from upreel.engines.diffusion.flicker import FlickerFilter
from upreel.engines.diffusion.recipes import bislerp
from upreel.engines.protocol import FrameByFrame, TileContext
from upreel.frames import Size
from upreel.imaging.clip import Box
from upreel.options import Lora

SIZE = Size(40, 24)
PICTURE = footage(1, SIZE)
CLOSE = {"atol": 1e-4, "rtol": 0}


@torch.inference_mode()
def by_engine(model, loras=(), **options):
    def noise(frame, channels, box):
        return torch.randn(channels, box.height, box.width, generator=torch.Generator().manual_seed(5))

    engine = placed(model[0], model[1] | options, loras)
    stream = engine.open(TileContext(0, Box(0, 0, *SIZE), SIZE, 1, noise))
    return torch.cat([stream.push(PICTURE), stream.flush()])


def latent_of(pipeline):
    return pipeline.vae.encode(PICTURE * 2 - 1).latent_dist.mode() * 0.18215


@torch.no_grad()
def by_pipeline(pipeline, prompt=None, **settings):
    defaults = {"num_inference_steps": 20, "strength": 0.25, "guidance_scale": 3, "output_type": "pt"}
    generator = torch.Generator().manual_seed(5)
    return pipeline(prompt, latent_of(pipeline), generator=generator, **defaults | settings).images


def differs(one, other):
    return (one - other).abs().max() > 5 * CLOSE["atol"]


@pytest.mark.parametrize("version", [1, 2])
def test_img2img_equals_diffusers_pipeline(tiny, version):
    expected = by_pipeline(tiny_pipeline(version), "a cat", negative_prompt="blur")
    result = by_engine(tiny[version], prompt="a cat", negative_prompt="blur")
    torch.testing.assert_close(result, expected, **CLOSE)
    assert differs(by_engine(tiny[version], prompt="a (cat:1.5)", negative_prompt="blur"), expected)


def test_v_prediction_and_no_guidance_equal_it_too(tiny):
    pipeline = tiny_pipeline(2)
    pipeline.scheduler.register_to_config(prediction_type="v_prediction")
    expected = by_pipeline(pipeline, "", num_inference_steps=7, strength=0.5, guidance_scale=1)
    result = by_engine(tiny[2], prediction="v", steps="7", noise="0.5", guidance="1")
    torch.testing.assert_close(result, expected, **CLOSE)


def test_a_lora_with_two_strengths_and_an_embedding_equal_it_too(tiny, tmp_path):
    pipeline, lora, in_peft_naming = tiny_pipeline(1), {}, {}
    for part, prefix in (("unet", "lora_unet"), ("text_encoder", "lora_te_text_model")):
        for name, layer in getattr(pipeline, part).named_modules():
            if name.endswith(("to_k", "to_v", "q_proj", "fc1")):
                down, up = torch.randn(2, layer.in_features) / 2, torch.randn(layer.out_features, 2) / 2
                key = f"{prefix}_{name.replace('.', '_')}"
                lora |= {f"{key}.lora_down.weight": down, f"{key}.lora_up.weight": up}
                in_peft_naming |= {f"{part}.{name}.lora_A.weight": down, f"{part}.{name}.lora_B.weight": up}
    file, vectors = save(lora, tmp_path / "film.safetensors"), torch.randn(2, WIDTH)
    save(
        {"string_to_token": {"*": torch.tensor(265)}, "string_to_param": {"*": vectors}},
        tmp_path / "e/grain.pt",
    )
    pipeline.load_textual_inversion(vectors, token="<grain>")
    pipeline.load_lora_weights(in_peft_naming, adapter_name="film")
    pipeline.set_adapters("film", {"unet": 0.7, "text_encoder": 0.3})
    options = {"prompt": "a embedding:grain cat", "embeddings": str(tmp_path / "e")}

    expected = by_pipeline(pipeline, "a <grain> cat")

    torch.testing.assert_close(
        by_engine(tiny[1], [Lora.model_validate(f"{file}:0.7:0.3")], **options), expected, **CLOSE
    )
    assert differs(by_engine(tiny[1], [Lora.model_validate(f"{file}:0.7")], **options), expected)


def test_words_past_the_75th_token_count(tiny):
    one, other = (by_engine(tiny[1], prompt="x " * 80 + end * 40, steps="4") for end in "ab")
    assert differs(one, other)


@torch.no_grad()
def test_the_single_step_equals_the_formula_with_adapters_loaded_by_peft(tiny, tmp_path):
    pipeline = tiny_pipeline(2)
    unet, vae = pipeline.unet, pipeline.vae
    encoder_layers = [name for name, _ in vae.named_modules() if "encoder" in name and name.endswith("conv1")]
    for network, name, layers in (
        (unet, "default_encoder", ["conv_in", "to_k"]),
        (unet, "default_others", ["to_k", "conv2"]),
        (vae, "default_encoder", [*encoder_layers, "quant_conv"]),
    ):
        network.add_adapter(LoraConfig(r=4, target_modules=layers, init_lora_weights=False), name)
    unet.set_adapter(["default_encoder", "default_others"])
    unet.conv_in.base_layer.weight.mul_(0.5)
    saved = {
        "rank_unet": 4,
        "vae_lora_encoder_modules": encoder_layers,
        "state_dict_unet": {
            key: each for key, each in unet.state_dict().items() if "lora" in key or "conv_in" in key
        },
        "state_dict_vae": {key: each for key, each in vae.state_dict().items() if "lora" in key},
    }
    latent, power = latent_of(pipeline), pipeline.scheduler.alphas_cumprod[999]
    predicted = unet(latent, 999, pipeline.encode_prompt("a cat", "cpu", 1, False)[0]).sample
    restored = (latent - (1 - power).sqrt() * predicted) / power.sqrt()
    expected = (vae.decode(restored / 0.18215).sample / 2 + 0.5).clamp(0, 1)

    result = by_engine(tiny[2], prompt="a cat", adapter=str(save(saved, tmp_path / "osediff.pkl")))

    torch.testing.assert_close(result, expected, **CLOSE)


def test_the_tiled_vae_stays_close_to_the_whole(tiny):
    checkpoint, options = tiny[1]
    whole, tiled = (
        run_tiled(
            placed(checkpoint, options | {"steps": "4", "vae_tile": side}),
            footage(1, Size(203, 150)),
            scale=1,
        )
        for side in ("1024", "140")
    )
    assert 0 < (tiled - whole).abs().mean() < whole.std() / 3


def test_a_still_scene_stays_still(tiny):
    checkpoint, options = tiny[1]
    engine = placed(checkpoint, options | {"steps": "4", "flicker_filter": "off"})
    result = run_tiled(engine, PICTURE.expand(2, -1, -1, -1), scale=1)
    assert torch.equal(result[0], result[1])
    assert torch.equal(run_tiled(engine, PICTURE, scale=1, first_frame=9)[0], result[0])


def test_bislerp_turns_vectors_and_mixes_their_lengths():
    def middle(first, second):
        """A quarter of the way from the first to the second."""
        return bislerp(torch.tensor([first, second]).T[None, :, None].float(), 2)[0, :, 0, 1].tolist()

    assert middle((2, 0), (0, 6)) == pytest.approx([3 * math.cos(math.pi / 8), 3 * math.sin(math.pi / 8)])
    assert middle((2, 0), (6, 0)) == [2, 0]
    assert middle((2, 0), (-6, 0)) == [0, 0]
    assert middle((0, 0), (0, 0)) == [0, 0]


def test_bislerp_enlarges_any_size(tiny):
    engine = placed(tiny[1][0], tiny[1][1] | {"steps": "4", "enlarge": "bislerp"})
    assert run_tiled(engine, footage(2, Size(21, 11)), scale=3).shape == (2, 3, 33, 63)


def test_the_flicker_filter_averages_along_motion_but_not_across_a_change():
    def filtered(frames, errors):
        size = Size(frames.shape[3], frames.shape[2])
        stream = FlickerFilter(
            FrameByFrame(lambda clip: clip + errors, TileContext(0, Box(0, 0, *size), size, 1, None))
        )
        return torch.cat([stream.push(frames), stream.flush()])

    scene = footage(1, Size(100, 64))[0]
    pan, errors = (
        torch.stack([scene[..., 3 * step :][..., :80] for step in range(3)]),
        torch.zeros(3, 3, 64, 80),
    )
    errors[1] = 0.09
    assert (filtered(pan, errors) - pan)[1, ..., 8:-8].abs().mean().item() == pytest.approx(0.03, abs=0.005)
    pan[1, :, 16:48, 24:56] = 1
    assert (filtered(pan, errors * 0) - pan)[:, :, 16:48, 24:56].abs().mean() < 1 / 255
