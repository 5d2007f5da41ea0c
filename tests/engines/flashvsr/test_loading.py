"""What FlashVSR makes of folders and options, good and bad."""

import re
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load as from_bytes
from safetensors.torch import save_file

from tests.tiny_flashvsr import load, parse_options, write_tiny_flashvsr, write_tiny_vae
from upreel.engines.flashvsr import loading
from upreel.errors import ModelError, OptionError
from upreel.models.flashvsr_options import DIT_FILE, PROJECTOR_FILE, PROMPT_FILE, FlashVsrOptions, is_flashvsr
from upreel.models.weight_files import file_sha256

DECODER_FILE = loading.DECODER_FILES["tiny"]
FILES = [DIT_FILE, PROMPT_FILE, PROJECTOR_FILE, DECODER_FILE]
V1 = {"version": "v1"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_tiny_flashvsr(tmp_path_factory.mktemp("flashvsr"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "FlashVSR-v1.1")


def change_tensor(path, name, change):
    """`change` gets the tensor or None, and gives another or None."""
    tensors = from_bytes(path.read_bytes()) if path.name == DIT_FILE else torch.load(path)
    if (changed := change(tensors.pop(name, None))) is not None:
        tensors[name] = changed.clone()
    (save_file if path.name == DIT_FILE else torch.save)(tensors, path.with_name("changed"))
    path.with_name("changed").replace(path)


def test_an_unknown_hash_asks_for_the_version_whatever_the_folder_is_called(folder):
    with pytest.raises(OptionError, match=r"--model-option version=v1 or --model-option version=v1\.1"):
        load(folder, {})
    assert load(folder, V1).traits.name == "flashvsr-v1"


def test_the_known_hash_tells_the_version_and_refuses_the_other(folder, monkeypatch):
    monkeypatch.setattr(loading, "V1_1_PROJECTOR_SHA256", file_sha256(folder / PROJECTOR_FILE))
    assert load(folder, {}).traits.name == "flashvsr-v1.1"
    with pytest.raises(OptionError, match=r"the file of v1\.1"):
        load(folder, V1)


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file_is_named(folder, file):
    (folder / file).unlink()
    assert is_flashvsr(folder, ())
    with pytest.raises(ModelError, match=f"lacks {file}; download from"):
        load(folder, {})


def test_only_the_chosen_decoders_file_is_needed(folder):
    assert [path.name for path in loading.weight_files(folder, FlashVsrOptions())] == FILES
    with pytest.raises(ModelError, match=r"lacks Wan2\.1_VAE\.pth;"):
        load(folder, {"decoder": "vae"})


def test_a_folder_of_other_weights_is_not_taken_for_flashvsr(tmp_path):
    (tmp_path / "Wan2.1_VAE.pth").touch()
    assert not is_flashvsr(tmp_path, ())


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[: len(content) // 2], "cut short"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
    ],
)
def test_a_download_that_went_wrong_is_named(folder, file, damage, cause):
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(ModelError, match=f"{file}: .*{cause}"):
        load(folder, {})


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (DIT_FILE, "blocks.1.self_attn.norm_q.weight"),
        (DIT_FILE, "patch_embedding.bias"),
        (DIT_FILE, "blocks.0.ffn.0.bias"),
        (DIT_FILE, "time_embedding.0.weight"),
        (PROJECTOR_FILE, "conv1.bias"),
        (PROJECTOR_FILE, "linear_layers.0.weight"),
        (DECODER_FILE, "decoder.10.weight"),
        (DECODER_FILE, "decoder.22.weight"),
    ],
)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensor: None, "is missing;"),
        (lambda tensor: tensor[1:], r"has shape \[.*\], not \[.*\];"),
        (lambda tensor: tensor.to(torch.int8), "is torch.int8"),
    ],
)
def test_a_bad_tensor_is_named_even_if_sizes_are_read_from_it(folder, file, name, change, cause):
    change_tensor(folder / file, name, change)
    with pytest.raises(ModelError, match=f"{file}: tensor {re.escape(name)} {cause}"):
        load(folder, V1)


@pytest.mark.parametrize("file", [DIT_FILE, PROJECTOR_FILE, DECODER_FILE])
@pytest.mark.parametrize("name", ["blocks.2.gate", "blocks.99999999.modulation", "extra"])
def test_an_extra_tensor_is_named(folder, file, name):
    change_tensor(folder / file, name, lambda _: torch.zeros(3))
    with pytest.raises(ModelError, match=f"{file}: tensor '{name}' is not part of the model"):
        load(folder, V1)


@pytest.mark.parametrize(
    "prompt", [torch.zeros(1, 4, 9), torch.zeros(1, 0, 8), {"weight": torch.zeros(1, 4, 8)}]
)
def test_a_prompt_that_does_not_fit_is_named(folder, prompt):
    torch.save(prompt, folder / PROMPT_FILE)
    with pytest.raises(ModelError, match=f"{PROMPT_FILE}: not one tensor of 8 columns"):
        load(folder, V1)


@pytest.mark.parametrize("name", ["decoder.upsamples.x", "extra"])
def test_an_extra_tensor_of_the_vae_is_named(folder, name):
    write_tiny_vae(folder)
    change_tensor(folder / loading.DECODER_FILES["vae"], name, lambda _: torch.zeros(3))
    with pytest.raises(ModelError, match=f"VAE.pth: tensor '{name}' is not part of the model"):
        load(folder, V1 | {"decoder": "vae"})


def test_the_vae_without_diffusers_says_what_to_install(folder, monkeypatch):
    shutil.copy(folder / DECODER_FILE, folder / loading.DECODER_FILES["vae"])
    monkeypatch.setitem(sys.modules, "diffusers", None)
    monkeypatch.delitem(sys.modules, "upreel.engines.flashvsr.network.wan_decoder", raising=False)
    with pytest.raises(ModelError, match=r"install upreel\[vae\]"):
        load(folder, V1 | {"decoder": "vae"})


def test_changes_to_the_networks_before_placing_reach_the_constants(folder):
    keys = []
    for gain in (1, -1):
        engine = load(folder, V1)
        dit = engine.networks()["dit"]
        dit.get_parameter("blocks.0.cross_attn.norm_k.weight").mul_(gain)
        engine.place(torch.device("cpu"))
        keys.append(dit.blocks[0].cross_attn.prompt_keys)
    assert torch.equal(keys[0], -keys[1])


def test_options_are_read_as_people_type_them():
    typed = {
        "version": "V1.1",
        "decoder": "full",
        "sparse_ratio": " 1.5",
        "local_range": "9",
        "kv_ratio": "3.0",
    }
    assert parse_options(typed | {"color_fix": "Wavelet"}) == FlashVsrOptions(
        version="v1.1", decoder="vae", sparse_ratio=1.5, local_range=9, kv_ratio=3, color_fix="wavelet"
    )


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        (
            "sparse",
            "2",
            "it takes precision, version, decoder, sparse_ratio, local_range, kv_ratio, color_fix",
        ),
        ("version", "v2", "choose from v1.1, v1"),
        ("decoder", "", "choose from tiny, vae"),
        ("color_fix", "yes", "choose from adain, wavelet, none"),
        ("sparse_ratio", "nan", "from 0.001 to 1000"),
        ("sparse_ratio", "0", "from 0.001 to 1000"),
        ("local_range", "wide", "from 1 to 255"),
        ("kv_ratio", "1e9", "from 1 to 32"),
    ],
)
def test_a_bad_option_is_refused_with_the_valid_ones(key, value, advice):
    with pytest.raises(OptionError, match=f"{key}.*{advice}"):
        parse_options({key: value})


def test_the_engine_imports_on_a_bare_gpu_host():
    listing = "import sys, upreel.engines.flashvsr.loading; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True
    ).stdout
    assert not {"diffusers", "av", "click", "spandrel"} & set(modules.split())
