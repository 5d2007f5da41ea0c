"""Checkpoints, parts and adapters as users bring them, good and bad."""

import gzip
import sys
import types
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from safetensors.torch import load_file

from tests.commands import upreel_json
from tests.networks import placed, random_clip, save
from tests.tiny_diffusion import tiny_pipeline
from tests.toy_engines import run_tiled
from tests.web import serving
from upreel.engines.diffusion.configs import OFFICIAL
from upreel.engines.diffusion.networks import text_encoder_for
from upreel.engines.diffusion.text import load_tokenizer
from upreel.engines.loader import load_engine
from upreel.engines.self_test import working_mode
from upreel.errors import ModelError, UpreelError
from upreel.models import published, resolve
from upreel.models.catalog import OSEDIFF
from upreel.options import Lora, Options

FIRST_LAYER = "model.diffusion_model.input_blocks.0.0.weight"
MERGES = gzip.compress(b"a header\nc a\nca t</w>\n")


def picture(checkpoint, options):
    return run_tiled(
        placed(checkpoint, options | {"steps": "4", "prompt": "a"}), random_clip(1, 8, 16), scale=1
    )


def without(tensors, part):
    return {name: tensor for name, tensor in tensors.items() if part not in name}


@pytest.mark.parametrize(
    ("version", "unet", "clip"), [(1, 859_520_964, 123_060_480), (2, 865_910_724, 340_387_840)]
)
def test_the_official_networks_have_the_published_sizes(version, unet, clip):
    configs = OFFICIAL[version]
    with torch.device("meta"):
        assert UNet2DConditionModel.from_config(configs.unet).num_parameters() == unet
        assert AutoencoderKL.from_config(configs.vae).num_parameters() == 83_653_863
        assert text_encoder_for(configs.text_encoder).num_parameters() == clip


def test_a_lightning_checkpoint_and_separate_parts_give_the_same_picture(tiny, tmp_path, monkeypatch):
    checkpoint, options = tiny[1]
    tensors, pipeline, expected = load_file(checkpoint), tiny_pipeline(1), picture(checkpoint, options)
    module = types.ModuleType("pytorch_lightning.callbacks.model_checkpoint")
    module.ModelCheckpoint = type("ModelCheckpoint", (), {"__module__": module.__name__})
    with monkeypatch.context() as patch:
        for name in ("pytorch_lightning", module.__name__):
            patch.setitem(sys.modules, name, module)
        whole = save({"state_dict": tensors, "callbacks": {module.ModelCheckpoint: {}}}, tmp_path / "a.ckpt")
    torch.testing.assert_close(picture(whole, options), expected)

    unet_alone = save(without(tensors, "_stage_model"), tmp_path / "unet.safetensors")
    original_names = {name.partition(".")[2]: each for name, each in tensors.items() if "first_stage" in name}
    clip = save(pipeline.text_encoder.state_dict(), tmp_path / "clip.safetensors")
    for vae in (
        save(original_names, tmp_path / "vae.pt"),
        save(pipeline.vae.state_dict(), tmp_path / "vae.sft"),
    ):
        torch.testing.assert_close(
            picture(unet_alone, options | {"vae": str(vae), "clip": str(clip)}), expected
        )


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda tensors: tensors | {"conditioner.embedders.1.x": torch.ones(1)}, "is an SDXL checkpoint"),
        (lambda tensors: tensors | {FIRST_LAYER: torch.ones(16, 9, 3, 3)}, "is an inpainting checkpoint"),
        (lambda tensors: without(tensors, "first_stage_model"), "holds no VAE; give one"),
        (lambda tensors: without(tensors, "cond_stage_model"), "holds no text encoder; give one"),
        (lambda tensors: without(tensors, "out.2.bias"), "conv_out.bias is missing"),
        (lambda tensors: without(tensors, "output_blocks.1.1.conv.bias"), "is missing"),
        (lambda tensors: without(tensors, "decoder.up.2.upsample.conv.bias"), "is missing"),
        (lambda tensors: without(tensors, "layers.1.mlp.fc1.bias"), "fc1.bias is missing"),
    ],
)
def test_a_checkpoint_that_cannot_run_is_refused_in_one_line(tiny, tmp_path, spoil, said):
    checkpoint, options = tiny[1]
    with pytest.raises(ModelError, match=rf"^\S*bad.ckpt: .*{said}.*$"):
        load_engine(str(save(spoil(load_file(checkpoint)), tmp_path / "bad.ckpt")), options)


def test_a_lora_embedding_or_adapter_for_another_model_is_refused(tiny, tmp_path):
    (checkpoint, options), layer = tiny[1], "lora_unet_mid_block_attentions_0_transformer_blocks_0_attn2_to_k"
    factors = {f"{layer}.lora_down.weight": torch.ones(2, 1024), f"{layer}.lora_up.weight": torch.ones(32, 2)}
    lora = str(save(factors, tmp_path / "film.safetensors"))
    with pytest.raises(ModelError, match=r"is a LoRA for Stable Diffusion 2\.x, and the model is .* 1\.x"):
        load_engine(checkpoint, options, [Lora(file=lora)])
    with pytest.raises(ModelError, match="is not an OSEDiff adapter"):
        load_engine(checkpoint, options | {"adapter": lora})
    save({"emb_params": torch.ones(3, 1024)}, tmp_path / "words" / "grain.safetensors")
    with pytest.raises(ModelError, match=r"is an embedding for Stable Diffusion 2\.x"):
        load_engine(checkpoint, options | {"embeddings": str(tmp_path / "words"), "negative_prompt": "grain"})


def test_a_trial_of_half_precision_leaves_the_engine_ready_to_place(tiny):
    engine = load_engine(tiny[1][0], tiny[1][1] | {"precision": "float16", "steps": "4"}).engine
    mode = working_mode(engine, torch.device("cpu"))
    engine.place(torch.device("cpu"), mode)
    assert (str(mode), list(engine.networks())) == ("float16", ["unet", "vae"])


def test_without_the_extra_one_line_says_what_to_install(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "compel", None)
    for model in ("osediff", tiny[1][0]):
        with pytest.raises(UpreelError, match=r'pip install "upreel\[diffusion\]"$'):
            resolve.check_models(Options(model=model))


def test_info_gives_the_version_and_options(tiny):
    checkpoint, options = tiny[2]
    facts = upreel_json("models", "info", checkpoint, "--model-option", f"config={options['config']}")
    assert facts["architecture"] == "Stable Diffusion 2.x (img2img)"
    assert {"prompt", "steps"} <= set(facts["options"])


@pytest.mark.parametrize(("version", "padding"), [(1, 515), (2, 0)])
def test_the_tokenizer_is_built_from_the_list_of_merges(tmp_path, version, padding):
    (tmp_path / "merges.gz").write_bytes(MERGES)
    tokenizer = load_tokenizer(tmp_path / "merges.gz", version)
    assert tokenizer("a Cat", padding="max_length", max_length=5).input_ids == [514, 320, 513, 515, padding]


def test_osediff_shows_its_licence_first_and_checks_its_adapter(tiny, tmp_path, monkeypatch, caplog):
    (checkpoint, options), pipeline = tiny[2], tiny_pipeline(2)
    first_layer = {
        f"conv_in.base_layer.{name}": each for name, each in pipeline.unet.conv_in.state_dict().items()
    }
    adapter = save({"state_dict_unet": first_layer, "state_dict_vae": {}}, tmp_path / "osediff.pkl")
    published._warn_once.cache_clear()
    with serving() as site:
        contents = Path(checkpoint).read_bytes(), adapter.read_bytes(), MERGES
        base, adapter, merges = (
            replace(site.publish(f"/{official.name}", content), terms=official.terms)
            for official, content in zip(OSEDIFF.downloads, contents, strict=True)
        )
        altered = replace(adapter, sha256=None, git_blob=OSEDIFF.downloads[1].git_blob)
        monkeypatch.setattr(resolve, "ENTRIES", [replace(OSEDIFF, downloads=(base, altered, merges))])
        resolve.check_models(Options(model="osediff"))
        assert ("RAIL++-M licence" in caplog.text, site.downloaded) == (True, [])
        with pytest.raises(ModelError, match="is not the published file"):
            load_engine("osediff", options)
        monkeypatch.setattr(resolve, "ENTRIES", [replace(OSEDIFF, downloads=(base, adapter, merges))])
        assert load_engine("osediff", options).engine.traits.name == "Stable Diffusion 2.x (OSEDiff)"
