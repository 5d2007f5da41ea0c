"""A `pickle_module` for `torch.load` that builds tensors and plain data, and nothing else.

Many community checkpoints are in the format from before torch 1.6, which recent releases of torch no longer
read with `weights_only`.
"""

import codecs
import pickle
from collections import OrderedDict
from functools import partial
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import torch

NUMPY_SCALAR: Any = np.float64(0).__reduce__()[0]

# A pickle can set attributes on whatever it names, so it is given only built-in types and wrappers.
_ALLOWED: dict[str, Any] = {
    "collections.OrderedDict": OrderedDict,
    "typing.OrderedDict": OrderedDict,
    "argparse.Namespace": SimpleNamespace,
    "_codecs.encode": codecs.encode,
    "numpy.dtype": np.dtype,
    "numpy.core.multiarray.scalar": NUMPY_SCALAR,
    "numpy._core.multiarray.scalar": NUMPY_SCALAR,
}
_REBUILDERS = {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"}


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name in _REBUILDERS:
            return partial(getattr(torch._utils, name))
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not allowed")
        return _ALLOWED[f"{module}.{name}"]


def load(file: IO[bytes], **options: Any) -> Any:
    return Unpickler(file, **options).load()
