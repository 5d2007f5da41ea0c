"""Running a file of the reference implementation's results through FlashVSR's public stream.

The tests and benchmarks/gpu.py share this, so it imports nothing that a bare GPU host lacks.
"""

import hashlib
import math
from collections import defaultdict

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional

from tests.tiny_flashvsr import load
from upreel.engines.flashvsr.network.windows import WINDOW_PIXELS, key_windows_per_query
from upreel.engines.protocol import Mode, TileContext
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Box
from upreel.stages.upscale.color_fix import fix_colors

TOLERANCE = 2e-4
INPUTS = {"frames", "noise", "sample_rows", "sample_cols", "sample_tokens"}


class Vector:
    """One case. Its metadata names its checkpoint, a folder beside the vectors' own, and its settings."""

    def __init__(self, path):
        with safe_open(path, "pt") as file:
            self.metadata = file.metadata()
        self.tensors = load_file(path)
        self.checkpoint = path.parent.parent / self.metadata["checkpoint"]
        height, width = self.tensors["frames"].shape[1:3]
        self.size = Size(*(round(side * float(self.metadata["scale"])) for side in (width, height)))
        self.expected = {name: tensor for name, tensor in self.tensors.items() if name not in INPUTS}

    def model_options(self):
        options = {key: self.metadata[key] for key in ("version", "decoder", "kv_ratio", "local_range")}
        # The sparse ratio that gives the same budget as the stated top-k ratio, however it is rounded.
        windows = self.size.pixels // WINDOW_PIXELS**2
        pairs = math.floor(windows**2 * float(self.metadata["topk_ratio"])) + 0.5
        return options | {"sparse_ratio": str(pairs / windows / key_windows_per_query(1))}

    def run(self, device, kernels, dtype=torch.float32, impose_masks=False):
        """What the engine makes of the inputs, under the names and on the scales of the stored results."""
        engine = load(self.checkpoint, self.model_options())
        recorder = Recorder(engine.networks(), self.tensors if impose_masks else None)
        engine.place(device, Mode(dtype))
        engine.kernels = recorder.around(kernels)

        noise = self.tensors["noise"].float().to(device)
        whole = Box(0, 0, *self.size)
        stream = engine.open(
            TileContext(0, whole, self.size, 1, lambda frame, _, box: box.of(noise[:, frame // 4]))
        )
        clips = (self.tensors["frames"].permute(0, 3, 1, 2) / 255).to(device).split(CLIP_FRAMES)
        upscaled = [engine.prepare(clip, self.size) for clip in clips]
        decoded = torch.cat([*map(stream.push, upscaled), stream.flush()])

        results = recorder.results(self.tensors["sample_tokens"]) | self._frames(torch.cat(upscaled), decoded)
        return {name: result.cpu() for name, result in results.items()}

    def _frames(self, upscaled, decoded):
        def sampled(frames):
            return frames[:, :, self.tensors["sample_rows"]][..., self.tensors["sample_cols"]]

        adain = fix_colors(decoded, upscaled, "adain") * 2 - 1
        levels = (upscaled * 255).round().byte()
        return {
            "all_upscaled": levels.permute(0, 2, 3, 1).contiguous(),
            "upscaled": sampled(levels),
            "decoded": sampled(decoded) * 2 - 1,
            "output_adain": sampled(adain),
            "output_adain_pooled": functional.avg_pool2d(adain, 32),
        } | (
            {"output_wavelet": sampled(fix_colors(decoded, upscaled, "wavelet")) * 2 - 1}
            if "output_wavelet" in self.expected
            else {}
        )

    def float32_faults(self, device, kernels):
        """A line for each stored tensor that the engine misses."""
        results, faults = self.run(device, kernels), []
        if hashlib.sha256(results["all_upscaled"].numpy()).hexdigest() != self.metadata["upscaled_sha256"]:
            faults.append("the upscaled frames have another hash")
        for name, expected in self.expected.items():
            if results[name].shape != expected.shape:
                faults.append(f"{name} has shape {list(results[name].shape)}, not {list(expected.shape)}")
            elif not (difference := self.difference(results, name)) <= TOLERANCE:  # so masks must be exact
                faults.append(f"{name} is off by {difference:.2g}")
        return faults

    def bfloat16_faults(self, device, kernels):
        """The same for looser limits. Rounding can tip the choice of windows, so the stored ones are used."""
        results = self.run(device, kernels, torch.bfloat16, impose_masks=True)
        latents, frames = self.expected["latents"], self.expected["output_adain"]
        errors_and_limits = {
            "relative error of latents": ((results["latents"] - latents).norm() / latents.norm(), 0.015),
            "largest error of latents": (self.difference(results, "latents"), 0.12),
            "RMS error of frames": (
                (results["output_adain"] - frames).square().mean().sqrt(),
                2 * 10 ** (-39 / 20),
            ),
        }
        return [
            f"{name} is {error:.2g}"
            for name, (error, limit) in errors_and_limits.items()
            if not error <= limit
        ]

    def difference(self, results, name):
        return (results[name].float() - self.expected[name].float()).abs().max().item()


class Recorder:
    """Watches an engine's networks at work, without touching anything that a compiler would trace."""

    def __init__(self, networks, imposed):
        self._dit, self._imposed = networks["dit"], imposed
        self._results, self._tokens = {}, defaultdict(list)
        self._latents, self._grid, self._block = [], None, 0
        self._dit.time_embedding.register_forward_hook(self._keep("time_embedding", (-1,)))
        self._dit.time_projection.register_forward_hook(self._keep("time_modulation", (6, -1)))
        self._dit.register_forward_pre_hook(self._begin_step)
        self._dit.register_forward_hook(lambda dit, inputs, latents: self._latents.append(latents))

    def _keep(self, name, shape):
        return lambda layer, inputs, output: self._results.update({name: output.view(shape)})

    def _begin_step(self, dit, inputs):
        _, tokens, past, _ = inputs
        self._grid, self._block = past.grid, 0
        self._tokens["projector_tokens"].append(tokens)

    def around(self, kernels):
        def attend(queries, keys, values, kept):
            name = f"mask.{len(self._latents)}.{self._block}"
            self._results[name] = kept
            return kernels.attend(
                queries, keys, values, self._imposed[name].to(kept) if self._imposed else kept
            )

        def after_attention(block, x, attended):
            x = kernels.after_attention(block, x, attended)
            projected = block.self_attn.o(attended.flatten(-2))
            self._tokens[f"self_attn_out.{self._block}"].append(self._grid.from_windows(projected))
            self._tokens[f"block_out.{self._block}"].append(self._grid.from_windows(x))
            self._block += 1
            return x

        return kernels._replace(attend=attend, after_attention=after_attention)

    def results(self, sample):
        tokens = {name: torch.cat(steps).flatten(0, 2)[sample] for name, steps in self._tokens.items()}
        return self._results | tokens | {"latents": torch.cat(self._latents).transpose(0, 1)}
