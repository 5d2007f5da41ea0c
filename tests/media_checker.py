"""The test data's checker of outputs, which shares no code with upreel, adapted to the newest PyAV."""

import importlib.util
import sys
from functools import cache
from types import SimpleNamespace

import av

from upreel.video.filters import FilterGraph

_CHECKS = {"scale": 2, "tolerance": 1, "no_deinterlace": False}


def faults_in(shared, source, output, case=None):
    """Of an output at x2."""
    return _checker(shared).compare(source, output, (case or {}) | _CHECKS)


@cache
def _checker(shared):
    spec = importlib.util.spec_from_file_location("check_media", shared / "media/check_media.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if int(av.__version__.split(".")[0]) >= 19:  # The checker passes an argument that PyAV has dropped.
        module.av = SimpleNamespace(**vars(av) | {"open": lambda path, **_: av.open(path)})
    to_rgb = module.to_rgb
    module.to_rgb = lambda frame: to_rgb(_with_full_chroma(frame) if frame.interlaced_frame else frame)
    return module


def _with_full_chroma(frame):
    """The checker leaves this to `reformat`, which since PyAV 19.2 mixes the colours of the two fields."""
    return FilterGraph(frame, ["scale=interl=1", "format=yuv444p16le"]).apply(frame)
