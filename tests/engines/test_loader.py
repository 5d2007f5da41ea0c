from dataclasses import replace

import huggingface_hub.constants
import pytest
import torch

from tests.networks import placed, random_clip, random_weights, restored, save
from tests.tiny_flashvsr import write_tiny_flashvsr
from tests.web import serving
from upreel.engines.checkpoints import read_tensors
from upreel.engines.loader import load_engine
from upreel.errors import ModelError, OptionError
from upreel.models import resolve
from upreel.models.catalog import FLASHVSR, GENERAL, LITE
from upreel.models.weight_files import file_sha256
from upreel.options import Lora


@pytest.fixture
def site():
    with serving() as site:
        yield site


def republish(monkeypatch, entry, downloads):
    monkeypatch.setattr(resolve, "ENTRIES", (replace(entry, downloads=tuple(downloads)),))


def test_a_file_is_known_by_its_tensors_and_its_own_hash(tmp_path):
    path = save({"params_ema": random_weights("dncnn")}, tmp_path / "4x_ESRGAN_lite.pth")
    loaded = load_engine(str(path))
    assert (loaded.engine.traits.name, loaded.engine.traits.scales) == ("DnCNN", (1,))
    assert loaded.sha256 == file_sha256(path)


def test_a_folder_of_shards_is_the_same_model_as_one_file(tmp_path):
    weights, clip = list(random_weights().items()), random_clip(1)
    save(dict(weights[:3]), tmp_path / "shards" / "model-1-of-2.safetensors")
    save(dict(weights[3:]), tmp_path / "shards" / "model-2-of-2.safetensors")
    whole = save(dict(weights), tmp_path / "whole.pth")
    assert torch.equal(restored(placed(tmp_path / "shards"), clip), restored(placed(whole), clip))


def test_weights_of_the_built_in_architecture_load_from_a_file_too():
    assert load_engine(str(LITE.files[0])).engine.traits == load_engine("lite").engine.traits
    assert load_engine(str(LITE.files[0])).engine.traits.scales == (1, 2, 4)


@pytest.mark.parametrize(
    ("weights", "said"),
    [
        (
            lambda: {"encoder.weight": torch.ones(2)},
            "unknown architecture, with tensors such as 'encoder.weight'",
        ),
        (lambda: dict(list(random_weights().items())[:-3]) | {"body.1.weight": torch.ones(3)}, "incomplete"),
        (lambda: {"state_dict": {"cond_stage_model.x": torch.ones(1)}}, "text-to-image"),
        (lambda: {"a.lora_down.weight": torch.ones(1)}, "is a LoRA"),
        (lambda: random_weights(num_in_ch=2, num_out_ch=2), "channels|incomplete"),
        (lambda: [1, 2], "holds no network"),
    ],
)
def test_an_archive_of_something_else_is_refused_in_one_line(tmp_path, weights, said):
    with pytest.raises(ModelError, match=said) as caught:
        load_engine(str(save(weights(), tmp_path / "a.ckpt")))
    assert "\n" not in str(caught.value)


def test_general_blends_its_two_sets_of_weights(tmp_path, site, monkeypatch):
    strong, weak, clip = random_weights(seed=1), random_weights(seed=2), random_clip(1)
    files = [save({"params": strong}, tmp_path / "strong.pth"), save({"params": weak}, tmp_path / "weak.pth")]
    republish(monkeypatch, GENERAL, [site.publish(f"/{file.name}", file.read_bytes()) for file in files])
    for options, share in [({}, 0.5), ({"denoise": "0.2"}, 0.2), ({"denoise": "1"}, 1)]:
        by_hand = save(
            {n: share * strong[n] + (1 - share) * weak[n] for n in strong}, tmp_path / f"{share}.pth"
        )
        torch.testing.assert_close(
            restored(placed("general", options), clip), restored(placed(by_hand), clip)
        )
    assert load_engine("general").sha256 != load_engine("general", {"denoise": "1"}).sha256
    assert site.downloaded == ["/strong.pth", "/weak.pth"]


@pytest.fixture
def hub(tmp_path, site, monkeypatch):
    """A stand-in for the Hugging Face hub and GitHub, which serves a small FlashVSR as both versions."""
    folder = write_tiny_flashvsr(tmp_path / "flashvsr")
    template = site.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", site.address)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    downloads = []
    for official in FLASHVSR.downloads:
        file = folder / official.name
        local = site.publish("/" + official.url.split("/", 3)[3], file.read_bytes() if file.exists() else b"")
        downloads.append(replace(official, url=local.url, sha256=official.sha256 and local.sha256))
    republish(monkeypatch, FLASHVSR, downloads)
    return folder


def test_flashvsr_is_downloaded_at_its_pinned_revision_with_one_decoder(hub, site):
    with pytest.raises(OptionError, match="kv_ratio"):
        load_engine("flashvsr", {"kv_ratio": "many"})
    assert site.downloaded == []

    assert load_engine("flashvsr").sha256 == load_engine(str(hub), {"version": "v1.1"}).sha256
    pinned = "/JunhaoZhuang/FlashVSR-v1.1/resolve/27561b186ded3402d7c975f4fd722e2885b6135f/"
    assert [path.removeprefix(pinned) for path in site.downloaded[1:]] == [
        "diffusion_pytorch_model_streaming_dmd.safetensors",
        "LQ_proj_in.ckpt",
        "TCDecoder.ckpt",
    ]


def test_a_changed_file_on_the_hub_is_discarded(hub, site, home):
    site.files |= {path: b"other" for path in site.files if path.endswith("LQ_proj_in.ckpt")}
    with pytest.raises(ModelError, match="so it was discarded"):
        load_engine("flashvsr")
    assert not list(home.rglob("LQ_proj_in.ckpt"))


def test_the_first_flashvsr_is_kept_apart_and_said_to_be_unchecked(hub, home, caplog):
    assert load_engine("flashvsr", {"version": "v1"}).files[0].parent == home / "models" / "flashvsr-v1"
    assert caplog.text.count("no known hash") == 3


def test_a_lora_reaches_flashvsr_by_its_checkpoints_names(tmp_path):
    folder, layer = write_tiny_flashvsr(tmp_path / "flashvsr"), "blocks.1.self_attn.q"
    weight = read_tensors(folder / "diffusion_pytorch_model_streaming_dmd.safetensors")[f"{layer}.weight"]
    down, up = torch.randn(2, weight.shape[1]), torch.randn(len(weight), 2)
    factors = {f"diffusion_model.{layer}.lora_A.weight": down, f"diffusion_model.{layer}.lora_B.weight": up}

    def loaded_weight(*loras):
        engine = load_engine(str(folder), {"version": "v1.1"}, loras).engine
        return engine.networks()["dit"].get_submodule(layer).weight

    lora = Lora(file=str(save(factors, tmp_path / "lora.safetensors")), strength=0.5)
    torch.testing.assert_close(loaded_weight(lora), weight + 0.5 * up @ down)
    assert torch.equal(loaded_weight(), weight)
