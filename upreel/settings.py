"""Where things are kept: from the environment first, then `settings.toml` in the home."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder that holds the settings, the local record, segments and downloaded models."""
    return Path(os.environ.get("UPREEL_HOME") or user_data_path("upreel")).expanduser().absolute()
