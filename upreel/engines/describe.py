"""The facts that `upreel models info` gives about weights on this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from upreel.engines.checkpoints import read_tensors
from upreel.engines.loader import load_model
from upreel.engines.rife.loading import load_rife
from upreel.errors import ModelError
from upreel.models.resolve import check_model
from upreel.models.weight_files import checkpoint_format, file_sha256, read_header


def describe_network(model: str, model_options: Mapping[str, str]) -> dict[str, Any]:
    """Load a model and report on it. A safetensors file that is no known model has its header listed."""
    checked = check_model(model, model_options)
    if checked.family.interpolates:
        file = checked.files[0]
        architecture = f"RIFE {load_rife(file).version}"
        return {"architecture": architecture, **_stored(checked.files), "sha256": file_sha256(file)}
    try:
        loaded = load_model(checked)
    except ModelError as error:
        path = Path(model)
        if not path.is_file() or checkpoint_format(path) != "safetensors":
            raise
        header = [{"name": name, **info._asdict()} for name, info in read_header(path).items()]
        return {"architecture": None, "problem": str(error), "sha256": file_sha256(path), "tensors": header}
    engine = loaded.engine
    return {
        "architecture": engine.traits.name,
        "scales": engine.traits.scales,
        **_stored(loaded.files),
        # Only community networks declare which precisions they are safe in.
        "safe_precisions": getattr(engine, "safe_precisions", ()),
        "reach": engine.traits.halo,
        "multiply_adds_per_pixel": engine.traits.multiply_adds,
        "sha256": loaded.sha256,
        "options": list(checked.family.options.model_fields),
    }


def _stored(files: Sequence[Path]) -> dict[str, Any]:
    weights = [
        tensor for file in files for tensor in read_tensors(file).values() if tensor.is_floating_point()
    ]
    return {
        "parameters": sum(weight.numel() for weight in weights),
        "precision": sorted({str(weight.dtype).removeprefix("torch.") for weight in weights}),
    }
