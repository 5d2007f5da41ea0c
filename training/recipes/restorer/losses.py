"""What the restorer is asked for: fidelity, and as `detail` rises, steady texture."""

import math

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from training.optics import low_pass
from training.recipes import Batch, Errors, mean_square
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.features import CELL
from upreel.imaging.cells import unfold

_FRAME_ERROR_SHARE = 0.05
_INVISIBLE_LUMA_ERROR, _INVISIBLE_CHROMA_ERROR = 1.0, 0.08  # squared levels
_SCALE_1_WEIGHT, _CHROMA_WEIGHT, _HARM_WEIGHT = 0.5, 0.5, 3.0
_SPECTRUM_WEIGHT, _FLICKER_SHARE = 18.0, 0.7
"""At a detail of 1."""
_GRID_WEIGHT, _GRID_CELLS = 10.0, 3
_WINDOWS = (8, 16)  # output pixels
_FAINTEST_POWER = 0.3  # squared levels
_WAX_SHARE = 0.58
"""Of the spectral distance, for power that is missing. With half, doubtful texture would be left out."""
_SOFTNESS = 0.42
"""Of even a sharp source, in pixels. Texture that is asked for finer than a source holds comes out as a
stipple that makes edges ragged."""


def errors(network: nn.Module, batch: Batch) -> dict[str, Errors]:
    """Of luma and then of chroma, at scale 1 and then at the batch's own scale."""
    return _errors(batch, network(batch["features"], batch["hints"], *_scales(batch)))


def fidelity(network: nn.Module, batch: Batch) -> Tensor:
    return _fidelity(batch, network(batch["features"], _misestimated(batch["hints"]), *_scales(batch)))


def texture(network: nn.Module, batch: Batch) -> Tensor:
    """At a random detail. The examples come in pairs of frames."""
    scales, hints = _scales(batch), _misestimated(batch["hints"][::2]).repeat_interleave(2, 0)
    detail = hints[:, Hints._fields.index("detail")] = min(1, 0.1 + 1.3 * torch.rand(()).item())
    results = network(batch["features"], hints, *scales)
    blurs = (batch["hints"][:, 1:3].square() + _SOFTNESS**2).sqrt()
    floor = _FRAME_ERROR_SHARE * batch["frame_error"] + _INVISIBLE_LUMA_ERROR
    loss = _fidelity(batch, results)
    parts = zip(scales, results, ("truth", "large truth"), (_SCALE_1_WEIGHT, 1), strict=True)
    for scale, (luma, _), name, weight in parts:
        in_cells = luma.float() - batch[f"x{scale} luma"]
        error = unfold(in_cells, CELL.times(scale))
        plain = mean_square(error) + floor
        # Texture that crawls makes a large share of a still picture's change, and so of this logarithm.
        flicker = (mean_square(error[::2] - error[1::2]) / 2 + floor[::2] / 4).log().mean()
        steadiness = _FLICKER_SHARE * (flicker - plain.log().mean())
        # A grid has a spectrum and never flickers, so it would pass for texture. It earns nothing, and costs.
        textured = batch[name] + error - unfold(_grid(in_cells), CELL.times(scale))
        spectral = spectral_distance(textured, batch[name], blurs * scale).mean() * scale**2
        grid = _GRID_WEIGHT * grid_share(in_cells).mean()
        loss = loss + weight * (detail * (_SPECTRUM_WEIGHT * spectral + steadiness) + grid)
    return loss


def grid_share(cells: Tensor) -> Tensor:
    """For each picture, the share of its error that is a grid. It is a share of the error nearby, so that
    a faint grid counts on smooth skin."""
    within, whole = (_nearby(each.mean(1)) for each in (cells.var(1, False, True), cells.square()))
    by_chance = within / _GRID_CELLS**2
    shares = (_grid(cells).square().mean(1) - by_chance) / (whole.detach() + _INVISIBLE_LUMA_ERROR)
    return shares.mean((1, 2)).relu()


def _grid(cells: Tensor) -> Tensor:
    """The pattern that neighbouring cells have in common."""
    return _nearby(cells - cells.mean(1, keepdim=True))


def _nearby(cells: Tensor) -> Tensor:
    return functional.avg_pool2d(cells, _GRID_CELLS, 1, _GRID_CELLS // 2)


def spectral_distance(pictures: Tensor, truths: Tensor, blurs: Tensor) -> Tensor:
    """For each picture. It ignores phase, so texture of the right strength costs less than none.

    A frequency counts by how much of it would pass the picture's `blurs`, across and down.
    """
    distances, (across, down) = [], blurs.T[..., None, None, None]
    for side in _WINDOWS:
        top, left = torch.randint(side // 2, (2,)).tolist()
        own, true = (_power_spectra(each[..., top:, left:], side) for each in (pictures, truths))
        missing = (true / own).log()
        frequencies = math.tau * torch.fft.fftfreq(side, device=pictures.device)
        gains = low_pass(1, torch.hypot(across * frequencies[: side // 2 + 1], down * frequencies[:, None]))
        distances.append(
            (torch.maximum(missing * _WAX_SHARE, missing * (_WAX_SHARE - 1)) * gains).mean((1, 2, 3))
        )
    return torch.stack(distances).mean(0)


def _power_spectra(pictures: Tensor, side: int) -> Tensor:
    windows = rearrange(pictures.unfold(2, side, side).unfold(3, side, side), "n 1 h w y x -> n (h w) y x")
    taper = ((torch.arange(side, device=pictures.device) + 0.5) * torch.pi / side).sin()
    spectra = torch.fft.rfft2(
        (windows - windows.mean((2, 3), keepdim=True)) * taper.outer(taper), norm="ortho"
    )
    powers: Tensor = spectra.real.square() + spectra.imag.square() + _FAINTEST_POWER
    return powers


def _scales(batch: Batch) -> list[int]:
    return sorted(int(name[1]) for name in batch if name.endswith(" luma"))


def _errors(batch: Batch, results: list[tuple[Tensor, Tensor]]) -> dict[str, Errors]:
    found = {}
    for scale, planes in zip(_scales(batch), results, strict=True):
        for name, correction in zip((f"x{scale} luma", f"x{scale} chroma"), planes, strict=True):
            found[name] = Errors(mean_square(batch[name]), mean_square(correction - batch[name]))
    return found


def _fidelity(batch: Batch, results: list[tuple[Tensor, Tensor]]) -> Tensor:
    luma_at_1, chroma_at_1, luma, chroma = _errors(batch, results).values()
    at_1 = log_error(luma_at_1, chroma_at_1, batch["frame_error"])
    return (_SCALE_1_WEIGHT * at_1 + log_error(luma, chroma, batch["frame_error"])).mean()


def log_error(luma: Errors, chroma: Errors, frame_error: Tensor) -> Tensor:
    """A mean of logarithms is a mean of PSNRs, so a clean example counts as much as a badly damaged one.

    Some of the whole frame's error is added first, or the flat patches of a frame would outweigh its detail.
    Colour that is made worse costs extra, or the network would assume that it follows every edge of luma.
    """
    luma_loss = (luma.after + _FRAME_ERROR_SHARE * frame_error + _INVISIBLE_LUMA_ERROR).log()
    chroma_loss = ((chroma.after + _INVISIBLE_CHROMA_ERROR) / (chroma.before + _INVISIBLE_CHROMA_ERROR)).log()
    return luma_loss + _CHROMA_WEIGHT * chroma_loss + _HARM_WEIGHT * chroma_loss.relu()


def _misestimated(hints: Tensor) -> Tensor:
    """With errors as large as those of planning's measurements."""
    errors = torch.randn(len(hints), 4).to(hints.device)
    noise, variances = hints[:, :1], hints[:, 1:3].square()
    usual = 0.3 * torch.rand_like(noise) ** 3 + 0.18 * variances  # A sharp shot is seldom misread.
    variances = variances + usual * (errors[:, 1:2] + errors[:, 2:] / 2)
    return torch.cat([noise * (errors[:, :1] / 8).exp(), variances.clamp(min=0).sqrt(), hints[:, 3:]], 1)
