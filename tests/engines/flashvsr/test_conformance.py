"""FlashVSR against the reference implementation's results, on small checkpoints with random weights."""

import json
import os
from pathlib import Path

import pytest
import torch

from tests.flashvsr_vectors import Vector
from tests.tiny_flashvsr import OFFICIAL, random_networks
from upreel.engines.flashvsr import loading
from upreel.engines.flashvsr.engine import FlashVsrEngine
from upreel.engines.flashvsr.network.attention import attend_by_flex
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.flashvsr.network.dit import Kernels
from upreel.engines.strict_checkpoint import Checkpoint
from upreel.models.flashvsr_options import FlashVsrOptions

CPU = torch.device("cpu")
VECTORS = sorted(Path(os.environ.get("UPREEL_TEST_DATA", ""), "flashvsr", "vectors").glob("[!.]*"))


# With no test data there is still one case, which skips, or fails in CI.
@pytest.fixture(params=[path.name for path in VECTORS] or ["none"])
def vector(request, shared):
    return Vector(shared / "flashvsr" / "vectors" / request.param)


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
@pytest.mark.parametrize("kernels", [Kernels(), Kernels(attend=attend_by_flex)], ids=["gathering", "flex"])
def test_flashvsr_conformance(vector, kernels):
    assert vector.float32_faults(CPU, kernels) == []


@pytest.mark.soak
def test_compiled_kernels_match_the_reference(vector):
    assert vector.float32_faults(CPU, compiled_kernels(pytest.fail)) == []


@pytest.mark.soak
def test_bfloat16_stays_near_the_reference(vector):
    assert vector.bfloat16_faults(CPU, Kernels()) == []


@pytest.fixture
def official_shapes(shared):
    return json.loads((shared / "flashvsr" / "tensors.json").read_text())


def test_full_size_names_and_shapes_are_the_official_ones(official_shapes):
    networks = random_networks(OFFICIAL, "meta")
    files = {
        loading.DIT_FILE: networks.dit,
        loading.PROJECTOR_FILE: networks.projector,
        loading.DECODER_FILES["tiny"]: networks.decoder,
    }
    for file, network in files.items():
        assert {name: list(tensor.shape) for name, tensor in network.state_dict().items()} == official_shapes[
            file
        ]


@pytest.mark.parametrize(("decoder", "teraflop"), [("tiny", 8.29), ("vae", 15.70)])
def test_the_official_tensors_load_strictly_and_cost_what_is_published(official_shapes, decoder, teraflop):
    shapes = official_shapes | {loading.PROMPT_FILE: {"": [1, 512, 4096]}}
    files = [
        Checkpoint(
            Path(file), {name: torch.empty(shape, device="meta") for name, shape in shapes[file].items()}, ""
        )
        for file in (
            loading.DIT_FILE,
            loading.PROMPT_FILE,
            loading.PROJECTOR_FILE,
            loading.DECODER_FILES[decoder],
        )
    ]
    options = FlashVsrOptions(version="v1.1", decoder=decoder)
    engine = FlashVsrEngine(loading.assemble(files, options), options)
    assert 2 * engine.traits.multiply_adds * 768 * 1408 / 1e12 == pytest.approx(teraflop, abs=0.02)
