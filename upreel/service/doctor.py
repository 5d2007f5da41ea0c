"""Checks of everything that upreel needs from this machine, each with its remedy."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Literal

from rich.filesize import decimal

from upreel.errors import ModelError, OptionError, OutputError, UnreachableError, UpreelError
from upreel.imaging.devices import gpus, list_devices
from upreel.models.catalog import Entry
from upreel.models.resolve import ModelFiles, check_model, entries, restorers
from upreel.models.weight_files import file_sha256
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.service.encoder_limit import write_trial_video
from upreel.service.estimate import Estimator
from upreel.service.views import View
from upreel.settings import Settings, home
from upreel.storage.files.mounts import nearest_existing
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet, open_fleet
from upreel.storage.queues import GPU_ENCODERS
from upreel.video.decide.encoder_check import check_muxer, try_encoder
from upreel.workers.broker import Broker

_CODECS = ("h264", "hevc", "av1", "vp9", "prores", "ffv1")
_LITTLE_SPACE_BYTES = 5 * 10**9


class Finding(View):
    check: str
    result: Literal["ok", "note", "failed"]
    """A note is something missing that only some uses need."""
    detail: str


class _NoteError(UpreelError):
    pass


def examine() -> Iterator[Finding]:
    fleet, devices = cache(open_fleet), list_devices()
    checks: dict[str, Callable[[], str]] = {
        **{f"device {name}": partial(_device, name) for name in [*gpus(), *devices]},
        "encoders": _encoders,
        **({} if devices[0] == "cpu" else {"encoder speed": partial(_encoder_speed, devices[0])}),
        "muxer": check_muxer,
        "database": lambda: fleet().database.name,
        "storage": lambda: _storage(fleet()),
        "free space": lambda: _free_space(fleet()),
        "redis": lambda: _redis(fleet()),
        "models": _models,
    }
    for name, check in checks.items():
        try:
            yield Finding(check=name, result="ok", detail=check())
        except _NoteError as note:
            yield Finding(check=name, result="note", detail=str(note))
        except UnreachableError as error:
            remedy = "start it, or check its address in the settings"
            yield Finding(check=name, result="failed", detail=f"{error}; {remedy}")
        except (UpreelError, OSError, RuntimeError) as error:
            yield Finding(check=name, result="failed", detail=redact(str(error)))


def _device(name: str) -> str:
    if problem := gpus().get(name):
        raise OptionError(problem)
    pipeline = Pipeline(name)
    pipeline.self_test()
    if name == "cpu" and shutil.which("nvidia-smi") and not gpus():
        raise _NoteError("it works, but torch sees no NVIDIA GPU; install a build of torch for CUDA")
    # A CPU has only the plain mode, so there is nothing to learn from loading other models.
    downloaded = [] if name == "cpu" else [entry.name for entry in restorers() if _is_downloaded(entry)]
    return "restored a test picture with " + ", ".join(map(pipeline.describe_mode, ["lite", *downloaded]))


def _is_downloaded(entry: Entry) -> bool:
    return bool(entry.downloads) and all(path.exists() for path in ModelFiles.of(entry, {}).paths)


def _encoders() -> str:
    if broken := [codec for codec in _CODECS if not try_encoder(codec)]:
        raise OutputError(
            f"{', '.join(broken)} will not open; pip install --force-reinstall --only-binary av av"
        )
    on_gpu = [name for name in GPU_ENCODERS if try_encoder(name)]
    return ", ".join([*_CODECS, *on_gpu])


def _encoder_speed(device: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, options = write_trial_video(Path(folder)), Options(container="mkv")
        estimate = Estimator(Pipeline(device)).estimate(source, options)
    if estimate.advice:
        raise _NoteError(f"with lite at DVD size, {estimate.advice}")
    return f"{estimate.sample.video.pictures.encoding.encoder} keeps up with lite on {device} at DVD size"


def _storage(fleet: Fleet) -> str:
    fleet.join_store()
    try:
        fleet.store.write("doctor", b"")
        fleet.store.remove("doctor")
    except OSError as error:
        raise OutputError(f"{fleet.store.name}: {error.strerror}; check UPREEL_STORAGE_URL") from None
    return fleet.store.name


def _free_space(fleet: Fleet) -> str:
    folders = [home(), Path(tempfile.gettempdir())]
    if not fleet.store.is_remote:
        folders.append(Path(fleet.store.root))
    free, folder = min((shutil.disk_usage(nearest_existing(folder)).free, folder) for folder in folders)
    if free < _LITTLE_SPACE_BYTES:
        raise _NoteError(
            f"only {decimal(free)} in {folder}, too little for a film; run `upreel gc`, or make room"
        )
    return f"{decimal(free)} or more"


def _redis(fleet: Fleet) -> str:
    broker = Broker(fleet)
    try:
        if not broker.check():
            raise OptionError(f"this fleet's workers are not on {broker.name}; check UPREEL_BROKER_URL")
    except UnreachableError:
        if broker.url == Settings.model_fields["broker_url"].default and fleet.database.is_sqlite:
            raise _NoteError(
                f"none at {broker.name}. `restore` needs none; "
                "for workers, start redis-server or set UPREEL_BROKER_URL"
            ) from None
        raise
    return broker.name


def _models() -> str:
    ready = []
    for entry in entries():
        wanted = ModelFiles.of(entry, {})
        for download, path in wanted.pairs:
            if path.exists() and download.sha256 not in (None, file_sha256(path)):
                raise ModelError(f"{path} is damaged; `upreel models pull {entry.name}` fetches it again")
        if all(path.exists() for path in wanted.paths):
            check_model(entry.name, {})
            ready.append(entry.name)
    return f"{', '.join(ready)}; others download on first use"
