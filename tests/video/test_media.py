"""Files as people bring them, through the real command, judged by a checker that shares no code with it."""

import importlib.util
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import pytest

from tests.commands import refusal, upreel
from upreel.video.filters import FilterGraph

CASES_FILE = Path(os.environ.get("UPREEL_TEST_DATA", ""), "media/cases.json")
CASES = json.loads(CASES_FILE.read_text("utf-8")) if CASES_FILE.exists() else {"missing": {}}
CHECKS = {"scale": 2, "tolerance": 1, "no_deinterlace": False}


def with_full_chroma(frame):
    """The checker leaves this to `reformat`, which since PyAV 19.2 mixes the colours of the two fields."""
    return FilterGraph(frame, ["scale=interl=1", "format=yuv444p16le"]).apply(frame)


@pytest.fixture(scope="module")
def checker(shared):
    spec = importlib.util.spec_from_file_location("check_media", shared / "media/check_media.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if int(av.__version__.split(".")[0]) >= 19:  # The checker passes an argument that PyAV has dropped.
        module.av = SimpleNamespace(**vars(av) | {"open": lambda path, **_: av.open(path)})
    to_rgb = module.to_rgb
    module.to_rgb = lambda frame: to_rgb(with_full_chroma(frame) if frame.interlaced_frame else frame)
    return module


@pytest.mark.parametrize("name", CASES)
def test_a_real_file_comes_out_whole_or_is_refused(shared, checker, tmp_path, name):
    case, source = CASES[name], shared / "media" / name
    output = tmp_path / f"out{case['output']}"
    # The default speed of encoding would take most of the suite's time and show nothing more.
    command = (
        "restore",
        source,
        "-o",
        output,
        "--model",
        "lanczos",
        "--scale",
        2,
        "--encoder-preset",
        "ultrafast",
    )
    if case["expect"] == "refuse":
        assert source.name in refusal(*command)
        assert not list(tmp_path.iterdir())
    else:
        said = upreel(*command).stderr
        assert checker.compare(source, output, case | CHECKS) == []
        assert "warning" in said or not case.get("warn")
