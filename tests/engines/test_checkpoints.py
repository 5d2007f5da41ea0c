import argparse
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save as safetensors_bytes

from upreel.engines.checkpoints import read_tensors
from upreel.errors import ModelError
from upreel.models.weight_files import file_sha256

WEIGHTS = {"first.weight": torch.arange(6.0).view(2, 3), "last.bias": torch.ones(2)}

WRITERS = {
    "safetensors": lambda tensors, path: path.write_bytes(safetensors_bytes(tensors)),
    "zip": torch.save,
    "legacy": lambda tensors, path: torch.save(tensors, path, _use_new_zipfile_serialization=False),
}


def assert_reads_as_weights(path):
    torch.testing.assert_close(read_tensors(path), WEIGHTS, rtol=0, atol=0)


def refusal(path):
    with pytest.raises(ModelError) as caught:
        read_tensors(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("name", ["a.pth", "a.sft", "a.safetensors", "2x mödel (1).CKPT", "blob"])
def test_the_format_is_told_by_content_not_by_name(tmp_path, format, name):
    WRITERS[format](WEIGHTS, tmp_path / name)
    assert_reads_as_weights(tmp_path / name)


@pytest.mark.parametrize(
    "saved",
    [
        {"params": WEIGHTS},
        {"params": {"first.weight": torch.zeros(2, 3)}, "params_ema": WEIGHTS},
        {"state_dict": {f"module.{name}": weight for name, weight in WEIGHTS.items()}, "loss": torch.ones(1)},
        {f"_orig_mod.module.{name}": weight for name, weight in WEIGHTS.items()},
        {"model": {"params": WEIGHTS}},
        {"my_network": WEIGHTS, "epoch": 7},
        {name: torch.nn.Parameter(weight) for name, weight in WEIGHTS.items()},
        {"model": WEIGHTS, "args": argparse.Namespace(rate=0.1), "best_psnr": np.float64(31.2)},
    ],
)
@pytest.mark.parametrize("format", ["zip", "legacy"])
def test_what_trainers_wrap_around_weights_is_removed(tmp_path, saved, format):
    WRITERS[format](saved, tmp_path / "a.pth")
    assert_reads_as_weights(tmp_path / "a.pth")


def test_a_bare_tensor_has_an_empty_name(tmp_path):
    torch.save(torch.ones(3), tmp_path / "a.pth")
    assert list(read_tensors(tmp_path / "a.pth")) == [""]


@pytest.mark.parametrize("format", WRITERS)
def test_changing_a_tensor_changes_neither_the_file_nor_another_reading(tmp_path, format):
    WRITERS[format](WEIGHTS, tmp_path / "a.bin")
    read_tensors(tmp_path / "a.bin")["last.bias"].zero_()
    assert_reads_as_weights(tmp_path / "a.bin")


def test_shards_are_joined_and_a_missing_one_is_named(tmp_path):
    for number, name in enumerate(WEIGHTS, 1):
        WRITERS["safetensors"]({name: WEIGHTS[name]}, tmp_path / f"model-0000{number}-of-00002.safetensors")
    (tmp_path / "model.safetensors.index.json").write_text("{}")
    (tmp_path / "._model-00001-of-00002.safetensors").write_bytes(b"\0\5\x16\7")
    assert_reads_as_weights(tmp_path)
    (tmp_path / "model-00002-of-00002.safetensors").unlink()
    assert "model-00002-of-00002.safetensors: this shard is missing" in refusal(tmp_path)


def test_a_folder_of_several_models_is_not_taken_for_shards(tmp_path):
    assert "holds no weights" in refusal(tmp_path)
    for name in ("a.pth", "b.pth"):
        torch.save(WEIGHTS, tmp_path / name)
    assert "several models" in refusal(tmp_path)


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


@pytest.mark.parametrize(
    "write", [WRITERS["zip"], WRITERS["legacy"], lambda saved, path: path.write_bytes(pickle.dumps(saved))]
)
def test_a_pickle_that_would_create_a_file_is_refused(tmp_path, write):
    write({"params": WEIGHTS, "extra": Trap(tmp_path / "created")}, tmp_path / "a.pth")
    assert "refused" in refusal(tmp_path / "a.pth")
    assert not (tmp_path / "created").exists()


@pytest.mark.parametrize(
    ("content", "seems"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS pointer"),
        (b"\n\n<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("notes on modèles\r\n".encode(), "text file"),
        (b'{"name":{"of": "a config"}}', "text file"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (b"\x89PNG\r\n\x1a\n\0\0", "neither"),
    ],
)
def test_other_files_are_told_for_what_they_are(tmp_path, content, seems):
    (tmp_path / "a.pth").write_bytes(content)
    assert seems in refusal(tmp_path / "a.pth")


@pytest.mark.parametrize(("member", "seems"), [("a/constants.pkl", "TorchScript"), ("a/a.pth", "unpack it")])
def test_other_archives_are_told_for_what_they_are(tmp_path, member, seems):
    with zipfile.ZipFile(tmp_path / "a.pt", "w") as archive:
        archive.writestr(member, "")
    assert seems in refusal(tmp_path / "a.pt")


@pytest.mark.parametrize("format", WRITERS)
def test_a_file_cut_short_anywhere_is_called_so(tmp_path, format):
    WRITERS[format](WEIGHTS, path := tmp_path / "a.bin")
    whole = path.read_bytes()
    for length in range(9, len(whole), 7):
        path.write_bytes(whole[:length])
        assert re.search("cut short|damaged", refusal(path)), length


@pytest.mark.parametrize("format", WRITERS)
@given(place=st.floats(0, 1, exclude_max=True), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_tensors_or_one_line(tmp_path, format, place, junk):
    WRITERS[format](WEIGHTS, path := tmp_path / "a.bin")
    content = bytearray(path.read_bytes())
    start = int(place * len(content))
    content[start : start + len(junk)] = junk
    path.write_bytes(content)
    try:
        assert read_tensors(path)
    except ModelError as error:
        assert "\n" not in str(error)


def test_a_remembered_hash_follows_the_file(tmp_path):
    (path := tmp_path / "a").write_bytes(b"abc")
    assert file_sha256(path) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    path.write_bytes(b"")
    assert file_sha256(path) == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
