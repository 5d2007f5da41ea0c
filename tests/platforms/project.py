"""What pyproject.toml declares."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]

PYTHONS = [line.rpartition(" ")[2] for line in _PROJECT["classifiers"] if ":: Python :: 3." in line]
EXTRAS = {name: needs for name, needs in _PROJECT["optional-dependencies"].items() if name != "dev"}
REQUIREMENTS = [*_PROJECT["dependencies"], *(need for needs in EXTRAS.values() for need in needs)]
FLOORS = [need.partition(",")[0].replace(">=", "==") for need in REQUIREMENTS]
