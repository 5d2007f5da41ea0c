"""Stacks of 3x3 convolutions on a CPU with a fifth of the multiplications.

A direct convolution already runs at the processor's limit, so the only way to be faster is to do less.
Winograd's method (Lavin and Gray, arXiv 1509.09308) makes a block of 6x6 outputs from 8x8 inputs with 64
products for each pair of channels instead of 324. Every step of it is a matrix product here.

A band of six rows passes through all the layers before the next band starts, so that features stay in the
cache. A band is six tensors, one for each column of a block, of row x channel x block. That layout needs no
reordering between one layer and the next.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

_BLOCK = 6
_SPAN = _BLOCK + 2
# Where the method evaluates its polynomials, besides infinity. These round the least.
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
# What is added at the point 1 reaches every output of a block alike.
_BIAS_POINT = _POINTS.index(1)
# With less work than this, the transforms cost more than they save.
_FEWEST_LAYERS, _FEWEST_CHANNELS, _FEWEST_COLUMNS = 5, 48, 240
_SHUFFLED = "c (row y) (block column x) -> column row c y x block"


def _powers(count: int) -> Tensor:
    at_points = torch.tensor(_POINTS, dtype=torch.float64)[:, None] ** torch.arange(count)
    return torch.cat([at_points, torch.eye(count)[-1:]])


_FROM_KERNEL = _powers(3)
_FROM_INPUT = torch.linalg.inv(_powers(_SPAN)).T.float().contiguous()
_TO_OUTPUT = _powers(_BLOCK).T.float().contiguous()


def is_stack(layers: Sequence[nn.Module]) -> bool:
    """Whether layers that run one after another can be a `Stack`, and would gain by it."""
    convolutions, between = layers[::2], layers[1::2]
    return (
        len(convolutions) == len(between) + 1 >= _FEWEST_LAYERS
        and all(map(_is_plain_convolution, convolutions))
        and all(type(layer) in (nn.PReLU, nn.LeakyReLU, nn.ReLU) for layer in between)
        and cast(nn.Conv2d, convolutions[0]).out_channels >= _FEWEST_CHANNELS
    )


def _is_plain_convolution(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.padding, layer.padding_mode) == ((3, 3), (1, 1), "zeros")
        and (layer.stride, layer.dilation, layer.groups) == ((1, 1), (1, 1), 1)
    )


class _Layer(NamedTuple):
    slopes: Tensor
    """Of the rectifier before the convolution, for each input's negative values."""
    kernels: Sequence[Tensor]
    """8 x 8 x outputs x inputs."""
    bias: Tensor

    @classmethod
    def of(cls, rectifier: nn.Module, convolution: nn.Module) -> "_Layer":
        assert isinstance(convolution, nn.Conv2d)
        slopes = -rectifier(-torch.ones(1, convolution.in_channels))[0]
        kernels = torch.einsum("ay,bx,oiyx->aboi", _FROM_KERNEL, _FROM_KERNEL, convolution.weight.double())
        bias = torch.zeros(convolution.out_channels) if convolution.bias is None else convolution.bias
        return cls(slopes, kernels.float().contiguous().unbind(), bias[:, None])

    @property
    def channels(self) -> tuple[int, int]:
        """In and out."""
        return len(self.slopes), len(self.bias)


class Stack(nn.Module):
    """Plain convolutions with a rectifier between each and the next, for float32 on one CPU thread.

    With a `scale`, the last layer's channels are shuffled into the pixels of a picture that much larger.
    """

    def __init__(self, layers: Sequence[nn.Module], scale: int = 1) -> None:
        super().__init__()
        self._direct = nn.Sequential(*layers, nn.PixelShuffle(scale))
        self._layers = list(map(_Layer.of, [nn.Identity(), *layers[1::2]], layers[::2]))
        self._scale = scale

    def forward(self, pictures: Tensor) -> Tensor:
        scale, width = self._scale, pictures.shape[3]
        if width < _FEWEST_COLUMNS:
            return cast(Tensor, self._direct(pictures.contiguous(memory_format=torch.channels_last)))
        padded = functional.pad(pictures, (0, -width % _BLOCK))
        channels = self._layers[-1].channels[1] // scale**2
        result = pictures.new_empty(len(pictures), channels, padded.shape[2] * scale, padded.shape[3] * scale)
        for picture, into in zip(padded, result, strict=True):
            self._sweep(
                rearrange(picture, "c row (block column) -> column row c block", column=_BLOCK),
                rearrange(into, _SHUFFLED, column=_BLOCK, y=scale, x=scale),
                width,
            )
        return result[..., : width * scale]

    def _sweep(self, source: Tensor, result: Tensor, width: int) -> None:
        _, height, _, blocks = source.shape
        benches = {pair: _Bench(*pair, blocks) for pair in {layer.channels for layer in self._layers}}
        passes = [_Pass(layer, benches[layer.channels]) for layer in self._layers]
        source = functional.pad(source, (0, 0, 0, 0, 0, len(passes) + _BLOCK))
        for top in range(0, height + len(passes), _BLOCK):
            band: Iterable[Tensor] = source[:, top : top + _BLOCK]
            # A layer waits for the row below, so each runs one row behind the one before.
            for lag, layer in enumerate(passes, 1):
                inside = range(_BLOCK)[max(0, lag - top) : max(0, height + lag - top)]
                band = layer.push(band, inside, width % _BLOCK or _BLOCK)
            first = max(0, top - len(passes))
            for column, into in zip(band, result[:, first : first + len(inside)], strict=True):
                into.copy_(column[inside.start : inside.stop].view(into.shape))


class _Bench:
    """Where a band is convolved. Layers of one shape share it, and work in place, to stay in the cache.

    Views are made once, as making one costs about as much as the small operations that use it.
    """

    def __init__(self, inputs: int, outputs: int, blocks: int) -> None:
        window = torch.empty(_SPAN, inputs, blocks)
        self._window, self._top, self._rest, self._bottom = (
            window.flatten(1),
            window[:2],
            window[2:],
            window[-2:],
        )
        before = torch.zeros(_SPAN, _SPAN, inputs, blocks)
        after = before[:, 1:-1] if inputs == outputs else torch.empty(_SPAN, _BLOCK, outputs, blocks)
        self._rows_before, self._columns_before = (
            before.flatten(2).unbind(),
            before.flatten(2).unbind(1)[1:-1],
        )
        self._rows_after, self._columns_after = after.flatten(2).unbind(), after.flatten(2).unbind(1)
        # A block also needs the last column of the block on its left, and the first of the one on its right.
        self._borders = [
            ((row[0, :, 1:], row[-2, :, :-1]), (row[-1, :, :-1], row[1, :, 1:])) for row in before
        ]
        self._factors, self._products = (
            torch.empty(_SPAN, inputs, blocks),
            torch.empty(_SPAN, outputs, blocks),
        )
        self._column = self._rest if inputs == outputs else torch.empty(_BLOCK, outputs, blocks)
        self.blocks = blocks

    def take(self, band: Iterable[Tensor], above: Sequence[Tensor], slopes: Tensor) -> None:
        """Rectify a band and the two rows above it, and transform them downwards. `above` moves on."""
        for column, rows_above, into in zip(band, above, self._columns_before, strict=True):
            self._top.copy_(rows_above)
            self._rest.copy_(column)
            rows_above.copy_(self._bottom)
            torch.mm(_FROM_INPUT, functional.prelu(self._window, slopes), out=into)

    def multiply(self, layer: _Layer) -> None:
        """For each row of the transform: transform it across, apply the kernels, and transform it back."""
        factors, products = self._factors.flatten(1), self._products.flatten(1)
        for point, kernels in enumerate(layer.kernels):
            for border, neighbour in self._borders[point]:
                border.copy_(neighbour)
            torch.mm(_FROM_INPUT, self._rows_before[point], out=factors)
            torch.bmm(kernels, self._factors, out=self._products)
            if point == _BIAS_POINT:
                self._products[point].add_(layer.bias)
            torch.mm(_TO_OUTPUT, products, out=self._rows_after[point])

    def give(self) -> Iterator[Tensor]:
        """The resulting band. Each column must be used before the next is asked for."""
        into = self._column.flatten(1)
        for column in self._columns_after:
            torch.mm(_TO_OUTPUT, column, out=into)
            yield self._column


class _Pass:
    """One layer on its way down one picture."""

    def __init__(self, layer: _Layer, bench: _Bench) -> None:
        self._layer, self._bench = layer, bench
        self._above = torch.zeros(_BLOCK, 2, len(layer.slopes), bench.blocks).unbind()
        self._slopes = layer.slopes.repeat_interleave(bench.blocks)

    def push(self, band: Iterable[Tensor], rows: range, last_columns: int) -> Iterator[Tensor]:
        """Convolve a band. Of the result, only `rows`, and `last_columns` of the last block, are picture."""
        self._bench.take(band, self._above, self._slopes)
        if rows:
            self._bench.multiply(self._layer)
        for index, column in enumerate(self._bench.give()):
            # The rest is the next layer's padding.
            if len(rows) < _BLOCK:
                column[: rows.start] = column[rows.stop :] = 0
            if index >= last_columns:
                column[..., -1] = 0
            yield column
