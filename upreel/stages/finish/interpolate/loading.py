"""The interpolator that a job's options name."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from upreel.engines.rife.loading import load_rife
from upreel.engines.rife.network import Rife
from upreel.models import resolve
from upreel.models.weight_files import file_sha256
from upreel.options import Options
from upreel.stages.finish.interpolate.built_in import BuiltIn
from upreel.stages.finish.interpolate.rife import RifeInterpolator
from upreel.stages.finish.interpolate.warps import Interpolator


def load_interpolator(options: Options) -> Interpolator[Any]:
    """Weights are downloaded on first use."""
    if not (model := resolve.interpolator_of(options)):
        return BuiltIn()
    file = resolve.pull(model)[0]
    return RifeInterpolator(_network(file, file_sha256(file)))


@lru_cache(maxsize=1)
def _network(file: Path, sha256: str) -> Rife:
    """Kept from shot to shot, for as long as the file is the same."""
    return load_rife(file)
