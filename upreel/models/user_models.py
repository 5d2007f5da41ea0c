"""Models that the user has named with `upreel models add`. Each is a copy in the home, beside its record."""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from upreel.errors import ModelError, OptionError
from upreel.models.catalog import ENTRIES, Entry
from upreel.models.families import family_of
from upreel.models.published import Download
from upreel.models.weight_files import check_checkpoint, checkpoint_files, file_sha256, joint_sha256
from upreel.settings import home


def _folder() -> Path:
    return home() / "models" / "added"


def added_entries() -> list[Entry]:
    """The user's models. Each has one path in `files`: its checkpoint or its folder."""
    return [_read(record) for record in sorted(_folder().glob("*.json"))]


def _read(record: Path) -> Entry:
    try:
        facts = json.loads(record.read_bytes())
        return Entry(record.stem, facts["purpose"], facts["licence"], files=(_folder() / facts["path"],))
    except (ValueError, LookupError, TypeError):
        raise ModelError(f"{record}: is damaged; delete it and run `upreel models add` again") from None


def add(name: str, source: str, *, sha256: str | None = None, purpose: str = "", licence: str = "") -> Entry:
    """Name a file, a folder or a download. Adding a name again points it at the new weights."""
    name, sha256 = _checked_name(name), sha256.strip().lower() if sha256 else None
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=_folder(), prefix=".") as temporary:
            staging = Path(temporary)
            path = _keep(_gather(source, staging, sha256))
            facts = {"path": str(path.relative_to(_folder())), "purpose": purpose, "licence": licence}
            (staging / "record").write_text(json.dumps(facts))
            return _read((staging / "record").replace(_folder() / f"{name}.json"))
    except OSError as error:
        raise ModelError(f"{source}: cannot be copied to {_folder()} ({error.strerror})") from None


def _checked_name(typed: str) -> str:
    name = typed.strip().lower()
    if not re.fullmatch(r"\w[\w.+-]{0,63}", name):
        raise OptionError(
            f"{typed}: a model's name is up to 64 letters, digits, dots, hyphens and underscores"
        )
    if any(entry.name == name for entry in ENTRIES):
        raise OptionError(f"{typed}: that name is in the catalogue already; choose another")
    return name


def _gather(source: str, staging: Path, sha256: str | None) -> Path:
    """Copy or download the weights into `staging`, and check them."""
    if urlsplit(source).scheme in ("http", "https"):
        from upreel.models.downloads import fetch

        download = Download(source, sha256)
        arrived = fetch(download, staging / "weights" / download.name, remedy="add the file")
        try:
            _checked_files(arrived)
        except ModelError as error:
            raise ModelError(str(error).replace(str(arrived), source)) from None
        return arrived
    original = Path(source).expanduser().absolute()
    files = _checked_files(original)
    if sha256 not in (None, found := _sha256(original)):
        raise ModelError(f"{source}: has the SHA-256 {found} instead of {sha256}; download it again")
    copy = staging / "weights" / original.name
    (copy if original.is_dir() else copy.parent).mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, copy / file.relative_to(original))
    return copy


def _checked_files(path: Path) -> list[Path]:
    files = checkpoint_files(path)
    for file in files:
        check_checkpoint(file)
    family = family_of(path)
    family.files(path, family.options())
    return files


def _keep(weights: Path) -> Path:
    """Store weights under their hash, so that queued jobs keep them when their name is reassigned."""
    kept = _folder() / _sha256(weights)[:16] / weights.name
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        weights.replace(kept)
    return kept


def _sha256(path: Path) -> str:
    return joint_sha256(file_sha256(file) for file in checkpoint_files(path))
