"""What can be told about a file of weights without torch: its hash, its format and its header."""

import hashlib
import json
import pickletools
import re
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

from upreel.errors import ModelError

Format = Literal["safetensors", "zip", "pickle"]
"""PyTorch has saved zip archives since version 1.6, and saved bare pickles before that."""

SUFFIXES = (".safetensors", ".sft", ".pth", ".pt", ".ckpt", ".bin")
PEFT_CONFIG = "adapter_config.json"

_AGAIN = "download or copy it again"
_USE_WEIGHTS = "give a .safetensors or .pth checkpoint"
_LONGEST_HEADER_BYTES = 100_000_000  # The safetensors format's own limit.
_LONGEST_PICKLE_BYTES = 4_000_000  # Enough for the names of about 30,000 tensors.

# The first bytes of files that people mistake for checkpoints, and the message for each.
_LOOKALIKES = {
    rb"version https://git-lfs": "is a Git LFS pointer, not the weights; run `git lfs pull`, or download the "
    "file itself",
    rb"(?is).{0,8}<(!doctype html|html)": "is a web page, not weights; download the file it offers",
    rb"GGUF": f"is a GGUF file, which upreel does not read; {_USE_WEIGHTS}",
    rb"7767517": f"is an ncnn model, which upreel does not read; {_USE_WEIGHTS}",
    rb"\x08[\x03-\x0f][\x12\x3a]": f"seems to be an ONNX model, which upreel does not read; {_USE_WEIGHTS}",
    rb"\x1f\x8b\x08|7z\xbc\xaf|Rar!": "is a compressed archive; unpack it and give the checkpoint inside",
}
# Files beside the weights that are not part of them: trainers' state, and macOS's `._` files.
_COMPANIONS = re.compile(r"\.|(training_args|optimizer|scheduler|scaler|rng_state)[._]")
_LORA_FACTOR = re.compile(r"[._]lora[._](down|A)\b")


class TensorInfo(NamedTuple):
    dtype: str
    shape: tuple[int, ...]


def file_sha256(path: Path) -> str:
    """The file's hash, cached in this process until the file changes."""
    try:
        status = path.stat()
        return _sha256(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise unreadable(path, error) from None


@lru_cache(maxsize=256)
def _sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_sha256(path: Path) -> str:
    """The hash of a file, or of the names and contents of a folder's files."""
    if not path.is_dir():
        return file_sha256(path)
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("[!.]*") if file.is_file()}
    return joint_sha256(["folder", *(f"{name!a} {file_sha256(files[name])}" for name in sorted(files))])


def joint_sha256(parts: Iterable[str]) -> str:
    """One hash for several, in their order. A single hash is returned unchanged."""
    first, *others = parts
    return hashlib.sha256("\n".join([first, *others]).encode()).hexdigest() if others else first


def unreadable(path: Path, error: OSError) -> ModelError:
    return ModelError(f"{path}: cannot be read ({error.strerror or error}); check the path and permissions")


def checkpoint_files(path: Path) -> list[Path]:
    """The file itself, or every file of weights in a folder, by name."""
    if not path.is_dir():
        return [path]
    try:
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    except OSError as error:
        raise unreadable(path, error) from None
    files = [file for file in files if not _COMPANIONS.match(file.name)]
    if any(file.suffix == ".safetensors" for file in files):
        files = [file for file in files if file.suffix != ".bin"]  # Hubs publish the weights in both formats.
    if not files:
        raise ModelError(f"{path}: holds no weights ({', '.join(SUFFIXES)}); give a checkpoint or its folder")
    _require_every_shard(files)
    return files


def lora_files(path: Path) -> list[Path]:
    """A LoRA's weights and, in a PEFT folder, its configuration."""
    return checkpoint_files(path) + [config for config in [path / PEFT_CONFIG] if config.is_file()]


def _require_every_shard(files: list[Path]) -> None:
    for file in files:
        if shard := re.fullmatch(r"(.*-)(\d{1,5})(-of-(\d{1,5})\..+)", file.name):
            for number in range(1, int(shard[4]) + 1):
                sibling = file.with_name(f"{shard[1]}{number:0{len(shard[2])}}{shard[3]}")
                if sibling not in files:
                    raise ModelError(f"{sibling}: this shard is missing; put it beside the others")


def checkpoint_format(path: Path) -> Format:
    """Detect a checkpoint's format from its content, or refuse the file and say what it seems to be."""
    try:
        if path.exists() and not path.is_file():
            raise ModelError(f"{path}: is not a file; {_USE_WEIGHTS}")
        with path.open("rb") as file:
            start = file.read(512)
    except OSError as error:
        raise unreadable(path, error) from None
    if start[8:9] == b"{" and int.from_bytes(start[:8], "little") <= _LONGEST_HEADER_BYTES:
        read_header(path)
        return "safetensors"
    if start.startswith(b"PK\x03\x04"):
        _check_archive(path)
        return "zip"
    if re.match(rb"\x80[\x02-\x05]", start):
        return "pickle"
    raise ModelError(f"{path}: {_describe_other(start)}")


def _describe_other(start: bytes) -> str:
    if not start:
        return f"is empty; {_AGAIN}"
    for beginning, description in _LOOKALIKES.items():
        if re.match(beginning, start):
            return description
    if not re.search(rb"[\x00-\x08\x0e-\x1a]", start):
        return f"is a text file, not weights; {_USE_WEIGHTS}"
    return f"is neither a safetensors file nor a PyTorch archive; {_USE_WEIGHTS}"


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        raise ModelError(f"{path}: is cut short or damaged; {_AGAIN}") from None
    if "constants.pkl" in members:
        raise ModelError(
            f"{path}: is a TorchScript program, and upreel runs no code from files; {_USE_WEIGHTS}"
        )
    if "data.pkl" not in members:
        raise ModelError(f"{path}: is a zip archive, not weights; unpack it and give the checkpoint inside")


def read_header(path: Path) -> dict[str, TensorInfo]:
    """The name, type and shape of each tensor in a safetensors file."""
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = file.read(header_bytes)
    try:
        entries = {name: entry for name, entry in json.loads(header).items() if name != "__metadata__"}
        tensors = {
            name: TensorInfo(str(e["dtype"]), tuple(map(int, e["shape"]))) for name, e in entries.items()
        }
        needed = 8 + header_bytes + max((int(e["data_offsets"][1]) for e in entries.values()), default=0)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise ModelError(f"{path}: is cut short or damaged; {_AGAIN}") from None
    if (size := path.stat().st_size) < needed:
        raise ModelError(f"{path}: is cut short, at {size:,} of {needed:,} bytes; {_AGAIN}")
    return tensors


def tensor_names(path: Path) -> Collection[str]:
    """The names in a checkpoint, or none if it is not one. A PyTorch archive's other strings come too."""
    with suppress(ModelError, OSError, zipfile.BadZipFile):
        match checkpoint_format(path):
            case "safetensors":
                return read_header(path)
            case "zip":
                with zipfile.ZipFile(path) as archive:
                    member = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
                    return _pickled_strings(archive.open(member).read(_LONGEST_PICKLE_BYTES), pickles=1)
            case "pickle":
                with path.open("rb") as file:
                    # A magic number, a version and the system's byte order come before the checkpoint.
                    return _pickled_strings(file.read(_LONGEST_PICKLE_BYTES), pickles=4)
    return ()


def _pickled_strings(content: bytes, pickles: int) -> set[str]:
    """Read the opcodes of consecutive pickles without running them."""
    strings, stream = set(), BytesIO(content)
    with suppress(ValueError):
        for _ in range(pickles):
            for _, argument, _ in pickletools.genops(stream):
                if isinstance(argument, str):
                    strings.add(argument)
    return strings


def check_checkpoint(path: Path) -> None:
    """Refuse a file whose first bytes or tensor names show that it is not a restoration model."""
    checkpoint_format(path)
    if is_lora(tensor_names(path)):
        raise ModelError(
            f"{path}: is a LoRA, not a whole model; give it to --lora, with its model in --model"
        )


def is_lora(names: Collection[str]) -> bool:
    return any(_LORA_FACTOR.search(name) for name in names)
